import { outputValue } from "../engine/plan/output-changes.js";
import { readPlannedOutputs } from "../engine/plan/planned-outputs.js";
import type { SharedOutputs } from "../protocol/phase.js";
import type { RemoteStateOptions, WorkspaceOutputs } from "../providers/builtin/remote-state/backend.js";
import type { AgentChannel } from "./calls.js";

/** Lets `terraform_remote_state` ask the agent about other workspaces. */
export function workspaceReads(agent: AgentChannel): Pick<RemoteStateOptions, "readWorkspaceOutputs" | "movedStates"> {
  return {
    readWorkspaceOutputs: async (workspace) => outputsOf(await agent.call("outputs", { workspace })),
    movedStates: {
      async readReplacement(addresses) {
        const { shared } = await agent.call("replacement", { addresses });
        return shared && outputsOf(shared);
      },
      findOldCopy: async (address, header, quotable) =>
        (await agent.call("oldCopy", { address, header, quotable })).found,
    },
  };
}

function outputsOf(reply: SharedOutputs): WorkspaceOutputs {
  if ("refusal" in reply) throw new Error(reply.refusal);
  if ("planned" in reply) return readPlannedOutputs(reply.planned);
  return new Map(
    reply.outputs.map((output) => [output.name, { value: outputValue(output), sensitive: output.sensitive }]),
  );
}

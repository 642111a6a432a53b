import type { Command } from "commander";
import type { Doubt } from "../../client/schema.js";
import { escapeControls } from "../../engine/render/lines.js";
import {
  type ClientFlags,
  changeInput,
  placeOf,
  stateChangeCommand,
  stateCommand,
  stateInput,
  withApproval,
} from "../client/command.js";
import { connect } from "../client/connection.js";
import { take, unless } from "../client/replies.js";
import { confirm } from "../questions.js";
import { printList, printResult, shortTime } from "../show/records.js";

export function addDoubtCommands(program: Command): void {
  const doubts = program.command("doubts").description("resolve the operations whose outcome is unknown");
  stateCommand(doubts, "list", "list the operations in doubt")
    .option("--resolved", "list those that are resolved")
    .action(list);
  stateChangeCommand(doubts, "adopt <doubt>", "put an operation's late result into the state")
    .option("--id <id>", "instead, the object that a create made; the next plan imports it")
    .action(adopt);
  withApproval(stateCommand(doubts, "dismiss <doubt>", "say that the state is right as it is")).action(dismiss);
}

async function list(flags: ClientFlags & { readonly resolved?: boolean }): Promise<void> {
  const doubts = await take(connect().items("listDoubts", stateInput(flags, { resolved: flags.resolved })));
  printList(flags, doubts, flags.resolved ? "No doubt has been resolved." : "No operation is in doubt.", {
    doubt: (doubt) => doubt.id,
    action: (doubt) => doubt.action,
    address: ({ address, deposed }) => (deposed ? `${address} (deposed object ${deposed})` : address),
    outcome: outcomeOf,
    since: (doubt) => shortTime(doubt.createdAt),
    run: (doubt) => doubt.runId,
  });
}

function outcomeOf({ resolution, objectId, hasLateResult }: Doubt): string {
  if (resolution !== null) return resolution;
  if (objectId !== null) return `adopted as ${objectId}, waiting for the next apply`;
  return hasLateResult ? "has a late result" : "unknown";
}

async function adopt(doubtId: string, flags: ClientFlags & { readonly id?: string }): Promise<void> {
  const { params, query } = changeInput(flags);
  const reply = await connect().call("adoptDoubt", { params: { ...params, doubtId }, query, body: { id: flags.id } });
  const sentence =
    "version" in reply
      ? `The result is in the state, as version ${reply.version}.`
      : `The next plan imports the object as ${reply.address}.`;
  printResult(flags, reply, sentence);
}

async function dismiss(doubtId: string, flags: ClientFlags): Promise<void> {
  const { params, query } = stateInput(flags, {});
  // A token may have `apply` without `read`.
  const open = await unless("forbidden", take(connect().items("listDoubts", { params, query })));
  const adoptedAs = open?.find(({ id }) => id === doubtId)?.objectId ?? null;
  const effect =
    adoptedAs === null
      ? "An object that it made stays untracked, and an action is not run again."
      : `That drops the adoption of ${escapeControls(adoptedAs)}, which stays untracked. The next plan creates another object.`;
  await confirm(flags, `Dismiss the doubt ${doubtId} in ${placeOf(flags)}? ${effect}`);
  const doubt = await connect().call("dismissDoubt", { params: { ...params, doubtId }, query });
  const dropped = doubt.objectId === null ? "" : `, and dropped the adoption of ${escapeControls(doubt.objectId)}`;
  printResult(flags, doubt, `Dismissed the ${doubt.action} of ${doubt.address}${dropped}.`);
}

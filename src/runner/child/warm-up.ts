import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { duplexPair } from "node:stream";
import { gzipSync } from "node:zlib";
import { defaultLimits } from "../../engine/limits.js";
import { applyEdits } from "../../engine/state/edits.js";
import { emptyState, type State, type StateEdit } from "../../engine/state/state.js";
import { writeTar } from "../../sources/bundles/tar.js";
import { Channel } from "../channel.js";
import type { PhaseRequest, PlanRequest } from "../messages.js";
import type { Report, RunnerChannel, WorkerChannel } from "../protocol.js";
import { encodeState } from "../state-transfer.js";
import { performPhase } from "./perform.js";
import { Plugins } from "./plugins.js";
import { sampleFiles } from "./warm-sample.js";

const limits = { files: 100, unpackedBytes: 1024 * 1024 };

/**
 * Plans, applies and plans again a sample, by the path that a real run takes but with no worker behind it. Code runs
 * several times faster once it has been run often enough to be compiled. Gives the report of the last phase it did.
 */
export async function warmUp(cancellation: AbortController): Promise<Report> {
  const edits: StateEdit[] = [];
  const worker = standInWorker(edits);
  const perform = async (request: PhaseRequest): Promise<Report> => {
    const root = mkdtempSync(join(tmpdir(), "plinth-warm-"));
    const assignment = {
      ...request,
      paths: { bundle: root, home: root, temporary: root },
      limits,
      baseEnv: {},
      engineLimits: defaultLimits,
    };
    const report = await performPhase(assignment, worker, new Plugins(worker), cancellation);
    rmSync(root, { recursive: true, force: true });
    return report;
  };
  const request = planRequest(emptyState);
  const planned = await perform(request);
  if (!planned.saved) return planned;
  const applied = await perform({ ...request, phase: "apply", savedPlan: planned.saved });
  return cancellation.signal.aborted ? applied : perform(planRequest(applyEdits(emptyState, edits)));
}

function standInWorker(edits: StateEdit[]): WorkerChannel {
  const [near, far] = duplexPair();
  const runner: RunnerChannel = new Channel(far, Number.POSITIVE_INFINITY);
  runner.serve({
    async record({ items }) {
      for (const item of items) if (item.kind === "journal" && "edits" in item.entry) edits.push(...item.entry.edits);
      return {};
    },
  });
  return new Channel(near, Number.POSITIVE_INFINITY);
}

function planRequest(state: State): PlanRequest {
  const files = Array.from(
    sampleFiles,
    ([path, text]) => [path, { kind: "file", mode: 0o644, content: Buffer.from(text) }] as const,
  );
  return {
    phase: "plan",
    workspaceKey: "",
    workspace: "default",
    bundle: gzipSync(writeTar(new Map(files))),
    directory: ".",
    varFiles: [],
    variables: [],
    env: [],
    parallelism: 10,
    providers: [],
    upgrade: false,
    state: encodeState(state),
    mode: "normal",
    refresh: true,
    targets: [],
    excludes: [],
    replace: [],
    forget: false,
  };
}

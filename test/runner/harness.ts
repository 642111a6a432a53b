import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readRunnerSettings } from "../../src/agent/runner-settings.js";
import type { PhaseCallbacks, Runners, RunningPhase } from "../../src/agent/runners.js";
import { startRunners } from "../../src/agent/start-runners.js";
import { applyEdits } from "../../src/engine/state/edits.js";
import { emptyState, type State } from "../../src/engine/state/state.js";
import type { ApplyRequest, BatchItem, PhaseRequest, PhaseResult, PlanRequest } from "../../src/protocol/phase.js";
import { encodeState } from "../../src/protocol/state-transfer.js";
import { type Entries, tarGz } from "../sources/support/archives.js";
import { temporaryDirectory } from "../support/temporary.js";
import { providerMirror } from "../support/toolchain.js";

export function startTestRunners(
  env: Readonly<Record<string, string>> = {},
  data = temporaryDirectory(),
): Promise<Runners> {
  const defaults = {
    PLINTH_OFFLINE: "1",
    PLINTH_SPARE_RUNNERS: "0",
    CHECKPOINT_DISABLE: "1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  return startRunners(readRunnerSettings({ ...defaults, ...env }, data));
}

export function withMirror(): Record<string, string> {
  return { PLINTH_PROVIDER_MIRROR: providerMirror() };
}

/** With the state that the runner gets when it asks for it. */
export type WithState<Request> = Request & { readonly state: Buffer };

export function planRequest(files: Entries, options: Partial<WithState<PlanRequest>> = {}): WithState<PlanRequest> {
  return {
    phase: "plan",
    workspaceKey: `test ${process.pid}`,
    workspace: "default",
    bundle: tarGz(files),
    directory: ".",
    varFiles: [],
    variables: [],
    env: [],
    parallelism: 10,
    providers: [],
    upgrade: false,
    state: encodeState(emptyState),
    mode: "normal",
    refresh: true,
    targets: [],
    excludes: [],
    replace: [],
    forget: false,
    ...options,
  };
}

export function applyRequest(request: WithState<PlanRequest>, planned: PhaseResult): WithState<ApplyRequest> {
  if (!planned.plan) throw new Error(`The plan failed: ${JSON.stringify(planned.diagnostics)}`);
  return { ...request, phase: "apply", savedPlan: planned.plan.saved };
}

/** A phase, with all that it has recorded. */
export class Watched {
  readonly items: BatchItem[] = [];
  readonly running: RunningPhase;
  readonly result: Promise<PhaseResult>;

  constructor(
    runners: Runners,
    { state, ...request }: WithState<PhaseRequest>,
    callbacks: Partial<PhaseCallbacks> = {},
  ) {
    this.running = runners.run(request, {
      lookUps: {
        state: async () => ({ state }),
        providerLog: async () => ({}),
        outputs: async () => ({ refusal: "Nothing is shared." }),
        replacement: async () => ({}),
        oldCopy: async () => ({}),
        ...callbacks.lookUps,
      },
      record: async (batch) => {
        await callbacks.record?.(batch);
        this.items.push(...batch);
      },
    });
    this.result = this.running.result;
  }

  /** What provisioners have printed. */
  get output(): string {
    const events = this.items.flatMap((item) => (item.kind === "event" ? [item.event] : []));
    return events.flatMap(({ type, message }) => (type === "provision_progress" ? [message] : [])).join("\n");
  }

  get state(): State {
    const edits = this.items.flatMap((item) =>
      item.kind === "journal" && "edits" in item.entry ? item.entry.edits : [],
    );
    return applyEdits(emptyState, edits);
  }

  get outputs(): Record<string, unknown> {
    return Object.fromEntries(this.state.outputs.map(({ name, valueJson }) => [name, JSON.parse(valueJson)]));
  }
}

export function resultOf(runners: Runners, request: WithState<PhaseRequest>): Promise<PhaseResult> {
  return new Watched(runners, request).result;
}

/** Plans, and starts the apply. */
export async function startApply(
  runners: Runners,
  request: WithState<PlanRequest>,
  callbacks: Partial<PhaseCallbacks> = {},
): Promise<Watched> {
  return new Watched(runners, applyRequest(request, await resultOf(runners, request)), callbacks);
}

/** A configuration whose apply runs a shell script. */
export function scripted(script: string): Entries {
  const main = 'resource "terraform_data" "a" {\n  provisioner "local-exec" { command = "sh script.sh" }\n}\n';
  return { "main.tf": main, "script.sh": script };
}

/** A script that says "started" and then waits, and a way to tell whether it still does. */
export function sleeper(): { readonly script: string; isRunning(): boolean } {
  const seconds = `600.${randomInt(1e9)}`;
  return {
    script: `sleep ${seconds} &\necho started\nwait\n`,
    isRunning: () => spawnSync("pgrep", ["-f", `^sleep ${seconds}$`]).status === 0,
  };
}

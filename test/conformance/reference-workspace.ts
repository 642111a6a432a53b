// Takes steps with the OpenTofu or Terraform CLI. Like a service, it starts each step in a fresh directory.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { DiagnosticDocument } from "../../src/language/syntax/diagnostic-document.js";
import { type Finished, run, runChecked } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { referenceEnvironment, tool } from "../support/toolchain.js";
import type { Reference } from "./case-file.js";
import {
  type ExecutionGraph,
  importedState,
  type PlanJson,
  parseExactJson,
  type Step,
  type StepOptions,
  type StepResult,
  type Workspace,
} from "./workspace.js";

interface Message {
  readonly type: string;
  readonly diagnostic?: DiagnosticDocument;
  readonly hook?: {
    readonly resource?: { readonly addr: string };
    readonly action?: string | { readonly addr: string };
  };
}

export async function referenceVersion(reference: Reference): Promise<string> {
  const output = await runChecked(tool(reference), ["version", "-json"], { env: referenceEnvironment() });
  return `${reference} ${JSON.parse(output).terraform_version}`;
}

/** With `graph`, each result also has the graph that the apply walks. */
export function referenceWorkspace(reference: Reference, { graph = false } = {}): Workspace {
  const program = tool(reference);
  const environment = { ...process.env, ...referenceEnvironment() };
  let stateText: string | undefined;

  async function takeStep(root: string, scratch: string, options: StepOptions): Promise<StepResult> {
    const cwd = join(root, options.directory ?? ".");
    const cli = (...args: string[]): Promise<Finished> =>
      run(program, args, { cwd, env: { ...environment, ...options.env } });
    const [statePath, planPath] = [join(cwd, "terraform.tfstate"), join(scratch, "plan")];
    const variables = `-var-file=${join(scratch, "run.tfvars.json")}`;
    const earlyVariables = reference === "tofu" ? [variables] : [];
    if (stateText) writeFileSync(statePath, stateText);

    const initialized = await cli("init", "-input=false", "-json", ...earlyVariables);
    if (initialized.code !== 0) return { failed: "plan", diagnostics: diagnosticsOf(initialized) };
    if (options.validate) {
      const { valid, diagnostics } = JSON.parse((await cli("validate", "-json", ...earlyVariables)).stdout);
      return valid ? {} : { failed: "plan", diagnostics };
    }
    const planned = await cli("plan", "-input=false", "-json", `-out=${planPath}`, variables, ...planFlags(options));
    if (planned.code !== 0) return { failed: "plan", diagnostics: diagnosticsOf(planned) };
    const plan = parseExactJson<PlanJson>((await cli("show", "-json", ...earlyVariables, planPath)).stdout);
    if (options.apply === false) return { plan };

    const drawing = graph ? await cli("graph", `-plan=${planPath}`, ...earlyVariables) : undefined;
    const applied = await cli("apply", "-input=false", "-json", variables, planPath);
    if (existsSync(statePath)) stateText = readFileSync(statePath, "utf8");
    return {
      ...(applied.code !== 0 && { failed: "apply", diagnostics: diagnosticsOf(applied) }),
      plan,
      state: parseExactJson(stateText || "{}"),
      stateText,
      graph: drawing && readGraph(drawing.stdout),
      events: messagesOf(applied).map(({ type, hook }) =>
        typeof hook?.action === "object"
          ? { type, address: hook.action.addr, action: "invoke" }
          : { type, address: hook?.resource?.addr, action: hook?.action },
      ),
    };
  }

  return {
    async step(step: Step) {
      stateText = importedState(step) ?? stateText;
      const root = temporaryDirectory(step.files);
      const scratch = temporaryDirectory({ "run.tfvars.json": JSON.stringify(step.options.variables ?? {}) });
      try {
        return await takeStep(root, scratch, step.options);
      } finally {
        for (const directory of [root, scratch]) rmSync(directory, { recursive: true });
      }
    },
  };
}

function planFlags({
  mode = "normal",
  refresh = true,
  targets = [],
  excludes = [],
  replace = [],
  invoke = [],
}: StepOptions): string[] {
  return [
    ...(mode === "normal" ? [] : [`-${mode}`]),
    `-refresh=${refresh}`,
    ...targets.map((address) => `-target=${address}`),
    ...excludes.map((address) => `-exclude=${address}`),
    ...invoke.map((address) => `-invoke=${address}`),
    ...replace.map((address) => `-replace=${address}`),
  ];
}

function readGraph(dot: string): ExecutionGraph {
  const graph: Record<string, string[]> = {};
  for (const [, from = "", to = ""] of dot
    .replaceAll('\\"', '"')
    .matchAll(/^\s*"\[root\] (.*)" -> "\[root\] (.*)"$/gm)) {
    graph[from] = [...(graph[from] ?? []), to];
  }
  return graph;
}

function messagesOf({ stdout }: Finished): Message[] {
  return stdout
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
}

function diagnosticsOf(finished: Finished): DiagnosticDocument[] {
  const found = messagesOf(finished).flatMap((message) => message.diagnostic ?? []);
  const printed = { severity: "error", summary: finished.stderr || finished.stdout, detail: "" } as const;
  // The CLIs have no codes.
  return (found.length > 0 ? found : [printed]).map((each) => ({ ...each, code: "unclassified", category: "unknown" }));
}

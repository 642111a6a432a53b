// The recipes of docs/ci.md, and a shell to run their steps in.
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { baseEnvironment, plinthMain, projectDirectory, type Variables } from "./plinth.js";
import { type Finished, run } from "./process.js";
import { temporaryDirectory } from "./temporary.js";
import { tool } from "./toolchain.js";

type Table = Readonly<Record<string, string>>;

interface Workflow {
  readonly permissions: Table;
  readonly jobs: { readonly plinth: { readonly env: Table; readonly steps: readonly { readonly run?: string }[] } };
}

type Pipeline = Record<"plan" | "apply", { readonly script: readonly string[] }> & {
  readonly default: { readonly before_script: readonly string[]; readonly id_tokens: Record<string, { aud: string }> };
};

const page = readFileSync(join(projectDirectory, "docs/ci.md"), "utf8");
const [githubSetup = "", github = "", gitlabSetup = "", gitlab = "", curl = ""] = Array.from(
  page.matchAll(/^```\w+\n(.*?)^```$/gms),
  ([, code]) => code,
);
export const recipes = { githubSetup, github, gitlabSetup, curl };
export const workflow: Workflow = parse(github);
export const pipeline: Pipeline = parse(gitlab);

const programs = {
  jq: `exec "${tool("jq")}" "$@"`,
  plinth: `exec "${process.execPath}" "${plinthMain}" "$@"`,
  npm: '[ "$*" = "install --global plinth.tgz" ]',
};
const bin = temporaryDirectory(
  Object.fromEntries(Object.entries(programs).map(([name, code]) => [name, `#!/bin/sh\n${code}\n`])),
);
for (const name of Object.keys(programs)) chmodSync(join(bin, name), 0o755);

export function runSteps(script: string, cwd: string, env: Variables): Promise<Finished> {
  const common = { PATH: `${bin}:${process.env.PATH}`, TMPDIR: temporaryDirectory() };
  return run("sh", ["-ec", script], { cwd, env: { ...baseEnvironment(), ...common, ...env } });
}

/** Runs the workflow's shell steps in a checkout. `env` is what the runner sets. */
export function runWorkflow(
  directory: string,
  { url, token, before = "" }: { readonly url: string; readonly token: string; readonly before?: string },
  env: Variables,
): Promise<Finished> {
  const contexts: Table = {
    "vars.PLINTH_URL": url,
    "vars.PLINTH_PACKAGE": "plinth.tgz",
    "github.token": token,
    "github.event.before": before,
  };
  const job = workflow.jobs.plinth;
  const script = job.steps.flatMap((step) => step.run ?? []).join("\n");
  if (script.includes("{{")) throw new Error("The workflow pastes an expression into its script.");
  const own = Object.entries(job.env).map(([name, value]) => [name, contexts[/{{ (.*) }}/.exec(value)?.[1] ?? ""]]);
  return runSteps(script, directory, { ...env, ...Object.fromEntries(own) });
}

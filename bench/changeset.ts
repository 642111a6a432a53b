// Many roots of one repository, as a pull request's job plans them: with one changeset, or with a CLI in each root.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Client } from "../test/support/client.js";
import { baseEnvironment, plinthMain } from "../test/support/plinth.js";
import { temporaryDirectory, writeFiles } from "../test/support/temporary.js";
import { referenceEnvironment, tool } from "../test/support/toolchain.js";
import type { Program } from "./cloud-engines.js";
import { small } from "./workloads.js";

/** One for each core of the machine in docs/performance.md. */
const CLIS_AT_ONCE = 2;

/** `changes` is whether each root has its objects to add. */
export const CHANGESET_PHASES = [
  { phase: "plan", args: ["plan"], changes: true },
  { phase: "apply", args: ["apply", "-auto-approve"], changes: true },
  { phase: "replan", args: ["plan"], changes: false },
] as const;

/** Runs a command for every root, and gives all that it has printed. */
type ForAllRoots = (args: readonly string[]) => Promise<string>;

/** Seconds by phase, from the start of the first process to the end of the last. */
export async function timeChangeset(
  program: Program,
  size: number,
  idle: () => Promise<void>,
): Promise<Record<string, number>> {
  const top = temporaryDirectory();
  const roots = Array.from({ length: size }, (_, index) => `roots/r${index}`);
  const workloads = roots.map(() => small(`s${randomBytes(4).toString("hex")}`, size));
  for (const [index, root] of roots.entries()) writeFiles(join(top, root), workloads[index]?.files ?? {});
  const instances = workloads.reduce((sum, workload) => sum + workload.instances, 0);
  const run = await (typeof program === "string" ? cli(program, top, roots) : plinth(program, top, roots));

  const times: Record<string, number> = {};
  for (const { phase, args, changes } of CHANGESET_PHASES) {
    await idle();
    const start = performance.now();
    const output = await run([...args, "-input=false", "-no-color"]);
    times[phase] = (performance.now() - start) / 1000;
    const added = [...output.matchAll(/^Plan: (\d+) to add/gm)].reduce((sum, [, count]) => sum + Number(count), 0);
    if (added !== (changes ? instances : 0)) throw new Error(`The ${phase} adds ${added}: ${output.slice(-900)}`);
  }
  // Keeps background work out of the next engine's time.
  await idle();
  rmSync(top, { recursive: true });
  return times;
}

/** `init` is not timed. */
async function cli(program: "tofu" | "terraform", top: string, roots: readonly string[]): Promise<ForAllRoots> {
  const [file, env] = [tool(program), { ...process.env, ...referenceEnvironment() }];
  const run: ForAllRoots = async (args) => {
    const waiting = roots.values();
    const outputs: string[] = [];
    const takeRoots = async (): Promise<void> => {
      for (const root of waiting) outputs.push(await outputOf(file, args, join(top, root), env));
    };
    await Promise.all(Array.from({ length: CLIS_AT_ONCE }, takeRoots));
    return outputs.join("");
  };
  await run(["init", "-input=false"]);
  return run;
}

/** Through the command itself, so its start, the selection and the printing of every plan all count. */
async function plinth(client: Client, top: string, roots: readonly string[]): Promise<ForAllRoots> {
  const entries: string[] = [];
  for (const root of roots) entries.push(`  ${await client.createWorkspace()}: {directory: ${root}}\n`);
  writeFiles(top, { "plinth.yaml": `workspaces:\n${entries.join("")}` });
  const env = { ...baseEnvironment(), PLINTH_URL: client.url, PLINTH_TOKEN: client.token };
  return (args) => outputOf(process.execPath, [plinthMain, ...args, "--all"], top, env);
}

async function outputOf(file: string, args: readonly string[], cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  return (await promisify(execFile)(file, args, { cwd, env, maxBuffer: 2 ** 28 })).stdout;
}

// Records how `tofu test` and `terraform test` judge each run of each case: `npx tsx test/module-tests/record.ts [CASE…]`.
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Dialect } from "../../src/engine/dialect.js";
import { temporaryDirectory } from "../support/temporary.js";
import { referenceEnvironment, tool } from "../support/toolchain.js";
import { casesDirectory, dialectsOf, type Outcomes, outcomesFile } from "./cases.js";

interface Message {
  readonly test_file?: { readonly path: string; readonly status?: string };
  readonly test_run?: { readonly run: string; readonly status?: string };
  readonly diagnostic?: { readonly summary: string; readonly detail: string };
}

function record(name: string, dialect: Dialect): Outcomes {
  const env = { ...process.env, ...referenceEnvironment() };
  const outcomes: Outcomes = {};
  const source = join(casesDirectory, name);
  const isTestFile = (path: string): boolean => /test\.(hcl|json)$/.test(path);
  const stem = (path: string): string => path.replace(/\.(tf|tofu)test\./, ".");
  // One file at a time: OpenTofu lets a file's overrides leak into the next, and a file that a CLI cannot load stops all.
  for (const path of readdirSync(source, { recursive: true, encoding: "utf8" }).filter(isTestFile).sort()) {
    const cwd = temporaryDirectory();
    const filter = (each: string): boolean => !isTestFile(each) || stem(each) === stem(join(source, path));
    cpSync(source, cwd, { recursive: true, filter });
    const cli = (...args: string[]): string =>
      spawnSync(tool(dialect === "opentofu" ? "tofu" : "terraform"), args, { cwd, env, encoding: "utf8" }).stdout;
    cli("init");
    const lines = cli("test", "-json", `-filter=${path}`).split("\n");
    const messages: Message[] = lines.flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
    const status = messages.findLast(({ test_file }) => test_file?.status)?.test_file?.status;
    const runs = messages.flatMap(({ test_run }) => (test_run?.status ? `${test_run.run}: ${test_run.status}` : []));
    if (status) outcomes[path] = { status, runs };
    console.log(`${dialect} ${name}/${path}: ${status ?? "not run"}`);
    for (const { diagnostic } of messages) if (diagnostic) console.log(`  ${diagnostic.summary}: ${diagnostic.detail}`);
  }
  return outcomes;
}

const names = process.argv.slice(2);
for (const name of names.length > 0 ? names : readdirSync(casesDirectory)) {
  for (const dialect of dialectsOf(name)) {
    writeFileSync(outcomesFile(name, dialect), `${JSON.stringify(record(name, dialect), null, 2)}\n`);
  }
}

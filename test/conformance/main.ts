// The `conformance` command of package.json. See docs/testing.md.

import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { parseArgs } from "node:util";
import { findOrStartPlinth } from "../support/plinth.js";
import { providerMirror } from "../support/toolchain.js";
import { type Case, casesDirectory, findCases, readCase } from "./case-file.js";
import { checkCase, recordCase } from "./check.js";
import { readRecorded } from "./corrections.js";
import { referenceWorkspace } from "./reference-workspace.js";
import { serviceWorkspace } from "./service-workspace.js";

const PROBLEMS_SHOWN = 6;
const USAGE = "Usage: npm run conformance -- run|engine|record|verify [--embedded] [--verbose] [--jobs N] [CASE]...";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    embedded: { type: "boolean" },
    verbose: { type: "boolean" },
    jobs: { type: "string", default: "2" },
  },
});
const [command, ...paths] = positionals;

type Action = (testCase: Case) => Promise<string[][]>;

async function chooseAction(): Promise<Action> {
  switch (command) {
    case "run": {
      const client = await findOrStartPlinth(() => ({
        mode: flags.embedded ? "embedded" : "external",
        env: { PLINTH_PROVIDER_MIRROR: providerMirror() },
      }));
      return (testCase) => checkCase(testCase, () => serviceWorkspace(client));
    }
    case "engine": {
      const { engineWorkspace } = await import("../support/engine.js");
      return (testCase) => checkCase(testCase, engineWorkspace);
    }
    case "verify":
      return (testCase) => checkCase(testCase, () => referenceWorkspace(testCase.reference), readRecorded);
    case "record":
      return (testCase) => recordCase(testCase).then(() => [[]]);
    default:
      console.error(USAGE);
      process.exit(2);
  }
}

const action = await chooseAction();
const pending = (paths.length > 0 ? paths : [casesDirectory])
  .map((path) => (existsSync(path) ? path : join(casesDirectory, path)))
  .flatMap(findCases)
  // Neither the reference CLIs nor the bare engine run stacks.
  .filter((path) => command === "run" || !readCase(path).steps.some(({ options }) => options.deployment));
const tally = { passed: 0, failed: 0 };

async function work(): Promise<void> {
  for (let path = pending.shift(); path; path = pending.shift()) {
    const results = await action(readCase(path)).catch((error: Error) => [[error.stack ?? error.message]]);
    for (const problems of results) tally[problems.length > 0 ? "failed" : "passed"]++;
    const problems = results.flat();
    const shown = flags.verbose ? problems : problems.slice(0, PROBLEMS_SHOWN);
    if (problems.length > 0) console.log([`FAIL ${relative(".", path)} (${problems.length})`, ...shown].join("\n  "));
  }
}

await Promise.all(Array.from({ length: Number(flags.jobs) }, work));
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exit(tally.failed > 0 || tally.passed === 0 ? 1 : 0);

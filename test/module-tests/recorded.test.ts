import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import type { Dialect } from "../../src/engine/dialect.js";
import { loadTests } from "../../src/module-tests/load.js";
import { casesDirectory, dialectsOf, type Outcomes, outcomesFile } from "./cases.js";
import { runDirectory } from "./harness.js";

/** Where the dialect `terraform` keeps OpenTofu's outcome. docs/module-tests.md lists them. */
const AS_OPENTOFU = [
  "basics/root_files.tftest.hcl",
  "basics/tests/missing_run.tftest.hcl",
  "basics/tests/variables_default.tftest.hcl",
  "basics/tests/variables_sensitive.tftest.hcl",
  "conditions/tests/missing_failure_in_apply.tftest.hcl",
  "conditions/tests/not_checkable.tftest.hcl",
  "modules/tests/override_nested.tftest.hcl",
  "providers/tests/run_variable.tftest.hcl",
];

function recorded(name: string, dialect: Dialect): Outcomes {
  return dialectsOf(name).includes(dialect) ? JSON.parse(readFileSync(outcomesFile(name, dialect), "utf8")) : {};
}

async function expectOutcome(
  name: string,
  dialect: Dialect,
  path: string,
  outcome: Outcomes[string] | undefined,
): Promise<void> {
  const { files, runs, errors } = await runDirectory({ root: join(casesDirectory, name), dialect, filter: [path] });
  expect({ status: files[0]?.status, runs }, errors.join("\n")).toEqual(outcome);
}

const names = readdirSync(casesDirectory);

describe.each(names.filter((name) => dialectsOf(name).includes("opentofu")))("%s, as under tofu test", (name) => {
  const outcomes = recorded(name, "opentofu");

  test("finds the same files", async () => {
    const { suite } = await loadTests({ root: join(casesDirectory, name) });
    expect(suite?.files.map(({ path }) => path)).toEqual(Object.keys(outcomes));
  });

  test.each(Object.entries(outcomes))("%s", (path, outcome) => expectOutcome(name, "opentofu", path, outcome));
});

describe("where terraform test differs from tofu test", () => {
  for (const name of names) {
    const ofOpenTofu = recorded(name, "opentofu");
    for (const [path, outcome] of Object.entries(recorded(name, "terraform"))) {
      if (isDeepStrictEqual(outcome, ofOpenTofu[path])) continue;
      const wanted = AS_OPENTOFU.includes(`${name}/${path}`) ? ofOpenTofu[path] : outcome;
      test(`${name}/${path}`, () => expectOutcome(name, "terraform", path, wanted));
    }
  }
});

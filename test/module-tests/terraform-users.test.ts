// Tests that were written for Terraform. The first lines of each file in `faults` say what the CLIs make of it.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { dialects } from "../../src/engine/dialect.js";
import { readCase } from "../conformance/case-file.js";
import { temporaryDirectory } from "../support/temporary.js";
import { casesDirectory } from "./cases.js";
import { runDirectory, type Tested } from "./harness.js";

function fault(name: string): string {
  return temporaryDirectory(readCase(join(casesDirectory, "../faults", `${name}.txtar`)).files);
}

function warnings({ files }: Tested): string[] {
  return files.flatMap(({ runs }) => runs.flatMap(({ diagnostics }) => diagnostics.map(({ code }) => code)));
}

describe.each(dialects)("in the dialect %s", (dialect) => {
  test.each([
    { name: "module-test-mocks-in-a-plan", directory: ".", run: "plans", conflicts: true },
    { name: "module-tests-of-terraform", directory: "distinct-mock-values", run: "distinct", conflicts: true },
    { name: "module-tests-of-terraform", directory: "function-in-defaults", run: "function_in_defaults" },
    { name: "module-tests-of-terraform", directory: "instance-key", run: "one_instance" },
  ])("the run $run passes", async ({ name, directory, run, conflicts }) => {
    const tested = await runDirectory({ root: fault(name), directory, dialect });
    expect(tested.runs, tested.errors.join()).toEqual([`${run}: pass`]);
    expect(warnings(tested)).toEqual(conflicts && dialect === "opentofu" ? ["mocks_of_other_dialect"] : []);
  });
});

test.each(["during_provider", "module_instance", "source", "state_key", "parallel", "variable_block"])(
  "the default dialect accepts what only Terraform has: %s",
  async (name) => {
    const path = join(casesDirectory, "terraform-mocks");
    const { files, errors } = await runDirectory({ root: path, filter: [`tests/${name}.tftest.hcl`] });
    expect(files[0]?.runs[0]?.status, errors.join()).toBe("pass");
  },
);

test("a condition on a value that the test gives is not excused by a second try", async () => {
  const root = temporaryDirectory({
    "main.tf":
      'resource "terraform_data" "a" {\n lifecycle {\n postcondition {\n condition = self.id == "good"\n error_message = "Bad."\n }\n }\n}',
    "a.tftest.hcl":
      'override_resource {\n target = terraform_data.a\n values = { id = "bad" }\n}\nrun "a" { command = plan }',
  });
  expect((await runDirectory({ root })).runs).toEqual(["a: error"]);
});

test("a file that has changed something real gets no second try", async () => {
  const root = temporaryDirectory({
    "main.tf": 'resource "random_id" "a" {\n count = 2\n byte_length = 2\n}\nresource "null_resource" "real" {}',
    "a.tftest.hcl":
      'mock_provider "random" {}\nrun "a" {\n assert {\n condition = random_id.a[0].hex != random_id.a[1].hex\n error_message = "Equal."\n }\n}',
  });
  const { runs, journal } = await runDirectory({ root });
  expect(runs).toEqual(["a: fail"]);
  expect(new Set(journal.flatMap(({ object }) => object?.attributes ?? [])).size).toBe(1);
});

test("the instances that an override leaves real are destroyed", async () => {
  const root = temporaryDirectory({
    "main.tf": 'module "m" {\n source = "./m"\n count = 2\n}',
    "m/main.tf": 'resource "null_resource" "a" { count = 2 }',
    "a.tftest.hcl":
      'override_module { target = module.m[0] }\noverride_resource { target = module.m.null_resource.a[0] }\nrun "a" {}',
  });
  const { files, journal } = await runDirectory({ root });
  expect(files).toMatchObject([{ status: "pass", diagnostics: [] }]);
  expect(new Set(journal.map(({ key }) => key))).toEqual(new Set(["module.m[1].null_resource.a[1]"]));
  expect(journal.at(-1)).toMatchObject({ object: undefined, inDoubt: false });
});

describe("another test directory", () => {
  const root = fault("module-test-directory");

  test.each(["tests/unit", "./tests/unit/"])("%s holds the files", async (testDirectory) => {
    const { runs } = await runDirectory({ root, testDirectory, filter: ["tests/unit/one.tftest.hcl"] });
    expect(runs).toEqual(["one: pass"]);
  });

  test("must lie in the bundle", async () => {
    await expect(runDirectory({ root, testDirectory: "../none" })).rejects.toThrow("outside the bundle");
  });
});

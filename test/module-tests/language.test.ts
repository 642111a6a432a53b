import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { junitXml } from "../../src/module-tests/junit.js";
import { temporaryDirectory } from "../support/temporary.js";
import { runDirectory, type Tested } from "./harness.js";

const MAIN = `
variable "name" { default = "a" }
variable "password" {
  default   = ""
  sensitive = true
}
resource "terraform_data" "a" { input = var.name }
output "name" { value = var.name }
output "id" { value = terraform_data.a.id }
`;

const block = (header: string, ...lines: string[]): string => `${header} {\n${lines.join("\n")}\n}\n`;
const inRun = (...lines: string[]): string => block('run "a"', ...lines);
const assertion = (condition: string, message = '"No."'): string =>
  block("assert", `condition = ${condition}`, `error_message = ${message}`);

function run(tests: string): Promise<Tested> {
  return runDirectory({ root: temporaryDirectory({ "main.tf": MAIN, "a.tftest.hcl": tests }) });
}

test.each([
  { name: "skip_cleanup", tests: inRun("skip_cleanup = true"), want: 'Unsupported feature: "skip_cleanup"' },
  {
    name: "another time to override",
    tests: block('mock_provider "null"', "override_during = later"),
    want: "apply or plan",
  },
  {
    name: "a mock's missing source",
    tests: block('mock_provider "null"', 'source = "./mocks"'),
    want: '"mocks" does not exist',
  },
  {
    name: "a mock's source outside the bundle",
    tests: block('mock_provider "null"', 'source = ".."'),
    want: "outside the bundle",
  },
  {
    name: "a name in values",
    tests: block("override_data", "target = data.a.b", "values = { a = lower(var.name) }"),
    want: "must be a constant",
  },
  { name: "an unknown block", tests: 'resource "a" "b" {}', want: 'no block type "resource"' },
  { name: "a syntax error", tests: 'run "a" {', want: "nclosed" },
  { name: "a bad run name", tests: 'run "a b" {}', want: "Invalid run block name" },
  { name: "another command", tests: inRun("command = destroy"), want: '"command" is apply or plan' },
  { name: "a constant condition", tests: inRun(assertion("true")), want: "refers to nothing" },
  { name: "two providers of one name", tests: 'provider "null" {}\nmock_provider "null" {}', want: "already declared" },
  {
    name: "values that are no object",
    tests: block("override_data", "target = data.a.b", "values = 1"),
    want: "must be an object",
  },
  {
    name: "a module outside the bundle",
    tests: inRun(block("module", 'source = "../.."')),
    want: "outside the bundle",
  },
  { name: "a missing module", tests: inRun(block("module", 'source = "./none"')), want: '"none" does not exist' },
  {
    name: "an output that the plan did not know",
    tests: inRun("command = plan") + block('run "b"', block("variables", "name = run.a.id")),
    want: "is not known",
  },
])("refuses $name", async ({ tests, want }) => {
  expect((await run(tests)).errors).toEqual([expect.stringContaining(want)]);
});

test("refuses a directory without tests, an unknown filter and a value that nothing declares", async () => {
  const empty = await runDirectory({ root: temporaryDirectory({ "main.tf": MAIN }) });
  expect(empty.errors).toEqual([expect.stringContaining("No test files")]);
  const root = temporaryDirectory({ "main.tf": MAIN, "a.tftest.hcl": inRun() });
  expect((await runDirectory({ root, filter: ["b.tftest.hcl"] })).errors[0]).toContain("Unknown test file");
  const variables = new Map([["nmae", { kind: "text", text: "x" } as const]]);
  expect((await runDirectory({ root, inputs: { variables } })).errors[0]).toContain('Did you mean "name"?');
});

// OpenTofu reports an error for each of these, and Terraform accepts them.
test.each([
  { name: "run in an assertion", tests: inRun() + block('run "b"', assertion("run.a.id == output.id")) },
  {
    name: "any earlier run",
    tests: `${inRun()}run "b" {}\n${block('run "c"', block("variables", "name = run.a.id"))}`,
  },
  {
    name: "a plan's outputs",
    tests: inRun("command = plan") + block('run "b"', block("variables", "name = run.a.name")),
  },
  {
    name: "a file's variable",
    tests: block("variables", 'other = "x"') + inRun(block("variables", "name = var.other")),
  },
])("a run can read $name", async ({ tests }) => {
  expect((await run(tests)).errors).toEqual([]);
});

test("a remote helper module is fetched once", async () => {
  const tests = block("module", 'source = "example.test/a/b/c"', 'version = "1.0.0"') + assertion('output.name == "a"');
  const root = temporaryDirectory({ "main.tf": "", "a.tftest.hcl": inRun(tests) + inRun(tests) });
  const fetched: string[] = [];
  const { runs } = await runDirectory({
    root,
    async resolveModule({ source, version, callPath }) {
      fetched.push(`${source} ${version}`);
      const packageDirectory = join(root, ".terraform/modules", callPath.join("."));
      cpSync(temporaryDirectory({ "main.tf": MAIN }), packageDirectory, { recursive: true });
      return { packageDirectory, subdirectory: "" };
    },
  });
  expect({ runs, fetched }).toEqual({ runs: ["a: pass", "a: pass"], fetched: ["example.test/a/b/c 1.0.0"] });
});

test("a message built from a secret is not shown", async () => {
  const secret = block("variables", 'password = strrev("2retnuh")');
  const { files, runs } = await run(inRun(secret, assertion('var.name == ""', "var.password")));
  expect(runs).toEqual(["a: fail"]);
  expect(JSON.stringify(files)).not.toContain("hunter2");
});

async function valuesShown(...lines: string[]): Promise<string[]> {
  const { files } = await run(inRun(...lines));
  const values = files[0]?.runs[0]?.diagnostics.flatMap(({ snippet }) => snippet?.values ?? []) ?? [];
  return values.map(({ traversal, statement }) => `${traversal} ${statement}`);
}

test("a failed assertion shows the values that it compared", async () => {
  expect(await valuesShown(assertion('length(var.name) == 2 || split(",", output.name) == ["b"]'))).toEqual([
    "length(var.name) is 1",
    'split(",", output.name) is tolist(["a"])',
    'var.name is "a"',
    'output.name is "a"',
  ]);
  expect(await valuesShown("command = plan", assertion('output.id == "a"'))).toEqual([
    "output.id is (known after apply)",
  ]);
});

test.each([
  { name: "a sensitive variable", given: 'password = "abc"', side: "upper(var.password)" },
  {
    name: "a secret that is passed to an ordinary variable",
    given: 'name = sensitive("abc")',
    side: "upper(terraform_data.a.output)",
  },
  { name: "a secret inside an object", given: 'password = "abc"', side: "{ a = 1, b = var.password }" },
])("the values of a failed assertion mask $name", async ({ given, side }) => {
  const shown = await valuesShown(block("variables", given), assertion(`${side} == ""`));
  expect(shown[0]).toContain("(sensitive value)");
  expect(shown.join()).not.toMatch(/abc/i);
});

test("JUnit XML has a case for each run, and users' text stays text", async () => {
  const failing = inRun(assertion('var.name == ""', '"]]></failure><a b=\\"&\\u0001\\n"'));
  const { files } = await run(`run "ok" {}\n${failing}${block('run "broken"', assertion("var.none"))}run "later" {}`);
  const xml = junitXml(files.map((file) => ({ ...file, path: '"><b>' })));
  expect(xml).toContain('<testsuite name="&#34;&#62;&#60;b&#62;" tests="4" failures="1" errors="1" skipped="1">');
  expect(xml).toContain('message="Test assertion failed: ]]&#62;&#60;/failure&#62;&#60;a b=&#34;&#38;\ufffd"');
  const elements = new Set(xml.match(/(?<=<)\w+/g));
  expect([...elements]).toEqual(["testsuites", "testsuite", "testcase", "failure", "error", "skipped"]);
});

test("a run's value that nothing reads is a warning", async () => {
  const root = temporaryDirectory({
    "main.tf": 'variable "name" { default = "a" }',
    "a.tftest.hcl": `run "a" {
      variables {
        nmae = "b"
        want = "a"
      }
      assert {
        condition     = var.name == var.want
        error_message = "Differs."
      }
    }`,
  });
  expect((await runDirectory({ root })).files[0]?.runs).toMatchObject([
    { status: "pass", diagnostics: [{ severity: "warning", detail: expect.stringContaining('Did you mean "name"?') }] },
  ]);
});

test("a filter without its directory is told the file's path", async () => {
  const root = temporaryDirectory({ "main.tf": "", "spec/a.tftest.hcl": 'run "a" {}' });
  const { errors } = await runDirectory({ root, testDirectory: "spec", filter: ["a.tftest.hcl"] });
  expect(errors).toEqual([expect.stringContaining('test directory, "spec". Did you mean "spec/a.tftest.hcl"?')]);
});

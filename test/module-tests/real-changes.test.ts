// A test that may change nothing real, such as the second try of a mocked file, must run no command either.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, on } from "../engine/providers/lab-project.js";
import { Lab } from "../support/provider/lab.js";
import { temporaryDirectory } from "../support/temporary.js";
import { runDirectory } from "./harness.js";

const data = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const PROVISIONER = 'provisioner "local-exec" {\nwhen = destroy\ncommand = "echo ran >> log"\n}';
const REMOVED = `removed {\nfrom = terraform_data.a\nlifecycle { destroy = true }\n${PROVISIONER}\n}\n`;
const TARGET = "plan_options { target = [terraform_data.b] }";

/** The first run creates `terraform_data.a`, which has no command. The second takes over its state with `later`. */
function twoRuns(later: string, options: string, header = ""): string {
  return temporaryDirectory({
    "main.tf": header + data("a"),
    "later/main.tf": header + later + data("b"),
    "a.tftest.hcl": `run "first" { state_key = "s" }\nrun "second" {\nstate_key = "s"\nmodule { source = "./later" }\n${options}\n}`,
  });
}

test.each([
  ["a removed block", REMOVED, ""],
  ["a removed block that only the clean-up reaches", REMOVED, TARGET],
  ["a resource that only the clean-up reaches", data("a", PROVISIONER), TARGET],
])("the provisioner of %s is a real change", async (_, later, options) => {
  const root = twoRuns(later, options);
  const { errors } = await runDirectory({ root }, { realChangesRefused: "Not here." });
  expect(existsSync(join(root, "log"))).toBe(false);
  expect(errors).toEqual([expect.stringContaining("terraform_data.a has a provisioner. Not here.")]);

  expect((await runDirectory({ root })).errors).toEqual([]);
  expect(readFileSync(join(root, "log"), "utf8")).toBe("ran\n");
});

test("so is an action that only the clean-up reaches", async () => {
  const lab = new Lab();
  const root = twoRuns(call("c") + data("a", on("before_destroy", "c")), TARGET, lab.header());
  const { errors } = await runDirectory({ root }, { realChangesRefused: "Not here." });
  expect(lab.calls("invoke")).toEqual([]);
  expect(errors).toEqual([expect.stringContaining("whose provider is not mocked")]);
});

const FILE = 'resource "local_file" "a" {\nfilename = "real"\ncontent = "a"\n}\n';

test.each([
  { name: "a misspelt mock", main: FILE, mock: "locl", hint: 'Did you mean "local"?' },
  {
    name: "a mock of what only a called module names",
    main: `${FILE}module "m" { source = "./m" }`,
    mock: "lab",
    hint: "required_providers",
  },
])("a file with $name changes nothing real", async ({ main, mock, hint }) => {
  const root = temporaryDirectory({
    "main.tf": main,
    "m/main.tf": new Lab().header(),
    "a.tftest.hcl": `mock_provider "${mock}" {}\nrun "plans" { command = plan }\nrun "applies" {}`,
  });
  const { runs, errors, journal, files } = await runDirectory({ root });
  expect([runs, journal]).toEqual([["plans: pass", "applies: error"], []]);
  expect(errors).toEqual([
    expect.stringContaining("local_file.a is neither mocked nor overridden. A file with a mock"),
  ]);
  expect(files[0]?.runs[0]?.diagnostics).toMatchObject([
    { severity: "warning", detail: expect.stringContaining(hint) },
  ]);
});

test("a mock that only another file's helper needs does not stop a file, with or without a filter", async () => {
  const root = temporaryDirectory({
    "main.tf": data("a"),
    "helper/main.tf": FILE,
    "a.tftest.hcl": 'mock_provider "local" {}\nrun "a" {}',
    "b.tftest.hcl": 'mock_provider "local" {}\nrun "b" {\nmodule { source = "./helper" }\n}',
  });
  const { files } = await runDirectory({ root });
  expect(files.flatMap(({ runs }) => runs)).toMatchObject(Array(2).fill({ status: "pass", diagnostics: [] }));
  expect((await runDirectory({ root, filter: ["a.tftest.hcl"] })).runs).toEqual(["a: pass"]);
});

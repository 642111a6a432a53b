import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfiguration, type ModuleRequest } from "../../../src/engine/config/load.js";
import { providerRequirements } from "../../../src/engine/config/requirements.js";
import { readAttributes } from "../../../src/language/syntax/body.js";
import { rangeText } from "../../../src/language/syntax/source.js";
import { type Files, temporaryDirectory } from "../../support/temporary.js";
import { json, load, loaded, report } from "./helpers.js";

const call = (source: string, name = "m"): string => `module "${name}" {\n  source = "${source}"\n}\n`;
const local = (name: string): string => `locals {\n  ${name} = 1\n}\n`;

describe("files", () => {
  test("a .tofu file hides its .tf twin, and other files are not read", async () => {
    const { root } = await loaded({
      "main.tf": "broken {",
      "main.tofu": local("tofu"),
      "main.tf.json": '{"locals": {"json": 1}}',
      ".hidden.tf": "broken {",
      "main.tf~": "broken {",
      "nested.tf/main.tf": "broken {",
    });
    expect([...root.module.locals.keys()]).toEqual(["json", "tofu"]);
  });

  test("bytes that are not UTF-8 pass in a comment but not in a string", async () => {
    const latin1 = (text: string): Buffer => Buffer.from(text, "latin1");
    expect(report(await load({ "main.tf": latin1("# café\n") }))).toBe("");
    expect(report(await load({ "main.tf": latin1('locals {\n  a = "café"\n}\n') }))).toContain("UTF-8");
  });

  test("a syntax error brings no follow-on errors", async () => {
    const { diagnostics } = await load({ "main.tf": 'output "a" {\n  value = 1 +* 2\n  depends_on = [a b]\n}\n' });
    expect(diagnostics.map(({ summary }) => summary)).toEqual(["Invalid expression", "Missing item separator"]);
  });
});

describe("the module tree", () => {
  test("nodes know their place, and calls of one directory share its declarations", async () => {
    const { root, modules } = await loaded(
      {
        "envs/prod/main.tf": call("../../modules/a/", "x") + call("./../../modules/a", "y"),
        "modules/a/main.tf": call("../b"),
        "modules/b/main.tf": local("b"),
      },
      { directory: "envs/prod" },
    );
    expect(modules.map(({ path, directory }) => `${path.join(".")} ${directory}`)).toEqual([
      " .",
      "x ../../modules/a",
      "x.m ../../modules/b",
      "y ../../modules/a",
      "y.m ../../modules/b",
    ]);
    expect(root.children.get("x")?.module).toBe(root.children.get("y")?.module);
    expect(modules[2]?.module.locals.get("b")?.range.file.name).toBe("modules/b/main.tf");
  });

  test("a remote source goes to the resolver, evaluated", async () => {
    const root = temporaryDirectory({
      "main.tf": 'variable "v" {}\nmodule "m" {\n  source = "acme/net/aws//inner"\n  version = "~> ${var.v}"\n}\n',
      "fetched/inner/main.tf": call("../shared", "n"),
      "fetched/shared/main.tf": "",
    });
    const requests: ModuleRequest[] = [];
    const { configuration } = await loadConfiguration({
      root,
      inputs: { variables: new Map([["v", { kind: "text", text: "1.2" }]]) },
      resolveModule: async (request) => {
        requests.push(request);
        return { packageDirectory: join(root, "fetched"), subdirectory: "inner" };
      },
    });
    expect(requests).toEqual([{ source: "acme/net/aws//inner", version: "~> 1.2", callPath: ["m"] }]);
    expect(configuration?.modules.map(({ directory }) => directory)).toEqual([".", "fetched/inner", "fetched/shared"]);
  });

  test("a fetched module cannot reach out of its package", async () => {
    const root = temporaryDirectory({ "main.tf": call("a/b/c"), "fetched/main.tf": call("../own"), "own/main.tf": "" });
    const resolveModule = async (): Promise<{ packageDirectory: string; subdirectory: string }> => ({
      packageDirectory: join(root, "fetched"),
      subdirectory: "",
    });
    expect(report(await loadConfiguration({ root, resolveModule }))).toContain("outside the package");
  });

  test("the resolver's failure is shown at the call", async () => {
    const resolveModule = (): Promise<never> => Promise.reject(new Error("No such release."));
    expect(report(await load({ "main.tf": call("a/b/c") }, { resolveModule }))).toMatch(
      /main.tf line 1.*No such release/s,
    );
  });

  test.each([
    { name: "directory", link: "m", target: "" },
    { name: "file", link: "other.tf", target: "main.tf" },
  ])("a link to a $name outside the bundle is refused", async ({ link, target }) => {
    const root = temporaryDirectory({ "main.tf": call("./m") });
    symlinkSync(join(temporaryDirectory({ "main.tf": "" }), target), join(root, link));
    expect(report(await loadConfiguration({ root }))).toContain("outside the bundle");
  });

  test("a source may rest on a long chain of locals", async () => {
    const chain = Array.from({ length: 20_000 }, (_, index) => `l${index} = local.l${index + 1}\n`).join("");
    const main = `locals {\n${chain}l20000 = "m"\n}\n${call("./${local.l0}")}`;
    expect((await loaded({ "main.tf": main, "m/main.tf": "" })).modules).toHaveLength(2);
  });
});

test.each<{ name: string; files: Files; want: string }>([
  { name: "no configuration", files: { "readme.md": "" }, want: "holds no .tf or .tofu files" },
  { name: "a missing directory", files: { "main.tf": call("./nope") }, want: '"nope" does not exist' },
  { name: "a source above the bundle", files: { "main.tf": call("../m") }, want: "outside the bundle" },
  { name: "endless calls", files: { "main.tf": call("./", "a") + call("./", "b") }, want: "calls itself" },
  { name: "list queries", files: { "main.tf": 'list "a" "b" {}' }, want: "belongs in a .tfquery.hcl file" },
  {
    name: "WinRM",
    files: { "main.tf": 'resource "a_b" "c" {\nconnection { type = "winrm" }\n}' },
    want: "not support WinRM",
  },
])("refuses $name", async ({ files, want }) => {
  const result = await load(files);
  expect(result.configuration).toBeUndefined();
  expect(report(result)).toContain(want);
});

test("a backend is ignored with a warning", async () => {
  const result = await load({ "main.tf": 'terraform {\n  backend "s3" {}\n}\n' });
  expect(result.configuration).toBeDefined();
  expect(report(result)).toContain("Warning: The backend block is ignored");
});

test("a sensitive default that does not fit is not shown", async () => {
  const text = report(
    await load({ "main.tf": 'variable "a" {\ntype = number\nsensitive = true\ndefault = "hunter2"\n}' }),
  );
  expect(text).toContain("main.tf line 4");
  expect(text).not.toContain("hunter2");
});

test("overrides replace arguments, merge lifecycles and convert defaults in turn", async () => {
  const { root } = await loaded({
    "main.tf": `variable "v" {
      type = string
      default = 2
    }
    resource "a_b" "c" {
      x = 1
      y = 1
      for_each = {}
      lifecycle { ignore_changes = [tags["k"], rule[0].id] }
    }`,
    "a_override.tf": 'variable "v" { type = any }\nresource "a_b" "c" { y = 2 }',
    "override.tf.json": '{"resource": {"a_b": {"c": {"y": 3, "count": 0, "lifecycle": {"prevent_destroy": true}}}}}',
  });
  const resource = root.module.resources.get("a_b.c");
  const given = resource ? [...readAttributes(resource.body, []).values()] : [];
  expect(given.map(({ name, expression }) => `${name}=${rangeText(expression.range)}`)).toEqual(["x=1", "y=3"]);
  expect(resource).toMatchObject({
    preventDestroy: true,
    repetition: { kind: "count" },
    ignoreChanges: [
      { path: [{ name: "tags" }, { key: "k" }] },
      { path: [{ name: "rule" }, { index: 0 }, { name: "id" }] },
    ],
  });
  expect(json(root.module.variables.get("v")?.default)).toBe('"2"');
});

test("requirements gather constraints from every module under one normal source", async () => {
  const requires = (entry: string): string => `terraform {\nrequired_providers {\n${entry}\n}\n}\n`;
  const configuration = await loaded({
    "main.tf": `${requires('n = { source = "registry.terraform.io/HashiCorp/null", version = "~> 3.0" }')}${call("./m")}`,
    "m/main.tf": `${requires('null = "!= 3.1.0"')}resource "terraform_data" "a" {}\ndata "aws_vpc" "b" {}`,
  });
  const found = Array.from(providerRequirements(configuration), ([source, { constraints }]) => [
    source,
    constraints.map(({ text }) => text),
  ]);
  expect(found).toEqual([
    ["registry.opentofu.org/hashicorp/null", ["~> 3.0", "!= 3.1.0"]],
    ["terraform.io/builtin/terraform", []],
    ["registry.opentofu.org/hashicorp/aws", []],
  ]);
});

test("any arrangement of the language's words loads or gives an error", async () => {
  const name = fc.constantFrom(
    ..."source version count for_each provider providers depends_on type default from to id alias value when".split(
      " ",
    ),
    ..."ignore_changes replace_triggered_by enabled condition error_message required_version a".split(" "),
  );
  const value = fc.constantFrom(
    "null",
    "1",
    '"./"',
    '"a"',
    "a",
    "a.b",
    "a.b[c]",
    "[a.b[*]]",
    "{ a = a }",
    "[1]",
    "var.a",
    "f()",
  );
  const argument = fc.tuple(name, value).map((pair) => `${pair.join(" = ")}\n`);
  const block = (headers: string[], item: fc.Arbitrary<string>): fc.Arbitrary<string> =>
    fc
      .tuple(fc.constantFrom(...headers), fc.array(item, { maxLength: 3 }))
      .map(([h, items]) => `${h} {\n${items.join("")}}\n`);
  const nested = block(
    ["lifecycle", "provisioner a", "connection", "validation", "required_providers", "_", "data a b"],
    argument,
  );
  const headers =
    "resource a b,data a b,variable a,output a,module a,provider a,terraform,moved,removed,import,check a,locals";
  const file = fc
    .array(block(headers.split(","), fc.oneof(argument, nested)), { maxLength: 3 })
    .map((all) => all.join(""));
  const property = fc.asyncProperty(file, file, async (main, override) => {
    const { configuration, diagnostics } = await load({ "main.tf": main, "override.tf": override });
    expect(configuration === undefined).toBe(diagnostics.some(({ severity }) => severity === "error"));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

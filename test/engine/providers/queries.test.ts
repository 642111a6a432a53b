import { afterEach, expect, test } from "vitest";
import { defaultLimits, setEngineLimits } from "../../../src/engine/limits.js";
import { writeGeneratedFile } from "../../../src/engine/plan/generate/write.js";
import { writeQueryJson } from "../../../src/engine/render/query-results.js";
import { factoryOf, present } from "../../providers/support.js";
import { installPickyProvider, PICKY_ADDRESS, pickyHeader } from "../../support/provider/picky.js";
import { type Outcome, Project } from "./project.js";

const picky = new Map([[PICKY_ADDRESS, await factoryOf(PICKY_ADDRESS, installPickyProvider())]]);
const header = pickyHeader({ db1: { note: "web", token: "correct-horse" }, web1: { enabled: false }, web2: {} });

afterEach(() => setEngineLimits(defaultLimits));

interface Result {
  readonly identity: { readonly name: string };
  readonly managed_as: string | null;
}

function list(name: string, ...lines: readonly string[]): string {
  return `list "picky_server" "${name}" {\nprovider = picky\n${lines.join("\n")}\n}\n`;
}

function prefixed(expression: string): string {
  return `config {\nprefix = ${expression}\n}`;
}

function ask(
  queries: string,
  { project = new Project(picky), main = header, generateConfig = false } = {},
): Promise<Outcome> {
  return project.run(main, { files: { "a.tfquery.hcl": queries }, query: true, generateConfig, planOnly: true });
}

function resultsOf({ plan, messages }: Outcome): Record<string, Result[]> {
  expect(plan, messages).toBeDefined();
  const { lists }: { lists: { address: string; results: Result[] }[] } = JSON.parse(
    [...writeQueryJson(present(plan))].join(""),
  );
  return Object.fromEntries(lists.map(({ address, results }) => [address, results]));
}

function namesOf(outcome: Outcome): Record<string, string[]> {
  const lists = Object.entries(resultsOf(outcome));
  return Object.fromEntries(lists.map(([address, results]) => [address, results.map(({ identity }) => identity.name)]));
}

test("lists read variables, locals and each other, and are repeated and limited", async () => {
  const outcome = await ask(
    `variable "most" { default = 1 }
    locals { notes = toset([for found in list.picky_server.db.data : found.state.note]) }
    ${list("db", "include_resource = true", prefixed("local.db"))}
    ${list("noted", "for_each = local.notes", prefixed("each.key"))}
    ${list("first", "count = 2", 'limit = list.picky_server.noted["web"].data[0].state == null ? count.index * var.most : 3')}`,
    { main: `${header}locals { db = "db" }\nvariable "unused" {}\nresource "terraform_data" "new" {}` },
  );
  expect(namesOf(outcome)).toEqual({
    "list.picky_server.db": ["db1"],
    'list.picky_server.noted["web"]': ["web1", "web2"],
    "list.picky_server.first[0]": [],
    "list.picky_server.first[1]": ["db1"],
  });
  expect(outcome.plan?.lists?.map(({ atLimit }) => atLimit)).toEqual([false, false, true, true]);
  expect(resultsOf(outcome)["list.picky_server.db"]).toMatchObject([{ resource_object: { note: "web", token: null } }]);
  expect(outcome.plan?.changes).toEqual([]);
});

test("a list reads a resource as it is stored", async () => {
  const project = new Project(picky);
  const main = (input: string): string => `${header}resource "terraform_data" "a" { input = "${input}" }`;
  await project.apply(main("db"));
  const outcome = await ask(list("a", prefixed("terraform_data.a.output")), { project, main: main("web") });
  expect(namesOf(outcome)).toEqual({ "list.picky_server.a": ["db1"] });
});

test("generates each unmanaged object once, under a free name, and the file imports them as they are", async () => {
  const project = new Project(picky);
  const main = `${header}resource "picky_server" "all_0" { name = "web2" }\nimport {\nto = picky_server.all_0\nid = "web2"\n}`;
  await project.apply(main);
  const outcome = await ask(list("all") + list("web", prefixed('"web"')), { project, main, generateConfig: true });
  expect(resultsOf(outcome)["list.picky_server.all"]?.map((result) => result.managed_as)).toEqual([
    null,
    null,
    "picky_server.all_0",
  ]);
  const file = [...writeGeneratedFile(outcome.plan?.generated ?? [])].join("");
  expect(file).toContain('identity = {\n    name = "db1"');
  expect(file).not.toContain("horse");

  expect((await project.apply(main, { files: { "generated.tf": file } })).actions).toEqual({});
  expect(project.objects()).toEqual(["picky_server.all_0", "picky_server.all_0_2", "picky_server.all_1"]);
  // An older provider stored no identities.
  for (const key of project.objects()) project.rewrite(key, { identity: undefined });
  const again = await ask(list("all"), { project, main, generateConfig: true });
  expect([again.plan?.generated, again.messages]).toEqual([[], ""]);
  project.rewrite("picky_server.all_1", { attributes: { version: 0, json: "{}" } });
  expect((await ask(list("all"), { project, main })).messages).toContain("no identity for picky_server.all_1");
});

test("a second query generates nothing for what the first one's file is still to import", async () => {
  const first = await ask(list("web", prefixed('"web"')), { generateConfig: true });
  const file = [...writeGeneratedFile(first.plan?.generated ?? [])].join("");
  expect(file).not.toContain("ignore_changes");
  const second = await ask(list("all"), { main: header + file, generateConfig: true });
  expect(second.plan?.generated?.map(({ name }) => name)).toEqual(["all_0"]);
  expect(second.messages).toContain("already has an import block for 2 of the results of list.picky_server.all");
});

test("an object that cannot be read, or whose identity is a secret, is left out with a warning", async () => {
  const main = `${pickyHeader({ "battery-staple": {}, locked: {}, open: { note: "is battery-staple" } })}
    variable "v" {
      default   = "battery-staple"
      sensitive = true
    }`;
  const outcome = await ask(list("all", "include_resource = true"), { main, generateConfig: true });
  expect(outcome.plan?.generated?.map(({ name }) => name)).toEqual(["all_2"]);
  expect(outcome.messages).toContain("The identity of result 0 of list.picky_server.all holds a secret");
  expect(outcome.messages).toContain("picky_server.all_1, which list.picky_server.all has found, cannot be imported");
  expect(JSON.stringify([resultsOf(outcome), outcome.messages])).not.toContain("battery");
});

test.each([
  {
    name: "a type without a list",
    queries: 'list "terraform_data" "a" { provider = terraform }',
    want: "cannot list it",
  },
  { name: "a negative limit", queries: list("a", "limit = -1"), want: "a whole number, from zero up" },
  { name: "a null limit", queries: list("a", "limit = null"), want: "It is null" },
  { name: "an unknown argument", queries: list("a", prefixed("uuid()")), want: "a value that is not known" },
  { name: "a misspelt argument", queries: list("a", 'config {\nprefx = "a"\n}'), want: 'Did you mean "prefix"' },
  { name: "what the provider refuses", queries: list("a", prefixed('""')), want: "A prefix cannot be empty" },
  { name: "a list that fails", queries: list("a", prefixed('"denied"')), want: "The list is denied" },
  {
    name: "an undeclared list",
    queries: list("a", "limit = length(list.picky_server.b.data)"),
    want: "declares no list",
  },
  { name: "a cycle", queries: list("a", "limit = length(list.picky_server.a.data)"), want: "Cycle" },
  { name: "too many results", queries: list("a") + list("b"), want: "PLINTH_MAX_QUERY_RESULTS" },
])("$name fails the query", async ({ queries, want }) => {
  setEngineLimits({ ...defaultLimits, queryResults: 5 });
  const { failed, messages } = await ask(queries);
  expect([failed, messages]).toEqual(["plan", expect.stringContaining(want)]);
});

test.each([
  { name: "no list", queries: "", want: "Nothing to query" },
  { name: "a list without a provider", queries: 'list "picky_server" "a" {}', want: '"provider"' },
  { name: "a list twice", queries: list("a") + list("a"), want: "Duplicate list" },
  { name: "the module's provider again", queries: `${list("a")}provider "picky" {}`, want: "Duplicate provider" },
  { name: "a resource", queries: `${list("a")}resource "a_b" "c" {}`, want: "Unsupported block type" },
])("query files with $name do not load, and a plan does not read them", async ({ queries, want }) => {
  await expect(ask(queries)).rejects.toThrow(want);
  expect((await new Project(picky).apply(header, { files: { "a.tfquery.hcl": queries } })).messages).toBe("");
});

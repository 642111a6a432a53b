import { beforeAll, describe, expect, test } from "vitest";
import type { Item, Reply } from "../../src/index.js";
import { Client } from "../support/client.js";
import { Lab } from "../support/provider/lab.js";
import { applied, expectProblem, GatedChain, useService } from "./harness.js";

const service = useService({ mode: "external" });

type Entry = Item<"listObjectHistory">;
type Query = Record<string, string>;

function pathOf(workspace: string, part: string, query: Query): string {
  return `/v1/workspaces/${workspace}/object${part}?${new URLSearchParams(query)}`;
}

function objectAt(workspace: string, address: string, more: Query = {}) {
  return service.client.get<Reply<"getObject">>(pathOf(workspace, "", { address, ...more }));
}

async function allOf<Each>(workspace: string, part: string, query: Query): Promise<Each[]> {
  const all: Each[] = [];
  for (let after: Query = {}; ; ) {
    const page = await service.client.get<{ items: Each[]; next: string | null }>(
      pathOf(workspace, part, { ...query, ...after }),
    );
    all.push(...page.items);
    if (page.next === null) return all;
    after = { after: page.next };
  }
}

/** Read whole and one entry at a time, which must agree. */
async function historyOf(workspace: string, address: string, more: Query = {}): Promise<Entry[]> {
  const whole = await allOf<Entry>(workspace, "/history", { address, ...more });
  expect(await allOf(workspace, "/history", { address, ...more, limit: "1" })).toEqual(whole);
  return whole;
}

async function storyOf(workspace: string, address: string, more: Query = {}): Promise<string[]> {
  return (await historyOf(workspace, address, more)).map(({ stateVersion, action, movedFrom }) =>
    [stateVersion.version, action, movedFrom ?? []].flat().join(" "),
  );
}

async function relationsOf(workspace: string, part: string, address: string, more: Query = {}): Promise<string[]> {
  const found = await allOf<Item<"listObjectDependents">>(workspace, part, { address, limit: "2", ...more });
  return found.map(({ address, indirect }) => (indirect ? `(${address})` : address));
}

function data(name: string, body = ""): string {
  return `resource "terraform_data" "${name}" {\n${body}\n}\n`;
}

function thing(name: string, body: string): string {
  return `resource "lab_thing" "${name}" {\n${body}\n}\n`;
}

async function applyEach(workspace: string, ...sources: string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const source of sources) {
    const planned = await service.client.run(workspace, { "main.tf": source });
    expect(await service.client.apply(planned.id)).toMatchObject({ status: "applied" });
    ids.push(planned.id);
  }
  return ids;
}

/** Imports one version for each list of `terraform_data` instances, as a stock CLI writes them. */
async function imported(...versions: Record<string, unknown>[][]): Promise<string> {
  const workspace = await service.client.createWorkspace();
  for (const [serial, instances] of versions.entries()) {
    const resources = [...new Set(instances.map(({ name }) => name))].map((name) => ({
      mode: "managed",
      type: "terraform_data",
      name,
      provider: 'provider["terraform.io/builtin/terraform"]',
      instances: instances
        .filter((instance) => instance.name === name)
        .map(({ name: _, id, input = null, ...more }) => ({ schema_version: 0, attributes: { id, input }, ...more })),
    }));
    const file = { version: 4, terraform_version: "1.11.5", lineage: "one", serial, outputs: {}, resources };
    await service.client.expectOk("PUT", `/v1/workspaces/${workspace}/state`, JSON.stringify(file));
  }
  return workspace;
}

describe("an object's life", () => {
  let workspace: string;
  let runs: string[];
  beforeAll(async () => {
    workspace = await service.client.createWorkspace();
    const input = (size: number): string => `input = { size = ${size}, big = 12345678901234567890 }`;
    const moved = "moved {\nfrom = terraform_data.old\nto = terraform_data.new\n}\n";
    runs = await applyEach(
      workspace,
      data("old", input(1)) + data("gone", 'input = "last"'),
      data("old", input(2)) + data("other"),
      data("old", input(2)) + data("other") + data("another"),
      data("new", input(3)) + data("other") + moved,
    );
    await service.client.expectOk("POST", `/v1/workspaces/${workspace}/state/taint`, { address: "terraform_data.new" });
    runs.push(...(await applyEach(workspace, data("new", input(3)) + data("other"))));
    const move = { from: "terraform_data.new", to: 'module.m["a/../b"].terraform_data.new' };
    await service.client.expectOk("POST", `/v1/workspaces/${workspace}/state/move`, move);
  });

  test("its history names the run and the attributes of each change, across moves", async () => {
    const history = await historyOf(workspace, 'module.m["a/../b"].terraform_data.new');
    const sizes = ["input.size", "output.size"];
    expect(history).toMatchObject([
      { action: "moved", stateVersion: { version: 7, cause: "move" }, movedFrom: "terraform_data.new", attributes: [] },
      { action: "replaced", stateVersion: { version: 6, runId: runs[4] }, attributes: ["id"], tainted: false },
      { action: "changed", stateVersion: { version: 5, cause: "taint" }, metadata: ["status"], tainted: true },
      { action: "moved", stateVersion: { runId: runs[3] }, movedFrom: "terraform_data.old", attributes: sizes },
      { action: "changed", stateVersion: { version: 2, runId: runs[1] }, attributes: sizes },
      { action: "added", stateVersion: { version: 1, runId: runs[0] }, address: "terraform_data.old" },
    ]);
    expect(history[4]?.lines.slice(0, 2)).toEqual([
      { kind: "remove", text: "input.size = 1" },
      { kind: "add", text: "input.size = 2" },
    ]);
  });

  test("an address that it has left says where it went, with every digit", async () => {
    const path = pathOf(workspace, "", { address: "terraform_data.old" });
    const { body, text } = await service.client.expectOk("GET", path);
    expect(body).toMatchObject({ version: 3, removedIn: 4, movedTo: { address: "terraform_data.new", deposed: null } });
    expect(text).toContain('"big":12345678901234567890,"size":2');
    expect(await storyOf(workspace, "terraform_data.old")).toEqual([
      "4 moved terraform_data.old",
      "2 changed",
      "1 added",
    ]);
  });

  test("a deleted object is shown as it last was", async () => {
    const object = await objectAt(workspace, "terraform_data.gone");
    expect(object).toMatchObject({ version: 1, removedIn: 2, movedTo: null, values: { input: "last" } });
    expect(await storyOf(workspace, "terraform_data.gone")).toEqual(["2 removed", "1 added"]);
  });

  test.each([
    { query: { address: "terraform_data.never" }, status: 404, code: "state_not_found", naming: "never held" },
    { query: { address: "terraform_data.other", deposed: "00000000" }, status: 404, code: "state_not_found" },
    { query: { address: "module.m" }, status: 400, code: "invalid_address", naming: "whole module" },
    { query: { address: "#outputs" }, status: 400, code: "invalid_address" },
    { query: { address: "component.a.t.b" }, status: 400, code: "invalid_address", naming: "deployment" },
    { query: { address: "terraform_data.other", after: "x" }, status: 400, code: "invalid_request", naming: "after" },
  ])("$query is refused", async ({ query, status, code, naming }) => {
    expectProblem(await service.client.request("GET", pathOf(workspace, "/history", query)), status, code, naming);
  });
});

test.each([
  {
    name: "instances that shift along their keys",
    versions: [
      [0, 1].map((key) => ({ name: "a", index_key: key, id: `i${key}` })),
      [0, 1, 2].map((key) => ({ name: "a", index_key: key, id: `i${key - 1}` })),
    ],
    want: { "a[0]": ["2 added"], "a[1]": ["2 moved terraform_data.a[0]", "1 added"] },
  },
  {
    name: "objects that share an id, by their attributes",
    versions: [
      ["a", "b"].map((name, input) => ({ name, id: "none", input })),
      ["d", "c"].map((name, input) => ({ name, id: "none", input })),
    ],
    want: { d: ["2 moved terraform_data.a", "1 added"], c: ["2 moved terraform_data.b", "1 added"] },
  },
  {
    name: "an object without an id, by its attributes",
    versions: [[{ name: "a", input: 1 }], [{ name: "b", input: 1 }], [{ name: "c", input: 2 }]],
    want: { b: ["3 removed", "2 moved terraform_data.a", "1 added"], c: ["3 added"] },
  },
  {
    name: "neither of two objects that cannot be told apart",
    versions: [["a", "b"].map((name) => ({ name, id: "none" })), ["c", "d"].map((name) => ({ name, id: "none" }))],
    want: { c: ["2 added"], a: ["2 removed", "1 added"] },
  },
  {
    name: "an address that is used again",
    versions: [[{ name: "a", id: "1" }], [{ name: "b", id: "2" }], [{ name: "a", id: "3" }]],
    want: { a: ["3 added", "2 removed", "1 added"] },
  },
])("the history follows $name", async ({ versions, want }) => {
  const workspace = await imported(...versions);
  for (const [name, story] of Object.entries(want)) {
    expect(await storyOf(workspace, `terraform_data.${name}`), name).toEqual(story);
  }
});

test("an object that is deleted and made again with the same id has neither moved nor merely changed", async () => {
  const header = new Lab().header() + data("kept");
  const workspace = await service.client.createWorkspace();
  await applyEach(workspace, header + thing("a", 'name = "same"'));
  const { id } = await objectAt(workspace, "lab_thing.a");
  await service.client.expectOk("POST", `/v1/workspaces/${workspace}/state/taint`, { address: "lab_thing.a" });
  await applyEach(workspace, header + thing("a", 'name = "same"'), header + thing("b", 'name = "same"'));
  expect(await objectAt(workspace, "lab_thing.b")).toMatchObject({ id });
  expect(await storyOf(workspace, "lab_thing.b")).toEqual(["4 added"]);
  expect(await storyOf(workspace, "lab_thing.a")).toEqual(["4 removed", "3 replaced", "2 changed", "1 added"]);
});

test("a deposed object has its own attributes, and the history from before it was replaced", async () => {
  const header = new Lab().header();
  const body = 'fault = "delete_error"\nlifecycle { create_before_destroy = true }';
  const workspace = await service.client.createWorkspace();
  await applyEach(workspace, header + thing("a", `name = "first"\n${body}`));
  const files = { "main.tf": header + thing("a", `name = "second"\n${body}`) };
  expect(await service.client.run(workspace, files, { autoApply: true })).toMatchObject({ status: "failed" });

  const { deposedKeys, values } = await objectAt(workspace, "lab_thing.a");
  expect([deposedKeys.length, values]).toMatchObject([1, { name: "second" }]);
  const deposed = { deposed: deposedKeys[0] ?? "" };
  expect(await objectAt(workspace, "lab_thing.a", deposed)).toMatchObject({ ...deposed, values: { name: "first" } });
  expect(await storyOf(workspace, "lab_thing.a", deposed)).toEqual(["2 deposed", "1 added"]);
  expect(await storyOf(workspace, "lab_thing.a")).toEqual(["2 replaced", "1 added"]);
});

test("what an apply is still writing is not shown", async () => {
  const chain = new GatedChain();
  const { workspace, id } = await chain.start(service.client);
  const path = pathOf(workspace, "/history", { address: "lab_thing.first" });
  expectProblem(await service.client.request("GET", path), 404, "state_not_found");
  chain.open();
  await service.client.settled(id);
  expect(await storyOf(workspace, "lab_thing.first")).toEqual(["1 added"]);
});

test("relations name every instance, the nearest first, and keep a module's instances apart", async () => {
  const workspace = await service.client.createWorkspace();
  await applied(service.client, workspace, {
    "main.tf": `${data("net")}${data("db", "count = 2\ninput = terraform_data.net.id")}${data("alone")}
      module "m" {
        source   = "./m"
        for_each = toset(["x", "y"])
        db       = terraform_data.db[0].id
      }`,
    "m/main.tf": `variable "db" {}\n${data("app", "input = var.db")}${data("dns", "input = terraform_data.app.id")}`,
  });
  const [db0, db1] = ["terraform_data.db[0]", "terraform_data.db[1]"];
  const inModule = (key: string, name: string): string => `module.m["${key}"].terraform_data.${name}`;
  expect(await relationsOf(workspace, "/dependencies", inModule("x", "dns"))).toEqual([
    inModule("x", "app"),
    `(${db0})`,
    `(${db1})`,
    "(terraform_data.net)",
  ]);
  expect(await relationsOf(workspace, "/dependents", db1)).toEqual([
    inModule("x", "app"),
    inModule("y", "app"),
    `(${inModule("x", "dns")})`,
    `(${inModule("y", "dns")})`,
  ]);
  expect(await relationsOf(workspace, "/dependents", "terraform_data.alone")).toEqual([]);
  const keyless = await service.client.request("GET", pathOf(workspace, "", { address: "terraform_data.db" }));
  expectProblem(keyless, 404, "state_not_found", `It has ${db0}.`);
});

test("each deployment of a stack has its own objects, related across components", async () => {
  const component = (name: string, input: string): string =>
    `component "${name}" {\nsource = "./part"\ninputs = { text = ${input} }\nproviders = { terraform = provider.terraform.main }\n}\n`;
  const files = {
    "main.tfcomponent.hcl": `required_providers {\nterraform = { source = "terraform.io/builtin/terraform" }\n}
      provider "terraform" "main" {}\nvariable "zone" { type = string }
      ${component("net", "var.zone")}${component("app", "component.net.id")}`,
    "main.tfdeploy.hcl": ["east", "west"]
      .map((zone) => `deployment "${zone}" {\ninputs = { zone = "${zone}" }\n}\n`)
      .join(""),
    "part/main.tf": `variable "text" { type = string }\n${data("a", "input = var.text")}${data("b", "input = terraform_data.a.id")}
      output "id" { value = terraform_data.b.id }`,
  };
  const workspace = await service.client.createWorkspace();
  for (const deployment of ["east", "west"]) await applied(service.client, workspace, files, { deployment });
  const at = (name: string, resource: string): string => `component.${name}.terraform_data.${resource}`;
  const west = { deployment: "west" };
  expect(await objectAt(workspace, at("net", "a"), west)).toMatchObject({ ...west, values: { input: "west" } });
  expect(await storyOf(workspace, at("net", "a"), west)).toEqual(["1 added"]);
  expect(await relationsOf(workspace, "/dependents", at("net", "b"), west)).toEqual([
    at("app", "a"),
    `(${at("app", "b")})`,
  ]);
  expect(await relationsOf(workspace, "/dependencies", at("app", "a"), west)).toEqual([
    at("net", "b"),
    `(${at("net", "a")})`,
  ]);
});

test("without secrets no sensitive value is shown, old or new, nor one that became sensitive later", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const header = new Lab().header();
  const version = (secret: string, value: string): string =>
    header +
    thing(
      "a",
      `name = "hunter-name"\nsecret = "${secret}"\nvalue = ${value}
      anything = [{ open = "plain\\ntext", shut = sensitive("${secret}") }]`,
    ) +
    data("user", "depends_on = [lab_thing.a]");
  await applyEach(
    workspace,
    version("hunter-old\\nkey", '"hunter-late"'),
    version("hunter-new\\nkey", '"hunter-late"'),
    version("hunter-new\\nkey", 'sensitive("hunter-late")'),
  );
  // The id is made from the name, which only now turns out to be a secret.
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/late`, { value: "hunter-name", sensitive: true });
  const tokenFor = async (workspaces: string[]): Promise<Client> => {
    const request = { name: `reader-${workspaces}`, actions: ["read"], workspaces };
    return new Client(client.url, (await client.expectOk<{ token: string }>("POST", "/v1/tokens", request)).body.token);
  };
  const [reader, stranger] = [await tokenFor([workspace]), await tokenFor(["elsewhere"])];

  for (const part of ["", "/history", "/dependencies", "/dependents"]) {
    for (const address of ["lab_thing.a", "terraform_data.user"]) {
      expect((await reader.expectOk("GET", pathOf(workspace, part, { address }))).text).not.toContain("hunter");
    }
    const path = pathOf(workspace, part, { address: "lab_thing.a" });
    const asSnapshot = await stranger.request("GET", `/v1/workspaces/${workspace}/snapshot`);
    expect(asSnapshot.status).toBeGreaterThan(400);
    expect((await stranger.request("GET", path)).status).toBe(asSnapshot.status);
    expect((await reader.request("GET", `${path}&reveal=true`)).status).toBe(403);
  }
  expect(await objectAt(workspace, "lab_thing.a")).toMatchObject({
    values: { secret: null, anything: [{ open: "plain\ntext", shut: null }] },
    sensitiveValues: { secret: true, anything: [{ shut: true }] },
  });
  expect((await historyOf(workspace, "lab_thing.a"))[1]?.attributes).toEqual(["anything[0].shut", "secret"]);
  const revealed = await historyOf(workspace, "lab_thing.a", { reveal: "true" });
  expect(revealed[1]?.lines[0]?.texts).toEqual({ before: "hunter-old\nkey", after: "hunter-new\nkey" });
});

test("a long history, many dependents and large revisions come in pages", async () => {
  const versions = Array.from({ length: 70 }, (_, input) => [{ name: "a", id: "1", input }]);
  const users = Array.from({ length: 2500 }, (_, key) => ({
    name: "user",
    index_key: key,
    id: `u${key}`,
    dependencies: ["terraform_data.a"],
  }));
  const large = ["x", "y", "z"].map((letter) => [{ name: "a", id: "1", input: letter.repeat(1_200_000) }, ...users]);
  const workspace = await imported(...versions, ...large);
  const query = { address: "terraform_data.a", diff: "false" };
  const history = await allOf<Entry>(workspace, "/history", query);
  expect(history.map(({ stateVersion }) => stateVersion.version)).toEqual(
    Array.from({ length: 73 }, (_, at) => 73 - at),
  );
  expect(await service.client.get(pathOf(workspace, "/history", query))).toMatchObject({ items: { length: 2 } });
  const dependents = await service.client.get(
    pathOf(workspace, "/dependents", { address: query.address, after: "2499" }),
  );
  expect(dependents).toMatchObject({ total: 2500, next: null, items: [{ address: "terraform_data.user[2499]" }] });
});

import { describe, expect, test } from "vitest";
import { isOneTypoFrom } from "../../src/service/runs/gates/near-name.js";
import { unrecordedSteps } from "../conformance/case-file.js";
import { archive, Client, type Run } from "../support/client.js";
import type { Files } from "../support/temporary.js";
import { addresses, applied, holding, stateFile, useService } from "./harness.js";

const service = useService({ mode: "embedded" });

const data = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const call = (name: string, source: string, body = ""): string =>
  `module "${name}" {\nsource = "./${source}"\n${body}\n}\n`;
const moved = (from: string, to: string): string => `moved {\nfrom = ${from}\nto = ${to}\n}\n`;
const main = (...blocks: string[]): Files => ({ "main.tf": blocks.join("") });

function holds({ gates }: Run): Record<string, string> {
  return Object.fromEntries(gates.flatMap(({ name, status, message }) => (status === "held" ? [[name, message]] : [])));
}

/** Applies `before`, and then tries to apply `after` automatically. */
async function change(before: Files, after: Files, options = {}): Promise<Run> {
  const workspace = await service.client.createWorkspace();
  await applied(service.client, workspace, before);
  return service.client.run(workspace, after, { autoApply: true, ...options });
}

function expectOutcome(run: Run, gate: string, naming: string | undefined): void {
  expect(holds(run)).toEqual(naming === undefined ? {} : { [gate]: expect.stringContaining(naming) });
  expect(run.status, JSON.stringify(run.diagnostics)).toBe(naming === undefined ? "applied" : "planned");
}

test("a held plan stays as it is, changes nothing by itself, and is applied by an approval", async () => {
  const { client } = service;
  const run = await change(main(data("db", "lifecycle { prevent_destroy = true }")), main(""));
  expect(run).toMatchObject({ status: "planned", settled: true, approvedBy: null, summary: { destroy: 1 } });
  expect(await addresses(client, run.workspace)).toEqual(["terraform_data.db"]);
  expect(await client.get(`/v1/runs/${run.id}/waiting`)).toMatchObject({ reason: "approval" });

  const speculative = await client.run(run.workspace, main(""), { speculative: true });
  expect(holds(speculative)).toEqual(holds(run));

  expect(await client.apply(run.id)).toMatchObject({ status: "applied", approvedBy: "admin", gates: run.gates });
  expect(await addresses(client, run.workspace)).toEqual([]);
});

test("a run lists every gate's verdict once it has a plan", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  expect((await client.run(workspace, holding("a"), { operation: "validate" })).gates).toEqual([]);
  const { gates } = await applied(client, workspace, holding("a"));
  for (const name of [
    "doubts",
    "other-root",
    "nothing-survives",
    "near-name",
    "blocked-move",
    "still-in-use",
    "restored",
    "other-dialect",
  ]) {
    expect(gates).toContainEqual({ name, status: "passed", message: "" });
  }
});

describe("nothing-survives", () => {
  const inModule = (body: string): Files => ({ ...main(call("m", "m", body)), "m/main.tf": data("a") });
  const reader = 'data "terraform_remote_state" "x" {\nbackend = "local"\nconfig = { path = "x.json" }\n}\n';
  const withReader = (...blocks: string[]): Files => ({ ...main(reader, ...blocks), "x.json": stateFile({}) });
  const imported = 'import {\nto = terraform_data.b\nid = "b"\n}\n';

  test.each([
    { name: "an empty file", before: main(data("a"), data("b")), after: main(""), naming: "2 objects" },
    { name: "another repository", before: main(data("a")), after: main(data("b")), naming: "1 object," },
    { name: "a module that is gone", before: inModule(""), after: main(data("a")), naming: "1 object," },
    { name: "only a data source in common", before: withReader(data("a")), after: withReader(), naming: "1 object," },
    { name: "only an import", before: main(data("a")), after: main(data("b"), imported), naming: "1 object," },
    {
      name: "a target that only creates",
      before: main(data("a")),
      after: main(data("b")),
      options: { targets: ["terraform_data.b"] },
      naming: "1 object,",
    },
    { name: "one block that is left", before: main(data("a"), data("b")), after: main(data("b")) },
    { name: "a count of 0", before: main(data("a", "count = 2")), after: main(data("a", "count = 0")) },
    { name: "a module's count of 0", before: inModule("count = 1"), after: inModule("count = 0") },
    {
      name: "a block that has moved",
      before: main(data("a")),
      after: main(data("b"), moved("terraform_data.a", "terraform_data.b")),
    },
    { name: "a destroy", before: main(data("a")), after: main(""), options: { mode: "destroy" } },
    { name: "a state without objects", before: main('output "a" { value = 1 }'), after: main(data("a")) },
  ])("$name", async ({ before, after, options, naming }) => {
    expectOutcome(await change(before, after, options), "nothing-survives", naming);
  });
});

/** Applies the first step of a case, and then tries to apply its second automatically. */
async function changeAsIn(name: string): Promise<Run> {
  const [before, after] = unrecordedSteps(name);
  const workspace = await service.client.createWorkspace();
  await applied(service.client, workspace, before?.files ?? {}, { variables: before?.options.variables });
  const { variables, targets } = after?.options ?? {};
  return service.client.run(workspace, after?.files ?? {}, { autoApply: true, variables, targets });
}

describe("blocked-move", () => {
  test("holds the delete of what a module's move has left behind", async () => {
    expectOutcome(
      await changeAsIn("blocked-module-move"),
      "blocked-move",
      "module.old.terraform_data.db (to module.new)",
    );
  });

  test("holds the delete of a resource whose destination is taken", async () => {
    const after = main(data("b"), moved("terraform_data.a", "terraform_data.b"));
    expectOutcome(await change(main(data("a"), data("b")), after), "blocked-move", "terraform_data.a (to");
  });

  test.each([
    { name: "is misspelt", to: "terraform_data.bb", block: data("b") },
    { name: "lacks its key", to: "terraform_data.b", block: data("b", 'for_each = toset(["x"])') },
  ])("holds the delete of a resource whose destination $name", async ({ to, block }) => {
    const after = main(data("kept"), block, moved("terraform_data.a", to));
    expectOutcome(await change(main(data("kept"), data("a")), after), "blocked-move", `terraform_data.a (to ${to})`);
  });

  test("passes the same delete without a moved block", async () => {
    expectOutcome(await change(main(data("a"), data("b")), main(data("b"))), "blocked-move", undefined);
  });
});

describe("still-in-use", () => {
  const keyed = (key: string): Files =>
    main(
      data("disk", `for_each = toset(["${key}"])`),
      data("host", `for_each = toset(["${key}"])\ninput = terraform_data.disk[each.key].id`),
    );
  const pair = (version: number): string =>
    data("disk", `triggers_replace = ${version}`) + data("host", "input = terraform_data.disk.id");
  const pairs = (count: number): Files => ({ ...main(call("m", "m", `count = ${count}`)), "m/main.tf": pair(1) });
  const [disk, host] = ["terraform_data.disk", "terraform_data.host"];

  test("a target on a new key deletes the old key of its dependency", async () => {
    const run = await changeAsIn("target-deletes-object-in-use");
    expectOutcome(run, "still-in-use", `${disk}["a"] (needed by ${host}["a"])`);
  });

  test.each([
    { name: "a targeted replacement", after: main(pair(2)), options: { targets: [disk] }, naming: host },
    {
      name: "a replacement with the dependent excluded",
      after: main(pair(2)),
      options: { excludes: [host] },
      naming: host,
    },
    {
      name: "a delete inside one module instance",
      before: pairs(2),
      after: { ...pairs(2), "m/main.tf": pair(2) },
      options: { targets: [`module.m[1].${disk}`] },
      naming: `needed by module.m[1].${host}`,
    },
    { name: "both are targets", after: main(pair(2)), options: { targets: [disk, host] } },
    { name: "no targets", before: keyed("a"), after: keyed("b"), options: {} },
    { name: "a destroy takes the dependents too", after: main(pair(1)), options: { mode: "destroy", targets: [disk] } },
    { name: "a whole module instance goes", before: pairs(2), after: pairs(1), options: { targets: ["module.m[1]"] } },
  ])("$name", async ({ before = main(pair(1)), after, options, naming }) => {
    expectOutcome(await change(before, after, options), "still-in-use", naming);
  });
});

describe("near-name", () => {
  async function createByRun(name: string, client = service.client): Promise<Run> {
    const form = new FormData();
    form.set("options", JSON.stringify({ autoApply: true }));
    form.set("bundle", new Blob([await archive(holding("a"))]));
    return (await client.expectOk<Run>("POST", `/v1/workspaces/${name}/runs?wait=120`, form)).body;
  }

  test("holds every plan of a misspelt workspace until it has a state", async () => {
    expectOutcome(await createByRun("prod"), "near-name", undefined);
    expectOutcome(await createByRun("prdo"), "near-name", '"prod"');
    const again = await createByRun("prdo");
    expectOutcome(again, "near-name", '"prod"');
    await service.client.apply(again.id);
    await applied(service.client, "prdo", holding("b"));
  });

  test("passes a workspace that was created by name", async () => {
    for (const name of ["stage", "stagee"]) await service.client.expectOk("PUT", `/v1/workspaces/${name}`, {});
    expectOutcome(await createByRun("stagee"), "near-name", undefined);
  });

  test("does not tell of a workspace that the token does not reach", async () => {
    await service.client.expectOk("PUT", "/v1/workspaces/red-web", {});
    const scopes = { name: "rad", actions: ["read", "plan", "apply", "admin"], workspaces: ["rad-*"] };
    const { body } = await service.client.expectOk<{ token: string }>("POST", "/v1/tokens", scopes);
    expectOutcome(await createByRun("rad-web", new Client(service.client.url, body.token)), "near-name", undefined);
  });

  test.each([
    ["prdo", "prod", true],
    ["rpod", "prod", true],
    ["prd", "prod", true],
    ["prodd", "prod", true],
    ["pr0d", "prod", true],
    ["PROD", "prod", true],
    ["prod_eu", "prod-eu", true],
    ["prdo-1", "prod-1", true],
    ["app-2", "app-1", false],
    ["app2", "app", false],
    ["app-2", "app", false],
    ["pr-132", "pr-123", false],
    ["dorp", "prod", false],
    ["prod-us", "prod-eu", false],
  ])("%s beside %s: %s", (name, other, isTypo) => {
    expect([isOneTypoFrom(name, other), isOneTypoFrom(other, name)]).toEqual([isTypo, isTypo]);
  });
});

import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { encodePlan } from "../../../src/engine/plan/codec.js";
import { stringValue } from "../../../src/language/values/value.js";
import { present } from "../../providers/support.js";
import { waitFor } from "../../support/process.js";
import { LAB_REQUIREMENT } from "../../support/provider/lab.js";
import { writeFiles } from "../../support/temporary.js";
import { labProject, thing } from "./lab-project.js";

const lease = (more = ""): string => `ephemeral "lab_lease" "l" {\nname = "l"\n${more}\n}\n`;
const TOKEN = "token-of-l";

test("private data passes from each call to the next", async () => {
  const { lab, project } = await labProject();
  await project.apply(lab.header() + thing("a"));
  await project.apply(lab.header() + thing("a", 'value = "v"'));
  await project.apply(lab.header());
  expect(lab.calls("create", "read", "update", "delete").map((call) => `${call.call} ${call.private}`)).toEqual([
    "create planned",
    "read applied",
    "update planned",
    "read applied",
    "delete planned",
  ]);
});

describe("a write-only attribute", () => {
  test("reaches the provider from an ephemeral value, and nothing that is kept", async () => {
    const { lab, project } = await labProject();
    const source = lab.header() + lease() + thing("a", "password = ephemeral.lab_lease.l.token");
    const { plan, events } = await project.apply(source);
    expect(lab.calls("create")).toMatchObject([{ config: { password: TOKEN } }]);
    const kept = [Buffer.from(encodePlan(present(plan))).toString(), events, [...project.state.objects.values()]];
    expect(JSON.stringify(kept)).not.toContain(TOKEN);
    expect((await project.apply(source)).actions).toEqual({});
  });

  test("may be in a block", async () => {
    const { lab, project } = await labProject();
    const source = `resource "lab_nested" "n" {\nname = "n"\nrule {\nname = "r"\npassword = ephemeral.lab_lease.l.token\n}\n}`;
    await project.apply(lab.header() + lease() + source);
    expect(lab.calls("create")).toMatchObject([{ config: { rule: [{ password: TOKEN }] } }]);
    expect(project.attributes("lab_nested.n")).toMatchObject({ rule: [{ password: null }] });
  });

  test("is the only place for an ephemeral value", async () => {
    const { lab, project } = await labProject();
    const outcome = await project.run(lab.header() + lease() + thing("a", "value = ephemeral.lab_lease.l.token"));
    expect([outcome.failed, outcome.messages]).toEqual(["plan", expect.stringMatching(/ephemeral/i)]);
  });
});

test("nested blocks and attributes keep what was computed for them", async () => {
  const { lab, project } = await labProject();
  const source = (field: string): string => `${lab.header()}${thing("a", `name = "${field}"`)}
    resource "lab_nested" "n" {
      name      = "n"
      endpoint  = { name = "e" }
      port_list = [{ name = "a", key = "k" }]
      port_set  = [{ name = "a" }, { name = lab_thing.a.id }]
      port_map  = { a = { name = "a", number = 1 } }
      zone "z" {}
      settings { name = "s" }
      rule {
        name = "r"
        match { field = "x" }
        dynamic "match" {
          for_each = ["${field}"]
          content { field = match.value }
        }
      }
    }`;
  await project.apply(source("y"));
  expect((await project.apply(source("y"))).actions).toEqual({});
  expect((await project.apply(source("z"))).actions).toEqual({
    "lab_nested.n": "update",
    "lab_thing.a": "delete-then-create",
  });
  expect(lab.calls("plan").findLast(({ name }) => name === "n")?.proposed).toMatchObject({
    rule: [
      {
        id: "n-id",
        match: [
          { field: "x", weight: 7 },
          { field: "z", weight: null },
        ],
      },
    ],
    zone: { z: { id: "n-id" } },
  });
});

test("blocks over a collection that is unknown in the plan are applied", async () => {
  const { lab, project } = await labProject();
  await project.apply(`${lab.header()}${thing("a")}
    resource "lab_nested" "n" {
      name = "n"
      dynamic "rule" {
        for_each = split("-", lab_thing.a.id)
        content { name = rule.value }
      }
    }`);
  expect(project.attributes("lab_nested.n")).toMatchObject({ rule: [{ name: "a" }, { name: "id" }] });
});

test("an ephemeral resource is renewed while it is in use, and closed after the provider that reads it", async () => {
  const { lab, project } = await labProject();
  const user = `provider "lab" {\nalias = "user"\ndirectory = "${lab.directory}"\ntoken = ephemeral.lab_lease.l.token\n}\n`;
  const running = project.apply(
    lab.header() + lease("renew_ms = 20") + user + thing("a", "provider = lab.user", 'wait_for = "go"'),
  );
  const kinds = (): string =>
    lab
      .calls("open", "renew", "create", "close")
      .map(({ call }) => call)
      .join(" ");
  await waitFor("it is renewed during the create", () => /create( renew){2}/.test(kinds()));
  writeFiles(lab.directory, { go: "" });
  await running;
  expect(kinds().replaceAll(" renew", "")).toBe("open close open create close");
  const { pid, private: renewals } = present(lab.calls("close").at(-1));
  expect(Number(renewals)).toBe(lab.calls("renew").filter((call) => call.pid === pid).length);
});

test("an ephemeral resource is closed when the run fails", async () => {
  const { lab, project } = await labProject();
  await project.run(lab.header() + lease() + thing("a", "password = ephemeral.lab_lease.l.token", 'fault = "error"'));
  expect(lab.calls("open", "close").map(({ call }) => call)).toEqual(["open", "close", "open", "close"]);
});

describe("an import", () => {
  test.each([
    { how: 'id = "a"', call: "import" },
    { how: 'identity = { name = "a" }', call: "import by identity" },
  ])("with $how reads the object and stores its identity", async ({ how, call }) => {
    const { lab, project } = await labProject();
    const source = lab.header() + thing("a", 'value = "v"');
    await project.apply(source);
    const { project: other } = await labProject();
    const { actions } = await other.apply(`${source}import {\nto = lab_thing.a\n${how}\n}`);
    expect([actions, lab.calls(call).length, lab.calls("read")]).toMatchObject([{}, 1, [{ private: "imported" }]]);
    expect(other.object("lab_thing.a").identity).toEqual({ version: 1, json: '{"name":"a"}' });
  });

  test.each([
    { name: "an object that does not exist", how: 'id = "none"' },
    { name: "an identity without a required attribute", how: "identity = {}" },
  ])("of $name fails", async ({ how }) => {
    const { lab, project } = await labProject();
    const outcome = await project.run(`${lab.header()}${thing("a")}import {\nto = lab_thing.a\n${how}\n}`);
    expect([outcome.failed, project.objects()]).toEqual(["plan", []]);
  });
});

describe("a stored object", () => {
  test.each([
    { name: "of an older schema is upgraded", version: 0, json: '{"id":"a-id","title":"a","size":7}' },
    { name: "loses what the schema has dropped", version: 1, json: '{"id":"a-id","name":"a","size":7,"old":1}' },
  ])("$name", async ({ version, json }) => {
    const { lab, project } = await labProject();
    await project.apply(lab.header() + thing("a"));
    const current = project.object("lab_thing.a");
    project.rewrite("lab_thing.a", { attributes: { version, json }, identity: { version: 0, json: '{"title":"a"}' } });
    expect((await project.apply(lab.header() + thing("a"), { refresh: false })).actions).toEqual({});
    expect(project.object("lab_thing.a")).toEqual(current);
  });

  test("of a newer schema is refused", async () => {
    const { lab, project } = await labProject();
    await project.apply(lab.header() + thing("a"));
    project.rewrite("lab_thing.a", { attributes: { version: 2, json: "{}" } });
    expect((await project.run(lab.header() + thing("a"))).messages).toContain("newer provider");
  });

  test("that has vanished is created again", async () => {
    const { lab, project } = await labProject();
    await project.apply(lab.header() + thing("a"));
    rmSync(join(lab.directory, "a.object"));
    const { actions, plan } = await project.apply(lab.header() + thing("a"));
    expect([actions, plan?.drift.map(({ action }) => action)]).toEqual([{ "lab_thing.a": "create" }, ["delete"]]);
  });

  test("is moved to another type by its provider", async () => {
    const { lab, project } = await labProject();
    await project.apply(`${lab.header()}resource "lab_nested" "a" { name = "a" }`);
    const { actions } = await project.apply(
      `${lab.header()}${thing("a")}moved {\nfrom = lab_nested.a\nto = lab_thing.a\n}`,
    );
    expect([actions, project.objects(), lab.calls("move").length]).toEqual([{}, ["lab_thing.a"], 1]);
  });
});

describe("a provider's function", () => {
  test("takes any number of arguments of any type", async () => {
    const { project } = await labProject();
    await project.apply(`${LAB_REQUIREMENT}output "o" { value = provider::lab::last(null, toset([0.1])) }`);
    expect(project.state.outputs).toMatchObject([{ valueJson: "[0.1]", typeJson: '["set","number"]' }]);
  });

  test("must give the same result at the apply", async () => {
    const { lab, project } = await labProject();
    const outcome = await project.run(lab.header() + thing("a", 'value = try(provider::lab::changing(), "")'));
    expect([outcome.failed, lab.objects()]).toEqual(["apply", []]);
    expect(outcome.messages).toContain('"changing"');
  });
});

test("provider_meta goes with reads, plans and applies", async () => {
  const { lab, project } = await labProject();
  const meta = 'terraform {\nprovider_meta "lab" { module = "m" }\n}\n';
  const source = `${lab.header()}${meta}${thing("a")}data "lab_thing" "d" { name = lab_thing.a.name }`;
  await project.apply(source);
  await project.apply(source, { mode: "destroy" });
  const calls = lab.calls("plan", "create", "read", "read data", "delete");
  expect(new Set(calls.map(({ call, meta }) => `${call} ${JSON.stringify(meta)}`))).toEqual(
    new Set(["plan", "create", "read", "read data", "delete"].map((call) => `${call} {"module":"m"}`)),
  );
});

describe("a required provider argument", () => {
  test.each([
    { name: "without a provider block", block: "" },
    { name: "with an empty one", block: 'provider "lab" {}\n' },
  ])("comes from the run, $name", async ({ block }) => {
    const { lab, project } = await labProject();
    const source = LAB_REQUIREMENT + block + thing("a");
    expect((await project.run(source)).messages).toMatch(/directory.*providerInputs/s);
    await project.apply(source, {
      providerInputs: new Map([["lab", new Map([["directory", stringValue(lab.directory)]])]]),
    });
    expect(lab.objects()).toEqual(["a"]);
  });

  test("in the configuration wins over the run's", async () => {
    const { lab, project } = await labProject();
    const providerInputs = new Map([["lab", new Map([["directory", stringValue(join(lab.directory, "none"))]])]]);
    await project.apply(lab.header() + thing("a"), { providerInputs });
    expect(lab.objects()).toEqual(["a"]);
  });
});

import { expect, test } from "vitest";
import { BUILTIN, echo, inTurn, removed, stack, TestDeployment, typed } from "./support.js";

const many = echo("a", "for_each = { p = 1, q = 2 }");
const nested = {
  "child/main.tfcomponent.hcl": `${BUILTIN}${typed("variable", "v", "string")}${echo("top", "inputs = { text = var.v }", "../echo")}
stack "deep" {\nsource = "./deep"\ndepends_on = [component.top]\n}`,
  "child/deep/main.tfcomponent.hcl": BUILTIN + echo("low", "", "../../echo"),
};
const call = (more = ""): string => `stack "s" {\nsource = "./child"\ninputs = { v = "v" }\n${more}\n}\n`;
const removedStack = (from: string, more = ""): string =>
  `removed {\nfrom = ${from}\nsource = "./child"\ninputs = { v = "v" }\n${more}\n}\n`;

async function after(main: string): Promise<TestDeployment> {
  const deployment = new TestDeployment();
  await deployment.succeed(stack(main, nested));
  return deployment;
}

test.each([
  { name: "a deleted block", before: echo("a"), now: "", left: ["component.a"] },
  {
    name: "a deleted block, in a destroy",
    before: echo("a"),
    now: "",
    mode: "destroy" as const,
    left: ["component.a"],
  },
  { name: "a dropped key", before: many, now: echo("a", "for_each = { p = 1 }"), left: ['component.a["q"]'] },
  {
    name: "keys that a removed block does not name",
    before: many,
    now: removed("component.a"),
    left: ['component.a["p"]', 'component.a["q"]'],
  },
  {
    name: "a deleted stack",
    before: call(),
    now: "",
    left: ["stack.s.component.top", "stack.s.stack.deep.component.low"],
  },
])("the plan fails for $name", async ({ before, now, mode, left }) => {
  const { failed, errors } = await (await after(before)).round(stack(now, nested), { mode });
  expect(failed).toBe("plan");
  expect(errors.toSorted()).toEqual(left.map((address) => expect.stringContaining(`from = ${address}.`)));
});

test.each([
  {
    name: "one key",
    before: many,
    now: echo("a", "for_each = { p = 1 }") + removed('component.a["q"]'),
    changes: ['delete component.a["q"]'],
  },
  {
    name: "nothing that the state lacks",
    before: "",
    now: removed("component.a") + removedStack("stack.s"),
    changes: [],
  },
  {
    name: "a stack at every depth",
    before: call(),
    now: removedStack("stack.s"),
    changes: ["delete stack.s.component.top", "delete stack.s.stack.deep.component.low"],
  },
  {
    name: "one instance of a stack",
    before: call("for_each = { p = 1, q = 2 }"),
    now: call("for_each = { p = 1 }") + removedStack("stack.s[each.key]", 'for_each = toset(["q"])'),
    changes: ['delete stack.s["q"].component.top', 'delete stack.s["q"].stack.deep.component.low'],
  },
  {
    name: "a stack by forgetting it",
    before: call(),
    now: removedStack("stack.s", "lifecycle { destroy = false }"),
    changes: ["forget stack.s.component.top", "forget stack.s.stack.deep.component.low"],
  },
])("a removed block removes $name", async ({ before, now, changes }) => {
  const deployment = await after(before);
  expect((await deployment.succeed(stack(now, nested))).changes).toEqual(changes);
  expect((await deployment.succeed(stack(now, nested))).changes).toEqual([]);
});

test("a removed block reaches into a stack that stays", async () => {
  const deployment = await after(call());
  const emptied = { ...nested, "child/deep/main.tfcomponent.hcl": "" };
  const { changes } = await deployment.succeed(stack(call() + removed("stack.s.stack.deep.component.low"), emptied));
  expect([changes, deployment.objects]).toEqual([
    ["delete stack.s.stack.deep.component.low"],
    ["stack.s.component.top"],
  ]);
});

test.each(["normal", "destroy"] as const)("forgetting warns and deletes nothing, in the mode %s", async (mode) => {
  const deployment = await after(echo("a"));
  const { changes, warnings } = await deployment.succeed(
    stack(removed("component.a", "lifecycle { destroy = false }")),
    { mode },
  );
  expect([changes, deployment.objects]).toEqual([["forget component.a"], []]);
  expect(warnings).toEqual([expect.stringContaining("forgotten")]);
});

test("components that are removed together go dependents first, through one without objects", async () => {
  const pure = 'component "m" {\nsource = "./m"\ndepends_on = [component.a]\n}\n';
  const deployment = new TestDeployment();
  await deployment.succeed(stack(echo("a") + pure + echo("z", "depends_on = [component.m]"), { "m/main.tf": "" }));
  const { operations } = await deployment.succeed(stack(removed("component.a") + removed("component.z")));
  expect(operations).toEqual(inTurn("delete component.z", "delete component.a"));
});

test("the components of a removed stack go dependents first", async () => {
  const { operations } = await (await after(call())).succeed(stack(removedStack("stack.s"), nested));
  expect(operations).toEqual(inTurn("delete stack.s.stack.deep.component.low", "delete stack.s.component.top"));
});

test.each([
  { name: "once its former dependent is updated", text: '"new"', objects: ["component.user"] },
  { name: "not while that update fails", text: '"fail"', objects: ["component.old", "component.user"] },
])("a component is destroyed $name", async ({ text, objects }) => {
  const deployment = await after(echo("old") + echo("user", "inputs = { text = component.old.text }"));
  const { operations } = await deployment.round(
    stack(removed("component.old") + echo("user", `inputs = { text = ${text} }`)),
  );
  expect(operations.slice(0, 2)).toEqual(inTurn("update component.user"));
  expect(deployment.objects).toEqual(objects);
});

test("an instance without resources just disappears", async () => {
  const module = 'data "terraform_remote_state" "x" {\nbackend = "local"\nconfig = { path = "old.tfstate" }\n}';
  const state = JSON.stringify({ version: 4, serial: 1, lineage: "l", outputs: {}, resources: [] });
  const deployment = new TestDeployment();
  await deployment.succeed(stack(echo("a", "", "./m"), { "m/main.tf": module, "old.tfstate": state }));
  expect(deployment.objects).toEqual(["component.a.data.terraform_remote_state.x"]);
  await deployment.succeed(stack(""));
  expect(deployment.objects).toEqual([]);
});

test("objects keep needing their provider after the module has dropped it", async () => {
  const deployment = await after(echo("a"));
  const { errors } = await deployment.round(stack('component "a" { source = "./m" }', { "m/main.tf": "" }));
  expect(errors).toEqual([expect.stringContaining('state still need the provider configuration "terraform"')]);
  expect((await deployment.succeed(stack(echo("a", "", "./m"), { "m/main.tf": "" }))).changes).toEqual([
    "delete component.a",
  ]);
});

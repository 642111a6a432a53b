// What no recording can show of actions: the journal, secrets, faults, and plans that were tampered with.
import { expect, test } from "vitest";
import type { Invocation } from "../../../src/engine/plan/invocation.js";
import type { Plan } from "../../../src/engine/plan/plan.js";
import { ChangeList } from "../../../src/engine/render/change-list.js";
import { showCommand } from "../../../src/engine/render/commands.js";
import { excerptOf, uncovered } from "../../../src/engine/render/coverage.js";
import { ResourceGraph } from "../../../src/engine/render/graph-picture.js";
import { allCommands } from "../../../src/engine/render/invocations.js";
import { writePlanJson } from "../../../src/engine/render/plan-json.js";
import { writePlanMarkdown } from "../../../src/engine/render/plan-markdown.js";
import { writePlanText } from "../../../src/engine/render/plan-text.js";
import { present } from "../../providers/support.js";
import { waitFor } from "../../support/process.js";
import type { Lab } from "../../support/provider/lab.js";
import { call, labProject, on, thing } from "./lab-project.js";

const MASKED = { reveal: false };
const data = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const calls = (lab: Lab): string[] =>
  lab.calls("invoke", "create", "update", "delete").map(({ call, name }) => `${call} ${name}`);

test("a plan shows its invocations in every form, and the events fill in their nodes", async () => {
  const { lab, project } = await labProject();
  const action = call("c", 'value = "id ${lab_thing.a.id}"', 'step { command = "reboot" }');
  const outcome = await project.apply(lab.header() + action + thing("a", on("after_create", "c c")));
  const plan = present(outcome.plan);
  expect([...writePlanText(plan, MASKED)].join("")).toContain(`
  # action.lab_call.c will be invoked
  # (on after_create of lab_thing.a)
  ! action "lab_call" "c" {
      + name  = "c"
      + value = (known after apply)

      + step {
          + command = "reboot"
        }
    }

Plan: 1 to add, 0 to change, 0 to destroy, 2 to invoke.
`);
  expect([...writePlanMarkdown(plan, MASKED)].join("")).toContain(
    "| invoke | `action.lab_call.c` | on after_create of `lab_thing.a` |",
  );
  expect(new ChangeList(plan).page({ ...MASKED, diff: false, skip: 0, limit: 9 }).counts.invoke).toBe(2);
  expect(allCommands(plan)?.map(showCommand)[0]).toMatchObject({
    kind: "action",
    when: "after_create",
    arguments: [
      { name: "name", value: "c" },
      { name: "step", value: '[{"command": "reboot"}]' },
      { name: "value", value: '(known after apply: "id ${lab_thing.a.id}")' },
      { name: "(triggered by)", value: "lab_thing.a" },
    ],
  });
  expect(outcome.events.slice(2, 4).map(({ type, message }) => `${type} ${message}`)).toEqual([
    "action_start action.lab_call.c (after_create of lab_thing.a): Invoking...",
    "action_progress action.lab_call.c (after_create of lab_thing.a): calling c",
  ]);
  const graph = new ResourceGraph(plan);
  graph.count(outcome.events.map((event, index) => ({ ...event, seq: index + 1 })));
  expect(graph.picture("unfinished").nodes).toMatchObject([
    { action: "create", completed: 1 },
    { action: "invoke", address: "action.lab_call.c", completed: 1, running: 0, after: [0] },
    { action: "invoke", address: "action.lab_call.c", completed: 1, running: 0, after: [0, 1] },
  ]);
});

test("what depends on a resource waits for the actions after it, though they read all its instances", async () => {
  const { lab, project } = await labProject();
  const action = call("c", 'value = join(",", terraform_data.a[*].id)');
  const resources = data("a", `count = 2\n${on("after_create", "c")}`) + thing("b", "value = terraform_data.a[0].id");
  await project.apply(lab.header() + action + resources);
  expect(calls(lab)).toEqual(["invoke c", "invoke c", "create b"]);
});

test("before_create follows the delete of a replacement, if its action reads what is created after that", async () => {
  const { lab, project } = await labProject();
  const source = (name: string): string =>
    lab.header() +
    call("c", "value = lab_thing.db.id") +
    thing("db", `name = "db${name}"`) +
    thing("app", `name = "app${name}"`, on("before_create", "c"));
  await project.apply(source("1"));
  await project.apply(source("2"));
  expect(calls(lab).slice(3)).toEqual(["delete app1", "delete db1", "create db2", "invoke c", "create app2"]);
});

test.each([
  { fault: "error", inDoubt: false, says: "The call failed" },
  { fault: "timeout", inDoubt: true, says: "deadline exceeded" },
  { fault: "crash", inDoubt: true, says: "crashed before it answered InvokeAction" },
  { fault: "silent", inDoubt: true, says: "did not say how the action lab_call ended" },
])("after a $fault, in doubt is $inDoubt, and no action runs again", async ({ fault, inDoubt, says }) => {
  const { lab, project } = await labProject();
  const source = lab.header() + call("c", `fault = "${fault}"`) + call("d") + data("a", on("after_create", "c d"));
  const outcome = await project.run(source);
  expect(outcome).toMatchObject({ failed: "apply", inDoubt: inDoubt ? ["action.lab_call.c"] : [] });
  expect(outcome.messages).toContain(says);
  expect(outcome.messages).toContain("action.lab_call.d was to run on after_create of terraform_data.a, and did not");
  await project.apply(source);
  expect([calls(lab), project.objects()]).toEqual([["invoke c"], ["terraform_data.a"]]);
});

test("a cancel leaves a running action in doubt, whatever on_failure says, and starts no other", async () => {
  const { lab, project } = await labProject();
  const controller = new AbortController();
  const trigger = on("before_create", "c d", "on_failure = continue");
  const source = lab.header() + call("c", 'wait_for = "never"') + call("d") + thing("a", trigger);
  const running = project.run(source, { signal: controller.signal });
  await waitFor("the action runs", () => calls(lab).length > 0);
  controller.abort();
  expect(await running).toMatchObject({ failed: "apply", inDoubt: ["action.lab_call.c"] });
  expect(calls(lab)).toEqual(["invoke c"]);
});

test("an action whose intent is refused does not run", async () => {
  const { lab, project } = await labProject();
  const commit = (): Promise<void> => Promise.reject(new Error("The lease is lost."));
  const options = { mode: "refresh-only", invoke: ["action.lab_call.c"], commit } as const;
  await expect(project.run(lab.header() + call("c"), options)).rejects.toThrow("The lease is lost.");
  expect(calls(lab)).toEqual([]);
});

test.each([
  { name: "sensitive by the schema", argument: "secret", value: '"hunter-two"' },
  { name: "sensitive by its mark", argument: "value", value: 'sensitive("hunter-two")' },
  { name: "write-only", argument: "password", value: '"hunter-two"' },
  { name: "ephemeral", argument: "password", value: "var.token" },
])("an argument that is $name reaches the provider, and is shown nowhere", async ({ argument, value }) => {
  const { lab, project } = await labProject();
  const variable = 'variable "token" {\nephemeral = true\ndefault = "hunter-two"\n}\n';
  const action = call("c", `${argument} = ${value}`, 'fault = "error"');
  const { plan, events, messages } = await project.run(
    lab.header() + variable + action + data("a", on("after_create", "c")),
  );
  expect(lab.calls("invoke")).toMatchObject([{ config: { [argument]: "hunter-two" } }]);
  const saved = present(plan);
  const documents = [writePlanText, writePlanMarkdown, writePlanJson].flatMap((write) => [...write(saved, MASKED)]);
  expect(JSON.stringify([documents, allCommands(saved), events, messages])).not.toMatch(/hunter|retnuh/);
  expect(allCommands(saved)?.[0]?.arguments).toContainEqual([argument, [{ kind: "sensitive" }]]);
});

const altering =
  (change: (invocation: Invocation) => Partial<Invocation>) =>
  (plan: Plan): Plan => ({ ...plan, invocations: plan.invocations?.map((each) => ({ ...each, ...change(each) })) });

test("an apply invokes nothing but what its plan shows", async () => {
  const { lab, project } = await labProject();
  const source = (value: string): string =>
    lab.header() + call("c", value, 'password = "p"') + data("o") + data("a", on("before_create", "c"));
  const harmless = present((await project.run(source('value = "ls"'), { planOnly: true })).plan?.invocations?.[0]);
  for (const [value, change, name] of [
    ['"rm"', { config: harmless.config }, "value"],
    ["terraform_data.o.id", { sources: [["value", "var.harmless"]] }, "value"],
    ['"ls"', { writeOnly: [] }, "password"],
  ] as const) {
    const { messages } = await project.run(source(`value = ${value}`), { alter: altering(() => change) });
    expect(messages).toContain(`has another "${name}" than the plan shows, so it was not invoked`);
  }
  await expect(project.run(source(""), { alter: altering(() => ({ deferred: true })) })).rejects.toThrow(
    "would not invoke action.lab_call.c as the plan shows",
  );
  await expect(project.run(source(""), { alter: (plan) => ({ ...plan, invocations: [] }) })).rejects.toThrow("damaged");
  expect(calls(lab)).toEqual([]);
});

test("an invocation that was not reviewed, or has other known arguments, is a difference", async () => {
  const { lab, project } = await labProject();
  const planOf = async (value: string, labels = "c", more = ""): Promise<Plan> => {
    const source =
      lab.header() + call("c", `value = ${value}`) + data("o") + data("a", on("after_create", labels, more));
    return present((await project.run(source, { planOnly: true })).plan);
  };
  const [one, unknown] = [await planOf('"one"'), await planOf("terraform_data.o.id")];
  const differences = (plan: Plan, reviewed = one): string[] => [...uncovered(plan, excerptOf(reviewed))];
  const name = "action.lab_call.c (after_create of terraform_data.a), action";
  expect([differences(one), differences(one, unknown)]).toEqual([[], []]);
  expect(differences(await planOf('"two"'))).toEqual([
    `${name} 1 of trigger 1: value is "two", and was "one" at the review.`,
  ]);
  expect(differences(await planOf('"one"', "c c"))).toEqual([
    `${name} 2 of trigger 1: the plan would invoke it, which the review did not show.`,
  ]);
  expect(differences(one, await planOf('"one"', "c", "condition = false"))).toHaveLength(1);
  expect(differences(unknown)).toHaveLength(1);
});

test("a deferred change lists its actions as deferred, and the next round invokes them", async () => {
  const { lab, project } = await labProject();
  const waiting = data("a", `count = length(terraform_data.o.id) > 0 ? 1 : 0\n${on("after_create", "c")}`);
  const source = lab.header() + call("c") + data("o") + waiting;
  const { plan } = await project.apply(source, { deferral: "allowed" });
  expect([allCommands(present(plan)), calls(lab)]).toMatchObject([[{ kind: "action", deferred: true }], []]);
  await project.apply(source, { deferral: "allowed" });
  expect(calls(lab)).toEqual(["invoke c"]);
});

test("an exclude spreads to a resource whose action needs what is excluded", async () => {
  const { lab, project } = await labProject();
  const resources = data("o") + data("other") + data("a", on("after_create", "c"));
  const source = lab.header() + call("c", "value = terraform_data.o.id") + resources;
  await project.apply(source, { excludes: ["terraform_data.o"] });
  expect(project.objects()).toEqual(["terraform_data.other"]);
});

test("a destroy with a target runs the actions of its dependents, and a removed module instance warns", async () => {
  const { lab, project } = await labProject();
  const inner = `${lab.header().replace(/provider "lab".*/s, "")}variable "o" {}\n${call("c")}`;
  const files = { "m/main.tf": inner + data("a", `input = var.o\n${on("before_destroy", "c")}`) };
  const source = (count: number): string =>
    `${lab.header() + data("o")}module "m" {\nsource = "./m"\ncount = ${count}\no = terraform_data.o.id\n}`;
  await project.apply(source(2), { files });
  expect((await project.apply(source(1), { files })).messages).toContain(
    "module.m[1].terraform_data.a is destroyed without these actions",
  );
  await project.apply(source(1), { files, mode: "destroy", targets: ["terraform_data.o"] });
  expect([calls(lab), project.objects()]).toEqual([["invoke c"], []]);
});

test.each([
  { action: 'fault = "deferred"', event: "after_create", says: "does not defer a change for the sake of its action" },
  { action: "value = caller.id", event: "before_create", says: 'an unknown part of "caller"' },
  { action: "value = timestamp()", event: "before_destroy", says: "the plan must know all its arguments" },
  { action: 'password = "p"', event: "after_destroy", says: "a write-only argument on a destroy event" },
  { action: "value = caller.id", event: "", says: '"caller" with -invoke' },
])("the plan refuses $action on $event", async ({ action, event, says }) => {
  const { lab, project } = await labProject();
  await project.apply(data("a"));
  const source = lab.header() + call("c", action) + data("a", `triggers_replace = 1\n${event && on(event, "c")}`);
  const { failed, messages } = await project.run(
    source,
    event ? { deferral: "allowed" } : { mode: "refresh-only", invoke: ["action.lab_call.c"] },
  );
  expect([failed, messages]).toEqual(["plan", expect.stringContaining(says)]);
});

test.each([
  { invoke: "action.lab_call.cc", says: 'Did you mean "action.lab_call.c"?' },
  { invoke: "action.lab_call.c[1]", says: "An address without a key invokes all" },
])("invoking $invoke says what to write", async ({ invoke, says }) => {
  const { lab, project } = await labProject();
  const { failed, messages } = await project.run(lab.header() + call("c"), { mode: "refresh-only", invoke: [invoke] });
  expect([failed, messages]).toEqual(["plan", expect.stringContaining(says)]);
});

test("an argument beside the config block is told where it goes", async () => {
  const { lab, project } = await labProject();
  await expect(project.run(`${lab.header()}action "lab_call" "c" { value = 1 }`)).rejects.toThrow("config block");
});

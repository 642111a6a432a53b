import { expect, test } from "vitest";
import { Checkout } from "../cli/checkout.js";
import { call, on, thing } from "../engine/providers/lab-project.js";
import { ruleFor, verdictOf } from "../rules/support.js";
import { Lab } from "../support/provider/lab.js";
import { writeFiles } from "../support/temporary.js";
import { applied, expectProblem, items, useService } from "./harness.js";

const service = useService({ mode: "embedded" });
const invoke = ["action.lab_call.c"];

test("a plan with only an action has changes, lists it as a command, and a rule can forbid it", async () => {
  const { client } = service;
  const [lab, workspace] = [new Lab(), await client.createWorkspace()];
  const files = { "main.tf": lab.header() + call("c", 'value = "v"') + thing("pending") };
  const run = await client.run(workspace, files, { invoke });
  expect(run).toMatchObject({ status: "planned", hasChanges: true, invoke, mode: "refresh-only" });
  expect(run).toMatchObject({ summary: { add: 0, invoke: 1 } });
  expect(await client.get(`/v1/runs/${run.id}/review`)).toMatchObject({
    commands: [{ address: "action.lab_call.c", kind: "action", when: "invoke" }],
    options: { invoke },
  });
  expect(lab.calls("invoke")).toEqual([]);
  expect(await client.apply(run.id)).toMatchObject({ status: "applied" });
  expect(lab.calls("invoke", "create")).toMatchObject([{ call: "invoke", name: "c" }]);
  expect((await client.events(run.id)).map(({ type }) => type)).toEqual([
    "action_start",
    "action_progress",
    "action_complete",
  ]);
  expect(await client.get(`/v1/runs/${run.id}/graph`)).toMatchObject({ nodes: [{ action: "invoke", completed: 1 }] });

  const rule = await ruleFor(client, workspace, { forbidCommands: true });
  const forbidden = await client.run(workspace, files, { invoke, autoApply: true });
  expect(verdictOf(forbidden, rule)).toMatchObject({
    status: "failed",
    message: "Commands are forbidden: action of action.lab_call.c.",
  });
  expect(lab.calls("invoke")).toHaveLength(1);
});

test("an action in doubt is listed, holds the next plan until it is dismissed, and does not run again", async () => {
  const { client } = service;
  const [lab, workspace] = [new Lab(), await client.createWorkspace()];
  const source = lab.header() + call("c", 'fault = "crash"') + thing("a", on("after_create", "c"));
  expect(await client.run(workspace, { "main.tf": source }, { autoApply: true })).toMatchObject({
    status: "failed",
    inDoubt: [{ address: "action.lab_call.c", action: "invoke" }],
  });
  const next = { "main.tf": source + thing("b") };
  expect(verdictOf(await client.run(workspace, next, { autoApply: true }), "doubts")).toMatchObject({ status: "held" });

  const path = `/v1/workspaces/${workspace}/doubts`;
  const [doubt] = await items<{ id: string }>(client, path);
  const adoption = await client.request("POST", `${path}/${doubt?.id}/adopt`, { id: "x" });
  expectProblem(adoption, 409, "nothing_to_adopt", "An action makes no object");
  await client.expectOk("POST", `${path}/${doubt?.id}/dismiss`);
  await applied(client, workspace, next);
  expect(lab.calls("invoke", "create").map(({ name }) => name)).toEqual(["a", "c", "b"]);
});

test("plinth apply -invoke shows the plan, then the action's progress", async () => {
  const checkout = new Checkout(service.plinth);
  writeFiles(checkout.directory, { "main.tf": new Lab().header() + call("c") });
  expect(await checkout.ok("apply", "-auto-approve", "-invoke=action.lab_call.c")).toMatch(
    /will be invoked.*1 to invoke.*calling c.*Actions: 1 invoked/s,
  );
});

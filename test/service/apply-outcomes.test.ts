// The result and the outcomes of each kind of change. test/dashboard/outcomes.test.ts has the ways to stop an apply.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { ListedChange } from "../../src/engine/render/change-list.js";
import { call, on, thing } from "../engine/providers/lab-project.js";
import { deployed, dev, echo, removed } from "../stacks/support.js";
import type { Run } from "../support/client.js";
import { waitFor } from "../support/process.js";
import { Lab } from "../support/provider/lab.js";
import { applied, items, useService } from "./harness.js";

const service = useService({ mode: "embedded" });

const data = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const createFirst = "lifecycle { create_before_destroy = true }";

async function outcomes({ id }: Run, query = ""): Promise<string[]> {
  const changes = await items<ListedChange>(service.client, `/v1/runs/${id}/changes${query}`);
  return changes.map(({ action, address, deposed, outcome, outcomeDetail }) =>
    [`${action} ${address}${deposed ? " (deposed)" : ""}`, outcome, outcomeDetail].filter(Boolean).join(": "),
  );
}

async function apply(source: string, workspace?: string): Promise<Run> {
  const { client } = service;
  const planned = await client.run(workspace ?? (await client.createWorkspace()), { "main.tf": source });
  expect(planned, JSON.stringify(planned.diagnostics)).toMatchObject({ status: "planned" });
  expect(await outcomes(planned, "?outcome=not_started")).toEqual([]);
  return client.apply(planned.id);
}

test("imports, moves, forgets, reads and outputs have outcomes beside a failure", async () => {
  const { client } = service;
  const lab = new Lab();
  const before = data("old") + data("edited") + data("dropped");
  const { workspace } = await applied(client, await client.createWorkspace(), { "main.tf": before });
  const run = await apply(
    `${lab.header()}${thing("bad", 'fault = "error"')}${thing("good")}${data("new")}${data("found")}
    ${data("renamed", "input = lab_thing.bad.id")}
    moved {\nfrom = terraform_data.old\nto = terraform_data.new\n}
    moved {\nfrom = terraform_data.edited\nto = terraform_data.renamed\n}
    import {\nto = terraform_data.found\nid = "f"\n}
    removed {\nfrom = terraform_data.dropped\nlifecycle { destroy = false }\n}
    data "lab_thing" "read" {\nname = "good"\ndepends_on = [lab_thing.good]\n}
    data "lab_thing" "unread" {\nname = "bad"\ndepends_on = [lab_thing.bad]\n}
    output "good" { value = lab_thing.good.id }
    output "bad" { value = lab_thing.bad.id }`,
    workspace,
  );
  expect(await outcomes(run)).toEqual([
    "update terraform_data.renamed: partly: moved, not yet updated",
    "create lab_thing.bad: failed",
    "forget terraform_data.dropped: done",
    "create lab_thing.good: done",
    "import terraform_data.found: done",
    "move terraform_data.new: done",
    "read data.lab_thing.read: done",
    "read data.lab_thing.unread: not_started",
    "output output.bad: not_started",
    "output output.good: done",
  ]);
  expect(run.result).toEqual({ done: 3, failed: 1, inDoubt: 0, notStarted: 2 });
  expect(run.doneByAction).toEqual({ create: 1, update: 0, delete: 0, forget: 1, read: 1, invoke: 0 });
  expect(await items(client, `/v1/workspaces/${workspace}/runs?limit=1`)).toMatchObject([{ result: run.result }]);
});

test("a replacement that creates first is partly done while its old object is deposed", async () => {
  const header = new Lab().header();
  const { workspace } = await apply(header + thing("a", 'name = "one"', 'fault = "delete_error"', createFirst));
  const source = header + thing("a", 'name = "two"', createFirst);
  expect(await outcomes(await apply(source, workspace))).toEqual([
    "replace lab_thing.a: partly: created, the delete failed",
  ]);
  expect(await outcomes(await apply(source, workspace))).toEqual(["delete lab_thing.a (deposed): failed"]);
});

test("a request that timed out is in doubt, and an error that comes with an object taints it", async () => {
  const run = await apply(new Lab().header() + thing("a", 'fault = "partial_error"') + thing("b", 'fault = "timeout"'));
  expect(await outcomes(run)).toEqual([
    "create lab_thing.b: in_doubt",
    "create lab_thing.a: tainted: created, but tainted",
  ]);
  expect(run).toMatchObject({ result: { done: 0, failed: 1, inDoubt: 1 }, inDoubt: [{ address: "lab_thing.b" }] });
});

test("an object that is adopted by id stays in doubt until it is imported", async () => {
  const { client } = service;
  const lab = new Lab();
  const source = lab.header() + thing("a", 'fault = "timeout"');
  const { workspace, id } = await apply(source);
  const read = (etag = "") => client.request<Run>("GET", `/v1/runs/${id}`, undefined, { "if-none-match": etag });
  const etag = (await read()).headers.get("etag") ?? "";
  const doubts = `/v1/workspaces/${workspace}/doubts`;
  await client.expectOk("POST", `${doubts}/${(await items(client, doubts))[0]?.id}/adopt`, { id: "a" });
  expect((await read(etag)).status).toBe(304);

  await apply(lab.header() + thing("a"), workspace);
  const { body: run } = await read(etag);
  expect(run).toMatchObject({
    result: { done: 1, failed: 0, inDoubt: 0, notStarted: 0 },
    doneByAction: { create: 1 },
    inDoubt: [{ address: "lab_thing.a", resolution: "adopted" }],
  });
  expect(await outcomes(run)).toEqual(["create lab_thing.a: done: created (doubt adopted)"]);
});

test("a run's ETag changes as its apply goes on", async () => {
  const { client } = service;
  const lab = new Lab();
  const source = lab.header() + thing("a", 'wait_for = "a-go"') + thing("b", 'wait_for = "b-go"');
  const { id } = await client.submit(await client.createWorkspace(), { "main.tf": source }, { autoApply: true });
  await waitFor("both are being created", () => lab.calls("create").length === 2);
  const known = { "if-none-match": (await client.expectOk("GET", `/v1/runs/${id}`)).headers.get("etag") ?? "" };
  writeFileSync(join(lab.directory, "a-go"), "");
  await waitFor("one is done", async () => (await client.get<Run>(`/v1/runs/${id}`)).result?.done === 1);
  expect(await client.request("GET", `/v1/runs/${id}`, undefined, known)).toMatchObject({
    status: 200,
    body: { result: { done: 1, running: 1 } },
  });
  writeFileSync(join(lab.directory, "b-go"), "");
  expect((await client.settled(id)).result).toEqual({ done: 2, failed: 0, inDoubt: 0, notStarted: 0 });
});

test("what a crashed provider was never asked to do has not started", async () => {
  const { client } = service;
  const source = new Lab().header() + thing("a", "count = 3", 'name = "a${count.index}"', 'fault = "crash_apply"');
  const run = await client.run(
    await client.createWorkspace(),
    { "main.tf": source },
    { autoApply: true, parallelism: 1 },
  );
  expect(run.result).toEqual({ done: 0, failed: 0, inDoubt: 1, notStarted: 2 });
});

test("a delete whose provisioner fails has failed", async () => {
  const counted = (count: number): string =>
    data("a", `count = ${count}\nprovisioner "local-exec" {\nwhen = destroy\ncommand = "exit 1"\n}`);
  const { workspace } = await apply(counted(1));
  expect(await outcomes(await apply(counted(0), workspace))).toEqual(["delete terraform_data.a[0]: failed"]);
});

test("an action that fails taints its object, and those after it have not started", async () => {
  const actions = call("ok") + call("bad", 'fault = "error"') + call("later");
  const run = await apply(
    new Lab().header() + actions + thing("a", on("after_create", "ok bad later", "on_failure = taint")),
  );
  expect(await outcomes(run)).toEqual([
    "create lab_thing.a: tainted: created, but tainted",
    "invoke action.lab_call.bad: failed",
    "invoke action.lab_call.ok: done",
    "invoke action.lab_call.later: not_started",
  ]);
  expect(run.result).toEqual({ done: 1, failed: 2, inDoubt: 0, notStarted: 1 });
});

test("each component of a stack has its own outcomes", async () => {
  const { client } = service;
  const main =
    echo("c") +
    echo("b", 'depends_on = [component.c]\ninputs = { text = "fail" }') +
    echo("a", "depends_on = [component.b]");
  const run = await client.run(await client.createWorkspace(), deployed(main), { ...dev, autoApply: true });
  expect(await outcomes(run)).toEqual([
    "create component.b.terraform_data.x: failed: created, but a postcondition failed",
    "create component.a.terraform_data.x: not_started",
    "create component.c.terraform_data.x: done",
  ]);
  expect(run.result).toEqual({ done: 1, failed: 1, inDoubt: 0, notStarted: 1 });
});

test("a stack's removed component, and then its destroy, are done in full", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const options = { ...dev, autoApply: true };
  const main = echo("a") + echo("b", "depends_on = [component.a]");
  await client.run(workspace, deployed(main + echo("c")), options);
  const changed = await client.run(workspace, deployed(main + removed("component.c") + echo("d")), options);
  expect(await outcomes(changed)).toEqual([
    "delete component.c.terraform_data.x: done",
    "create component.d.terraform_data.x: done",
  ]);
  const destroyed = await client.run(workspace, deployed(main + echo("d")), { ...dev, mode: "destroy" });
  expect((await client.apply(destroyed.id)).result).toEqual({ done: 3, failed: 0, inDoubt: 0, notStarted: 0 });
  expect(await outcomes(destroyed, "?outcome=done")).toHaveLength(3);
});

import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { runStatuses } from "../../src/base/run-statuses.js";
import { moveRun, transitions } from "../../src/service/runs/lifecycle.js";
import type { RunStatus } from "../../src/service/store/run-record.js";
import { deployed, echo } from "../stacks/support.js";
import { Client, type Run } from "../support/client.js";
import { serve, spawnPlinth } from "../support/plinth.js";
import { query } from "../support/postgres.js";
import { freePort } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { addresses, applied, expectProblem, holding, useService } from "./harness.js";

const service = useService({ mode: "external" });
const database = (): string => service.plinth.env.DATABASE_URL ?? "";
const verdict = ({ gates }: Run, name: string): string | undefined => gates.find((gate) => gate.name === name)?.status;

describe("the table of transitions", () => {
  const sourcesOf = (target: RunStatus): string[] => runStatuses.filter((from) => transitions[from].includes(target));

  test("leads to every status, and to an apply only through the queue", () => {
    expect(runStatuses.filter((status) => sourcesOf(status).length === 0)).toEqual([]);
    expect(sourcesOf("applying")).toEqual(["apply_queued"]);
    expect(sourcesOf("apply_queued")).toEqual(["planning", "planned"]);
    // What may have changed objects is never tried again by itself.
    expect(sourcesOf("queued")).toEqual(["validating", "planning"]);
  });

  test.each([
    { from: "planned", to: "applying", finishedAt: null },
    { from: "applied", to: "canceled", finishedAt: new Date() },
    { from: "planned", to: "discarded", finishedAt: new Date() },
  ])("refuses $from to $to before anything is written", async ({ from, to, finishedAt }) => {
    const move = moveRun({} as never, { id: "1", status: from, finishedAt } as never, { status: to } as never);
    await expect(move).rejects.toThrow(`The run 1 is ${from}, and cannot become ${to}.`);
  });
});

test("a gate that cannot answer stops even an approval, and is asked again by the next", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await query(database(), "alter table states rename restored_from to unreadable");
  const run = await client.run(workspace, holding("a"), { autoApply: true });
  const refused = await client.request("POST", `/v1/runs/${run.id}/apply`, {});
  await query(database(), "alter table states rename unreadable to restored_from");

  expect([run.status, verdict(run, "restored")]).toEqual(["planned", "failed"]);
  expectProblem(refused, 409, "gate_failed", "restored: The gate could not answer");
  const approved = await client.apply(run.id);
  expect([approved.status, verdict(approved, "restored")]).toEqual(["applied", "passed"]);
});

/** A second service, on a backup of the first. */
async function restoredCopy(): Promise<Client> {
  const file = join(temporaryDirectory(), "backup");
  const PORT = String(await freePort());
  const copy = {
    ...service.plinth.env,
    PORT,
    DATABASE_URL: await service.plinth.postgres?.createDatabase(),
    REDIS_URL: undefined,
  };
  expect(await spawnPlinth(["backup", file], service.plinth.env).finished).toMatchObject({ code: 0 });
  expect(await spawnPlinth(["restore", file], copy).finished).toMatchObject({ code: 0 });
  const server = await serve([], copy);
  onTestFinished(async () => void (await server.stop()));
  return new Client(`http://127.0.0.1:${PORT}`, service.client.token);
}

test("after a restore, plans with changes are held until a whole one is approved", async () => {
  const workspace = await service.client.createWorkspace();
  await applied(service.client, workspace, holding("a"));
  const waiting = await service.client.run(await service.client.createWorkspace(), holding("a"));
  const client = await restoredCopy();

  async function expectHeld(value: string, options = {}): Promise<Run> {
    const run = await client.run(workspace, holding(value), { autoApply: true, ...options });
    expect([run.status, verdict(run, "restored")]).toEqual(["planned", "held"]);
    return run;
  }

  expect(verdict(await client.get<Run>(`/v1/runs/${waiting.id}`), "restored")).toBe("held");
  await applied(client, workspace, holding("a"));
  await expectHeld("b");
  await client.apply((await expectHeld("b", { targets: ["terraform_data.a"] })).id);
  expect(await client.apply((await expectHeld("c")).id)).toMatchObject({ status: "applied" });
  await applied(client, workspace, holding("d"));
  expect(await addresses(client, workspace)).toEqual(["terraform_data.a"]);
});

test("after a restore, a deployment that the backup lacks is held too, until a plan of the stack is approved", async () => {
  const files = deployed(echo("a"), 'deployment "old" {}\ndeployment "lost" {}\ndeployment "new" {}');
  const workspace = await service.client.createWorkspace();
  await applied(service.client, workspace, files, { deployment: "old" });
  const client = await restoredCopy();

  const lost = await client.run(workspace, files, { deployment: "lost", autoApply: true });
  expect([lost.status, verdict(lost, "restored")]).toEqual(["planned", "held"]);
  expect(await client.apply(lost.id)).toMatchObject({ status: "applied" });
  await applied(client, workspace, files, { deployment: "new" });
  const destroy = await client.run(workspace, files, { deployment: "old", mode: "destroy", autoApply: true });
  expect([destroy.status, verdict(destroy, "restored")]).toEqual(["planned", "held"]);
});

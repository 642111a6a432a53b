import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { useReceiver } from "../automation/receiver.js";
import { archive, Client, type Run } from "../support/client.js";
import { spawnPlinth, type Variables } from "../support/plinth.js";
import { query } from "../support/postgres.js";
import { type Finished, freePort, waitFor } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { providerMirror } from "../support/toolchain.js";
import { applied, expectProblem, holding, items, outputValues, useService } from "./harness.js";
import { ciphertexts, dumpDatabase, withPool } from "./inspection.js";

const receiver = await useReceiver();
const PORT = String(await freePort());
const service = useService({
  mode: "external",
  env: {
    PLINTH_PROVIDER_MIRROR: providerMirror(),
    PLINTH_WEBHOOK_HOSTS: receiver.origin,
    PORT,
    PLINTH_PUBLIC_URL: `http://127.0.0.1:${PORT}`,
  },
});
const database = (): string => service.plinth.env.DATABASE_URL ?? "";

function plinth(args: string[], env: Variables = {}): Promise<Finished> {
  return spawnPlinth(args, { ...service.plinth.env, ...env }).finished;
}

/** As a stock CLI uploads. Gives the id of the configuration version. */
async function uploadVersion(workspace: string): Promise<string> {
  const path = `/api/v2/workspaces/${workspace}/configuration-versions`;
  type Announced = { data: { id: string; attributes: { "upload-url": string } } };
  const { data } = (await service.client.expectOk<Announced>("POST", path, { data: {} })).body;
  const uploaded = await fetch(data.attributes["upload-url"], { method: "PUT", body: await archive(holding("sent")) });
  expect(uploaded.status).toBe(200);
  return data.id;
}

/** A workspace whose configuration reads the outputs of another. */
async function newReader(): Promise<{ workspace: string; apply(): Promise<Run> }> {
  const { client } = service;
  const upstream = await client.createWorkspace({ shareOutputsWith: ["*"] });
  await applied(client, upstream, holding("shared"));
  const workspace = await client.createWorkspace();
  const files = {
    "main.tf": `data "terraform_remote_state" "up" {
      backend = "remote"
      config  = { workspaces = { name = "${upstream}" } }
    }`,
  };
  return { workspace, apply: () => applied(client, workspace, files) };
}

async function column(text: string): Promise<unknown[]> {
  return (await query<{ value: unknown }>(database(), text)).map(({ value }) => value);
}

test("metrics count requests, phases and runs without naming any, and the log joins a request to its run", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const bundle = await client.upload(workspace, holding("a"));
  const reply = await client.expectOk("POST", `/v1/workspaces/${workspace}/runs?wait=120`, { bundle, autoApply: true });

  const page = await (await fetch(`${client.url}/metrics`)).text();
  expect(page.split("\n")).toEqual(
    expect.arrayContaining([
      'plinth_runs{status="applied"} 1',
      'plinth_workers{isolation="none"} 1',
      'plinth_http_requests_total{operation="createRun",status="202"} 1',
      'plinth_phase_duration_seconds_count{phase="apply",status="succeeded"} 1',
      "plinth_open_doubts 0",
    ]),
  );
  expect(page).not.toContain(workspace);

  const lines = (): unknown[] =>
    (service.plinth.server.output.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  const runId = reply.body.id;
  await expect
    .poll(lines, { timeout: 60_000 })
    .toEqual(
      expect.arrayContaining([
        expect.objectContaining({ reqId: reply.headers.get("x-request-id"), runId, token: "admin" }),
        expect.objectContaining({ runId, phase: "apply" }),
      ]),
    );
});

test("retention removes what is old, but not the last applied bundle or what an unfinished run needs", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const old = await applied(client, workspace, holding("old"));
  const last = await applied(client, workspace, holding("last"));
  const waiting = await client.run(workspace, holding("waiting"));
  const unused = await client.upload(workspace, holding("unused"));
  const reused = await client.upload(workspace, holding("reused"));
  const age = "interval '91 days'";
  await query(
    database(),
    `update runs set finished_at = finished_at - ${age}; update bundles set created_at = now() - ${age}`,
  );
  const recent = await client.expectOk("POST", `/v1/workspaces/${workspace}/runs?wait=120`, {
    bundle: reused,
    speculative: true,
  });
  await service.plinth.restart();
  await waitFor("retention has run", () => service.plinth.server.output.includes("removed old plans"));

  const ids = [old.bundle, last.bundle, waiting.bundle, unused, reused];
  const kept = await query<{ id: string }>(database(), "select id from bundles where id = any($1)", [ids]);
  expect(ids.map((id) => kept.some((row) => row.id === id))).toEqual([false, true, true, false, true]);
  expect(await client.get(`/v1/runs/${old.id}`)).toMatchObject({ status: "applied", bundle: null, result: old.result });
  expect(await query(database(), "select from run_progress where run_id = $1", [old.id])).toEqual([]);
  expectProblem(await client.request("GET", `/v1/runs/${old.id}/plan`), 404, "plan_not_found", "PLINTH_RETENTION_DAYS");
  expect(await client.events(old.id)).toEqual([]);
  expect((await client.request("GET", `/v1/runs/${recent.body.id}/plan`)).status).toBe(200);
  expect((await client.request("GET", `/v1/workspaces/${workspace}/states/1`)).status).toBe(200);
  expect(await client.apply(waiting.id)).toMatchObject({ status: "applied" });
});

test("retention and the deletion of a workspace leave no reads of outputs, deliveries or configuration versions", async () => {
  const { client } = service;
  const reader = await newReader();
  await reader.apply();
  const last = await reader.apply();
  await uploadVersion(reader.workspace);
  const hook = await receiver.subscribe(client, { enabled: false });
  await client.expectOk("POST", `${hook.path}/test`, {});
  const age = "interval '91 days'";
  await query(
    database(),
    `update runs set finished_at = finished_at - ${age}; update bundles set created_at = now() - ${age};
     update webhook_deliveries set created_at = now() - ${age}`,
  );
  await service.plinth.restart();
  await waitFor("retention has run", () => service.plinth.server.output.includes("removed old plans"));
  const reads = "select run_id as value from output_reads";
  const versions = "select id as value from configuration_versions";
  expect([await column(reads), await column(versions)]).toEqual([[last.id], []]);
  expect(await items(client, `${hook.path}/deliveries`)).toEqual([]);

  await uploadVersion(reader.workspace);
  await client.expectOk("DELETE", `/v1/workspaces/${reader.workspace}`);
  expect([await column(reads), await column(versions)]).toEqual([[], []]);
});

async function retireSecret(workspace: string, value: string): Promise<void> {
  const path = `/v1/workspaces/${workspace}/variables/retired`;
  await service.client.expectOk("PUT", path, { value, sensitive: true });
  await service.client.expectOk("DELETE", path);
}

describe("a backup of a running service", () => {
  const directory = temporaryDirectory();
  const file = join(directory, "backup");
  const newDatabase = async (): Promise<Variables> => ({
    DATABASE_URL: await service.plinth.postgres?.createDatabase(),
  });

  test("comes back row for row, but applies nothing by itself", async () => {
    const { client } = service;
    const workspace = await client.createWorkspace();
    await client.upload(workspace, { large: randomBytes(9_000_000) });
    await retireSecret(workspace, "hush-retired");
    await uploadVersion(workspace);
    await (await newReader()).apply();
    const logged = { "main.tf": 'resource "null_resource" "a" {}' };
    await client.run(await client.createWorkspace(), logged, { speculative: true, env: { TF_LOG: "trace" } });
    await client.expectOk("PUT", "/v1/pools/backed-up", { workspaces: ["test-*"] });
    await client.expectOk("POST", "/v1/pools/backed-up/token", { graceSeconds: 3600 });
    await client.createWorkspace({ pool: "backed-up", applyPool: "backed-up" });
    const hook = await receiver.subscribe(client, { enabled: false });
    await client.expectOk("POST", `${hook.path}/test`, {});
    await waitFor(
      "the delivery has ended",
      async () => (await items(client, `${hook.path}/deliveries?status=delivered`))[0],
    );
    const validation = await client.run(workspace, holding("validated"), { operation: "validate" });
    await query(database(), "update runs set status = 'validating', finished_at = null where id = $1", [validation.id]);
    const approved = await client.run(workspace, holding("approved"));
    await client.expectOk("POST", `/v1/workspaces/${workspace}/lock`, {});
    await client.expectOk("POST", `/v1/runs/${approved.id}/apply`, {});
    await client.submit(workspace, holding("automatic"), { autoApply: true });
    expect(await plinth(["backup", file])).toMatchObject({ code: 0 });
    expect(statSync(file).mode & 0o777).toBe(0o600);

    const target = await newDatabase();
    expect(await plinth(["restore", file], target)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/again: 1.*canceled: 2/s),
    });
    const copy = target.DATABASE_URL ?? "";
    const marks = await query<{ time: string }>(copy, "select distinct restored_from::text as time from states");
    expect(marks).toEqual([{ time: expect.any(String) }]);
    const backupTime = marks[0]?.time;
    const steady = async (url: string): Promise<string[]> =>
      (await dumpDatabase(url))
        .split("\n")
        .filter((line) => !/^(workers|runs) /.test(line))
        // The restore marks each state with the time of the backup.
        .map((line) => (url === copy && line.startsWith("states ") ? line.replace(`"${backupTime}"`, "") : line));
    expect(await steady(copy)).toEqual(await steady(database()));
    expect((await steady(copy)).map((line) => line.split(" ")[0])).toEqual(
      expect.arrayContaining([
        "webhooks",
        "webhook_deliveries",
        "configuration_versions",
        "output_reads",
        "retired_secrets",
        "pools",
        "run_progress",
        "provider_logs",
      ]),
    );
    expect(await query(copy, "select status from runs where id = $1", [validation.id])).toEqual([
      { status: "canceled" },
    ]);
    expect(await query(copy, "select status, inputs is null as erased from runs order by number desc limit 2")).toEqual(
      [
        { status: "canceled", erased: true },
        { status: "planned", erased: false },
      ],
    );
  });

  test("is refused by a used database, with a wrong key, cut short, or from a later release, and leaves nothing", async () => {
    const [cut, later] = [join(directory, "cut"), join(directory, "later")];
    const content = readFileSync(file);
    writeFileSync(cut, content.subarray(0, -4));
    const header = JSON.parse(gunzipSync(content).toString().split("\n", 1).join());
    writeFileSync(
      later,
      gzipSync(`${JSON.stringify({ ...header, migrations: [...header.migrations, "9999_more"] })}\n`),
    );
    const target = await newDatabase();
    const wrongKey = { ...target, PLINTH_ENCRYPTION_KEY: randomBytes(32).toString("base64") };
    for (const [args, env, naming] of [
      [["restore", file], {}, "never overwrites"],
      [["restore", later], target, "later release"],
      [["restore", cut], target, "not a whole Plinth backup"],
      [["restore", file], wrongKey, "PLINTH_ENCRYPTION_KEY"],
      [["backup", join(directory, "empty")], target, "holds no Plinth installation"],
    ] as const) {
      expect(await plinth([...args], env)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(`^Error: .*${naming}`),
      });
    }
    expect([await dumpDatabase(target.DATABASE_URL ?? ""), existsSync(join(directory, "empty"))]).toEqual(["", false]);
  });
});

test("reencrypt waits for the service to stop, and leaves nothing under the old data key", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace({ identity: { other: { audience: "vault" } } });
  await applied(client, workspace, holding("kept"));
  const rotated = await client.createWorkspace();
  await applied(client, rotated, holding("hush-retired"));
  await retireSecret(rotated, "hush-retired");
  const version = await uploadVersion(workspace);
  const hook = await receiver.subscribe(client, { workspaces: [workspace] });
  await client.expectOk("POST", `${hook.path}/test`, {});
  await hook.next("webhook.test");
  const pool = (await client.expectOk<{ token: string }>("PUT", "/v1/pools/rekeyed")).body;
  const keyIds = async (): Promise<number[]> => [
    ...new Set((await withPool(database(), ciphertexts)).map((sealed) => sealed.readUInt32BE(1))),
  ];
  expect(await plinth(["reencrypt"])).toMatchObject({ code: 1, stderr: expect.stringContaining("Stop them first") });
  expect(await keyIds()).toEqual([2]);

  await service.plinth.server.stop();
  expect(await plinth(["reencrypt"])).toMatchObject({ code: 0 });
  await service.plinth.restart();
  expect(await outputValues(client, workspace)).toEqual({ a: "kept" });
  expect(await outputValues(client, rotated)).toEqual({ a: null });
  await applied(client, workspace, holding("changed"));
  expect(await keyIds()).toEqual([3]);
  const asAgent = await new Client(client.url, pool.token).request("GET", "/v1/token");
  expectProblem(asAgent, 401, "unauthenticated", 'of the pool "rekeyed"');
  expect((await hook.next("run.applied")).data).toMatchObject({ workspace });
  expect((await items(client, `${hook.path}/deliveries`)).at(-1)).toMatchObject({ payload: { type: "webhook.test" } });
  expect(await client.get(`/api/v2/configuration-versions/${version}`)).toMatchObject({
    data: { attributes: { status: "uploaded" } },
  });
});

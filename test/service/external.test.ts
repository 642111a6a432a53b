import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { Client } from "../support/client.js";
import { serve, spawnPlinth } from "../support/plinth.js";
import { query } from "../support/postgres.js";
import { freePort } from "../support/process.js";
import { applied, holding, outputValues } from "./harness.js";
import { serviceSuites } from "./suites/index.js";

const service = serviceSuites("external");

test("the database holds no value in the clear, and no input once the run has ended", async () => {
  const { client, plinth } = service;
  const [database, secret] = [plinth.env.DATABASE_URL ?? "", "open-sesame"];
  const workspace = await client.createWorkspace({ description: secret });
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/KEY`, { value: secret, kind: "env" });
  const { id } = await applied(client, workspace, holding(secret), { env: { OTHER: secret }, message: secret });

  const tables = await query<{ name: string }>(
    database,
    "select tablename as name from pg_tables where schemaname = 'public'",
  );
  const dump = await Promise.all(tables.map(({ name }) => query(database, `select t::text from ${name} t`)));
  for (const text of [secret, plinth.token]) {
    expect(JSON.stringify(dump).includes(text)).toBe(false);
    expect(JSON.stringify(dump).includes(Buffer.from(text).toString("hex"))).toBe(false);
    expect(plinth.server.output.includes(text)).toBe(false);
  }
  expect(await query(database, "select inputs from runs where id = $1", [id])).toEqual([{ inputs: null }]);
});

test("without Redis the queue lives in Postgres", async () => {
  const { plinth } = service;
  const PORT = String(await freePort());
  const env = { ...plinth.env, PORT, REDIS_URL: undefined, DATABASE_URL: await plinth.postgres?.createDatabase() };
  const server = await serve([], env);
  const client = new Client(`http://127.0.0.1:${PORT}`, plinth.token);
  await applied(client, await client.createWorkspace(), holding("queued in Postgres"));
  expect((await server.stop()).code).toBe(0);
});

test("a wrong key stops the start, and a key can be changed", async () => {
  const { client, plinth } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("kept"));
  await plinth.server.stop();

  const env = { ...plinth.env, PLINTH_ENCRYPTION_KEY: randomBytes(32).toString("base64") };
  const refused = await spawnPlinth(["serve"], env).finished;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("PLINTH_ENCRYPTION_KEY") });

  const flags = ["--workers", "0"];
  await (await serve(flags, { ...env, PLINTH_PREVIOUS_ENCRYPTION_KEY: plinth.env.PLINTH_ENCRYPTION_KEY })).stop();
  const server = await serve(flags, env);
  expect(await outputValues(client, workspace)).toEqual({ a: "kept" });
  await server.stop();
});

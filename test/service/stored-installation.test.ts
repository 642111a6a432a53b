// `npm run store-installation` adds one for a release. One that has been released is never made again.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { StoredInstallation } from "../../scripts/store-installation.js";
import { Client, type Run } from "../support/client.js";
import { projectDirectory, serve, spawnPlinth, type Variables } from "../support/plinth.js";
import { startPostgres } from "../support/postgres.js";
import { freePort } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { expectProblem, items, outputValues } from "./harness.js";

const installations = join(projectDirectory, "test/service/stored-installations");

async function succeed(args: string[], env: Variables): Promise<void> {
  const { code, stderr } = await spawnPlinth(args, env).finished;
  expect(code, stderr).toBe(0);
}

test.each(readdirSync(installations))(
  "the installation of %s opens embedded, and moves on to Postgres",
  async (release) => {
    const stored: StoredInstallation = JSON.parse(readFileSync(join(installations, release, "expected.json"), "utf8"));
    const PORT = String(await freePort());
    const common = {
      PORT,
      PLINTH_ENCRYPTION_KEY: stored.encryptionKey,
      PLINTH_RETENTION_DAYS: "0",
      PLINTH_SPARE_RUNNERS: "0",
    };
    const client = new Client(`http://127.0.0.1:${PORT}`, stored.token);

    async function open(flags: string[], env: Variables): Promise<() => Promise<unknown>> {
      const server = await serve(flags, env);
      onTestFinished(async () => void (await server.stop("SIGKILL")));
      for (const [path, reply] of Object.entries(stored.replies))
        expect(await client.get(path), path).toMatchObject(reply);
      return () => server.stop();
    }

    const embedded = { ...common, PLINTH_DATA_DIR: temporaryDirectory() };
    await succeed(["restore", join(installations, release, "backup.gz")], embedded);
    // A PGlite with another major version would strand every existing data directory.
    expect(readFileSync(join(embedded.PLINTH_DATA_DIR, "database/PG_VERSION"), "utf8").trim()).toBe(
      stored.embeddedPostgres,
    );
    const stop = await open(["--workers", "0"], embedded);
    await stop();

    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    const external = {
      ...common,
      PLINTH_DATA_DIR: temporaryDirectory(),
      DATABASE_URL: await postgres.createDatabase(),
    };
    const file = join(temporaryDirectory(), "backup.gz");
    await succeed(["reencrypt"], embedded);
    await succeed(["backup", file], embedded);
    await succeed(["restore", file], external);
    await open([], external);

    // Lists read a copy of the outcome.
    const listed = await items<Run>(client, "/v1/runs");
    // Earlier releases did not count what an apply did, and a guess could be false.
    expect(listed.filter((run) => "result" in run)).toEqual([]);
    for (const id of stored.otherWaitingRuns ?? []) {
      const { diagnostics } = await client.get<Run>(`/v1/runs/${id}`);
      for (const diagnostic of diagnostics)
        expect(diagnostic).toMatchObject({ code: "unclassified", category: "unknown" });
      expect(listed.find((run) => run.id === id)?.diagnostics).toEqual(diagnostics);
      // The apply repeats the plan's warnings, now with their codes, and each is kept once.
      expect(await client.apply(id)).toMatchObject({ status: "applied", diagnostics });
    }
    expect(await client.get(`/v1/runs/${stored.waitingRun}/review`)).toMatchObject({
      base: { status: "compared" },
      commands: null,
    });
    expect(await client.apply(stored.waitingRun)).toMatchObject({
      status: "applied",
      stateVersion: 3,
      result: { failed: 0, inDoubt: 0, notStarted: 0 },
    });
    expect(await outputValues(client, "web")).toEqual({ size: 3 });
    // Its saved plan was applied, but the stored identity has no issuer for a new one.
    const refused = await client.expectOk("POST", "/v1/workspaces/web/runs?wait=120", { variables: { size: 3 } });
    expect(refused.body).toMatchObject({
      status: "failed",
      diagnostics: [{ detail: expect.stringContaining("PLINTH_PUBLIC_URL") }],
    });
    const asking = await client.request("PUT", "/v1/workspaces/web", { identity: { other: { audience: "vault" } } });
    expectProblem(asking, 400, "invalid_request", "PLINTH_PUBLIC_URL");
    await client.expectOk("PUT", "/v1/workspaces/web", { identity: {} });
    const again = await client.expectOk("POST", "/v1/workspaces/web/runs?wait=120", { variables: { size: 3 } });
    expect(again.body).toMatchObject({ status: "planned", hasChanges: false });
    expect(await items(client, "/v1/audit")).toContainEqual(expect.objectContaining({ operation: "createToken" }));
  },
  400_000,
);

test("a root module with another backend is held, though an earlier release made the last apply", async () => {
  const directory = join(installations, "4cd5ab8");
  const stored: StoredInstallation = JSON.parse(readFileSync(join(directory, "expected.json"), "utf8"));
  const PORT = String(await freePort());
  const env = {
    PORT,
    PLINTH_ENCRYPTION_KEY: stored.encryptionKey,
    PLINTH_DATA_DIR: temporaryDirectory(),
    PLINTH_SPARE_RUNNERS: "0",
  };
  await succeed(["restore", join(directory, "backup.gz")], env);
  const server = await serve([], env);
  onTestFinished(async () => void (await server.stop("SIGKILL")));
  const client = new Client(`http://127.0.0.1:${PORT}`, stored.token);

  // Once this is applied, the bundle with the block is no longer the last.
  const copy = 'resource "terraform_data" "copy" {}';
  expect(await client.apply((await client.run("reader", { "main.tf": copy })).id)).toMatchObject({ status: "applied" });
  const other = await client.run("reader", { "main.tf": `terraform {\nbackend "s3" { key = "other" }\n}\n${copy}` });
  expect(other.gates).toContainEqual({
    name: "other-root",
    status: "held",
    message: expect.stringContaining('key = "reader"'),
  });
}, 200_000);

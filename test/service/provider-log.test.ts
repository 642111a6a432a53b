// What real providers log under TF_LOG, on the service's own workers and through a separate agent.
import { expect, test } from "vitest";
import { Checkout } from "../cli/checkout.js";
import { ruleFor, tokenFor } from "../rules/support.js";
import type { Run } from "../support/client.js";
import { waitFor } from "../support/process.js";
import { providerMirror } from "../support/toolchain.js";
import { applied, expectProblem, items, useService } from "./harness.js";
import { dumpDatabase } from "./inspection.js";
import { leaksOf } from "./read-everything.js";

const service = useService({
  mode: "external",
  onAgent: true,
  env: { PLINTH_PROVIDER_MIRROR: providerMirror(), PLINTH_MAX_PROVIDER_LOG_MB: "1" },
});

const pathOf = ({ id }: Run): string => `/v1/runs/${id}/provider-log`;
const logOf = async (run: Run): Promise<string> => (await service.client.expectOk("GET", pathOf(run))).text;
const levelsIn = (log: string): string[] => [...new Set(log.match(/(?<=^\S+ \[)[A-Z]+(?=\] provider\.)/gm))].sort();

const ID = 'resource "random_id" "a" { byte_length = 4 }\n';
/** At the level TRACE, this provider logs what its program writes to standard error. */
const external = (script: string): string =>
  `data "external" "a" { program = ["sh", "-c", ${JSON.stringify(`${script} >&2; echo {}`)}] }\n`;

test.each([
  { where: "an agent", settings: {} },
  { where: "a worker", settings: { pool: null } },
])("keeps the log of a plan and its apply on $where, for `secrets` alone", async ({ settings }) => {
  const { client } = service;
  const workspace = await client.createWorkspace(settings);
  const stored = { kind: "env", value: "stored-credential", sensitive: true };
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/STORED`, stored);
  const files = { "main.tf": ID + external('echo "só $STORED $API_TOKEN $(echo ONLY-LOGGED | tr A-Z a-z)"') };
  const run = await applied(client, workspace, files, { env: { TF_LOG: "trace", API_TOKEN: "own-credential" } });

  const { text, headers } = await client.expectOk("GET", pathOf(run));
  expect(headers.get("content-type")).toBe("text/plain; charset=utf-8");
  expect(text).toMatch(/\[TRACE\] provider\.random: .*PlanResourceChange.*provider\.random: .*ApplyResourceChange/s);
  expect(text).toContain("só (sensitive value) (sensitive value) only-logged");

  const dump = await dumpDatabase(service.plinth.env.DATABASE_URL ?? "");
  expect(dump).toContain("provider_logs");
  for (const encoding of ["utf8", "hex"] as const) {
    expect(dump).not.toContain(Buffer.from("only-logged").toString(encoding));
  }
  expect(await leaksOf(/only-logged/, client, workspace)).toEqual([]);
  expectProblem(await (await tokenFor(client, "worker")).request("GET", pathOf(run)), 403, "forbidden", "secrets");
  const audit = await items(client, `/v1/audit?workspace=${workspace}&action=getProviderLog`);
  expect(audit.filter(({ status }) => status === 200)).toHaveLength(1);
});

test("keeps entries from the level up, which each provider can have its own of", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const plan = (env: object) => client.run(workspace, { "main.tf": ID + external("true") }, { env, speculative: true });
  expect(levelsIn(await logOf(await plan({ TF_LOG: "trace", TF_LOG_PROVIDER: "DEBUG" })))).toEqual(["DEBUG"]);
  const ofOne = await logOf(await plan({ TF_LOG_PROVIDER_EXTERNAL: "trace" }));
  expect(new Set(ofOne.match(/(?<=\] provider\.)\w+/g))).toEqual(new Set(["external"]));
  for (const env of [{}, { TF_LOG: "off" }]) {
    expectProblem(await client.request("GET", pathOf(await plan(env))), 404, "provider_log_not_found", "TF_LOG");
  }
});

test("keeps the end of a long log, and says how much is left out", async () => {
  const files = { "main.tf": 'resource "random_id" "a" {\n count = 40\n byte_length = 4\n}' };
  const run = await applied(service.client, await service.client.createWorkspace(), files, { env: { TF_LOG: "1" } });
  const log = await logOf(run);
  expect(log).toMatch(/^\(\d+ bytes are left out here, since .*PLINTH_MAX_PROVIDER_LOG_MB\.\)\n/);
  expect(log.slice(-20_000)).toContain("ApplyResourceChange");
  expect(Buffer.byteLength(log) / 2 ** 20).toBeCloseTo(1, 0);
});

test("shows what a run that hangs is doing", async () => {
  const { client } = service;
  const files = { "main.tf": external("sleep 600") };
  const run = await client.submit(await client.createWorkspace(), files, { env: { TF_LOG: "trace" } });
  await waitFor("the program is logged", async () =>
    (await client.request("GET", pathOf(run))).text.includes("Executing external program"),
  );
  await client.expectOk("POST", `/v1/runs/${run.id}/cancel`, { force: true });
  expect(await client.settled(run.id)).toMatchObject({ status: "canceled" });
  expect(await logOf(run)).toContain("sleep 600");
});

test("under a rule, an apply is logged only if its approvers could see that it would be", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await ruleFor(client, workspace, { approvals: 1 });
  const author = await tokenFor(client, "author");
  const logged = await author.run(workspace, { "main.tf": ID }, { env: { TF_LOG: "debug" } });
  expect(JSON.stringify((await client.get(`/v1/runs/${logged.id}/review`)).env)).toContain('"TF_LOG"');
  const { id } = await author.run(workspace, { "main.tf": ID });
  const approval = await client.request("POST", `/v1/runs/${id}/apply`, { env: { TF_LOG: "debug" } });
  expectProblem(approval, 403, "forbidden", "TF_LOG");
});

test("the command passes TF_LOG on and prints the log, and drift checks do not miss the variable", async () => {
  const checkout = new Checkout(service.plinth, { "main.tf": ID });
  checkout.env.TF_LOG = "debug";
  await checkout.ok("apply", "-auto-approve");
  const [run] = (await checkout.runs()) as [Run];
  const log = await logOf(run);
  expect(log).toContain("provider.random");
  expect(await checkout.ok("runs", "provider-log", run.id)).toBe(log);
  expect(await checkout.json("runs", "provider-log", run.id)).toEqual({ log });
  await checkout.ok("workspace", "drift");
});

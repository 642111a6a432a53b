import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openKeyring } from "../../src/service/store/keys.js";
import { query } from "../support/postgres.js";
import { waitFor } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { providerMirror, tool } from "../support/toolchain.js";
import { applied, expectProblem, items, outputValues, useService } from "./harness.js";
import { dumpDatabase, withPool } from "./inspection.js";

const dataDirectory = temporaryDirectory();
const service = useService({
  mode: "external",
  env: {
    PATH: `${dirname(tool("bwrap"))}:${process.env.PATH}`,
    PLINTH_PROVIDER_MIRROR: providerMirror(),
    PLINTH_ISOLATION: "namespaces",
    PLINTH_DATA_DIR: dataDirectory,
    PLINTH_LOG_LEVEL: "trace",
    PLINTH_PUBLIC_URL: "https://plinth.invalid",
    SERVICE_SETTING: "marker-of-the-settings",
  },
});

const database = (): string => service.plinth.env.DATABASE_URL ?? "";

test("a bundle's code finds nothing of the service, or of another run", async () => {
  const { client, plinth } = service;
  await expect
    .poll(() => client.get("/v1/system"), { timeout: 60_000 })
    .toMatchObject({ isolation: "namespaces", workers: [{ slots: 4 }] });
  const keyFile = join(dataDirectory, "encryption-key");
  writeFileSync(keyFile, "marker-of-the-key");

  const command = 'cp notes "$HOME"; cp notes "$TMPDIR"; echo waiting now; sleep 600';
  const neighbour = await client.submit(
    await client.createWorkspace(),
    {
      notes: "marker-of-the-neighbour",
      "main.tf": `resource "terraform_data" "a" {\nprovisioner "local-exec" { command = ${JSON.stringify(command)} }\n}`,
    },
    { autoApply: true, env: { NEIGHBOUR: "marker-of-the-neighbour" } },
  );
  onTestFinished(async () => {
    await client.request("POST", `/v1/runs/${neighbour.id}/cancel`, { force: true });
  });
  await waitFor("the neighbour is at work", async () =>
    (await client.events(neighbour.id)).some(({ message }) => message.endsWith("waiting now")),
  );

  const serviceFiles = [keyFile, `/proc/${plinth.server.pid}/environ`];
  const files = {
    notes: "marker-of-this-run",
    "look.sh": `
      found=$({ env; cat ${serviceFiles.join(" ")}; grep -rah . /plinth "$HOME" "$TMPDIR"; } 2>/dev/null |
        grep -ao 'marker-of-[a-z-]\\+' | sort -u | xargs)
      echo "{\\"found\\": \\"$found\\"}"`,
    "main.tf": `
      data "external" "look" { program = ["sh", "look.sh"] }
      resource "terraform_data" "a" {
        provisioner "local-exec" { command = "sh look.sh" }
      }
      output "external" { value = data.external.look.result.found }
      output "own" { value = file("notes") }`,
  };
  const workspace = await client.createWorkspace();
  const { id } = await applied(client, workspace, files);
  expect(await outputValues(client, workspace)).toEqual({
    external: "marker-of-this-run",
    own: "marker-of-this-run",
  });
  expect((await client.events(id)).map(({ message }) => message).join("\n")).toContain(
    '{"found": "marker-of-this-run"}',
  );

  const calls = [...serviceFiles.map((path) => `file("${path}")`), `fileset("${dataDirectory}", "**")`];
  const outputs = calls.map((call, index) => `output "o${index}" { value = ${call} }`).join("\n");
  expect(await client.run(workspace, { "main.tf": outputs })).toMatchObject({
    status: "failed",
    diagnostics: calls.map(() => ({ code: "file_outside_bundle" })),
  });

  const reading = { "main.tf": `data "local_file" "key" { filename = "${keyFile}" }` };
  expect(await client.run(workspace, reading)).toMatchObject({
    status: "failed",
    diagnostics: [{ detail: expect.stringContaining("no such file") }],
  });
});

test("neither a plan's code nor a masked read gets an apply-only variable", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const variable = { value: "granted", kind: "env", applyOnly: true };
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/WRITE`, variable);
  expect(await items(client, `/v1/workspaces/${workspace}/variables`)).toMatchObject([{ value: null }]);
  await applied(client, workspace, {
    "show.sh": 'echo "{\\"write\\": \\"$WRITE\\"}"',
    "main.tf": `
      resource "terraform_data" "a" {}
      data "external" "plan" { program = ["sh", "show.sh"] }
      data "external" "apply" {
        program    = ["sh", "show.sh"]
        depends_on = [terraform_data.a]
      }
      output "write" { value = [data.external.plan.result.write, data.external.apply.result.write] }`,
  });
  expect(await outputValues(client, workspace)).toEqual({ write: ["", "granted"] });
});

test("a variable that is only stored as sensitive is masked in the plan, and marks nothing in the revealed one", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/stored`, { value: "hush", sensitive: true });
  const { id } = await client.run(workspace, { "main.tf": 'variable "stored" {}\noutput "a" { value = var.stored }' });
  expect(await client.get(`/v1/runs/${id}/plan`)).toMatchObject({
    variables: { stored: { value: null, sensitive: true } },
    output_changes: { a: { after: null, after_sensitive: true } },
  });
  expect(await client.get(`/v1/runs/${id}/plan?reveal=true`)).toMatchObject({
    output_changes: { a: { after: "hush", after_sensitive: false } },
  });
});

test("no secret is in a masked view, an event, a diagnostic, the log or a dump, and ephemeral ones are not kept", async () => {
  const { client, plinth } = service;
  const workspace = await client.createWorkspace({ identity: { other: { audience: "vault" } } });
  const base = `/v1/workspaces/${workspace}`;
  await client.expectOk("PUT", `${base}/variables/stored`, { value: "hush-stored-input", sensitive: true });
  await client.expectOk("PUT", `${base}/variables/STORED`, { value: "hush-stored-env", kind: "env", sensitive: true });
  const config = `
    variable "stored" { sensitive = true }
    variable "given" { sensitive = true }
    variable "passing" { ephemeral = true }
    variable "fail" { default = false }
    resource "random_password" "a" {
      length           = 16
      override_special = "~"
      min_special      = 16
    }
    resource "terraform_data" "a" {
      triggers_replace = [var.stored, var.given, random_password.a.result]
      provisioner "local-exec" { command = "echo $STORED $CI_TOKEN" }
      provisioner "local-exec" { command = "echo \${var.passing} \${var.given} \${random_password.a.result}" }
    }
    resource "terraform_data" "failing" {
      count = var.fail ? 1 : 0
      provisioner "local-exec" { command = "echo $STORED $CI_TOKEN >&2; exit 1" }
    }
    check "a" {
      assert {
        condition     = var.stored == ""
        error_message = "Not empty."
      }
    }
    output "secret" {
      value     = var.given
      sensitive = true
    }`;
  const run = (given: string, more: object = {}): ReturnType<typeof client.run> =>
    client.run(
      workspace,
      { "main.tf": config },
      {
        autoApply: true,
        variables: { given, passing: "hush-fleeting-input", ...more },
        env: { CI_TOKEN: "hush-fleeting-env" },
      },
    );
  const runs = [await run("hush-given-first"), await run("hush-given-second", { fail: true })];
  runs.push(await run("hush-given-third", { fail: "neither" }));
  expect(runs.map(({ status }) => status)).toEqual(["applied", "failed", "failed"]);
  const refused = await client.request("POST", `${base}/runs`, '{"variables": {"given": "hush-unfinished');
  expectProblem(refused, 400, "invalid_json");

  const views = [
    ...["", "/variables", "/variables/stored", "/runs", "/outputs", "/snapshot", "/resources", "/states"].map(
      (path) => base + path,
    ),
    ...[`${base}/states/2/diff?from=1`, "/v1/audit", "/v1/tokens", "/v1/system", "/metrics"],
    ...runs.map(({ id }) => `/v1/runs/${id}/events`),
    ...runs
      .slice(0, 2)
      .flatMap(({ id }) => ["json", "text", "markdown"].map((format) => `/v1/runs/${id}/plan?format=${format}`)),
  ];
  const texts = new Map([["the refusal", refused.text]]);
  for (const path of views) texts.set(path, (await client.expectOk("GET", path)).text);
  texts.set("the log", plinth.server.output).set("the dump", await dumpDatabase(database()));
  const secrets = ["hush-", "~".repeat(16), "PRIVATE KEY", plinth.token, plinth.env.PLINTH_ENCRYPTION_KEY ?? ""];
  const forms = secrets.flatMap((secret) => [secret, Buffer.from(secret).toString("hex")]);
  expect(
    [...texts].flatMap(([name, text]) => forms.filter((form) => text.includes(form)).map((form) => `${name}: ${form}`)),
  ).toEqual([]);
  expect(plinth.server.output).not.toContain(new URL(database()).password);

  // Even the holder of the key finds only what had to be kept.
  const key = Buffer.from(plinth.env.PLINTH_ENCRYPTION_KEY ?? "", "base64");
  const keyring = await withPool(database(), (pool) => openKeyring(pool, key, undefined));
  const decrypted = await dumpDatabase(database(), keyring);
  expect([decrypted.includes("hush-given-second"), decrypted.includes("hush-fleeting")]).toEqual([true, false]);
});

test("a secret is revealed only once the audit log has the entry", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/a`, { value: "hush-audited", sensitive: true });
  const path = `/v1/workspaces/${workspace}/variables/a?reveal=true`;
  expect(await client.get(path)).toMatchObject({ value: "hush-audited" });
  expect(await items(client, `/v1/audit?workspace=${workspace}`)).toContainEqual(
    expect.objectContaining({ url: path, tokenName: "admin" }),
  );

  await query(database(), "alter table audit_entries add constraint refuses check (false) not valid");
  const reply = await client.request("GET", path);
  await query(database(), "alter table audit_entries drop constraint refuses");
  expect([reply.status, reply.text.includes("hush-")]).toEqual([500, false]);
});

test("the audit log has an approval while its request still waits, and a forced cancellation", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const config = 'resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "sleep 600" }\n}';
  const { id } = await client.run(workspace, { "main.tf": config });
  const entryOf = (operation: string): Promise<unknown> =>
    waitFor(`${operation} is in the audit log`, async () =>
      (await items(client, `/v1/audit?workspace=${workspace}`)).find((entry) => entry.operation === operation),
    );
  const approval = client.request("POST", `/v1/runs/${id}/apply?wait=300`, {});
  expect(await entryOf("applyRun")).toMatchObject({ tokenName: "admin", url: expect.stringContaining(id) });
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  expect(await entryOf("cancelRun")).toMatchObject({ details: { force: true } });
  expect((await approval).body).toMatchObject({ status: "canceled" });
});

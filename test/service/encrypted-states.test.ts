// States that OpenTofu has encrypted. `tofu` writes each of them here.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { asEncryptedState, decryptState } from "../../src/providers/backends/encrypted-state.js";
import { spawnPlinth, type Variables } from "../support/plinth.js";
import { type Finished, run } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { referenceEnvironment, tool } from "../support/toolchain.js";
import { addresses, applied, expectProblem, outputValues, useService } from "./harness.js";

const service = useService({ mode: "embedded", env: { PLINTH_MAX_PASSPHRASE_ITERATIONS: "300000" } });

const PASSPHRASE = "correct-horse-battery-stäple";
const MAIN = 'resource "terraform_data" "a" { input = "kept" }\noutput "name" { value = "net" }\n';

const pbkdf2 = (name: string, ...lines: string[]): string =>
  `key_provider "pbkdf2" "${name}" {\n iterations = 200000\n${lines.join("\n")}\n}\n`;
const usedForState = (...lines: string[]): string =>
  `method "aes_gcm" "m" {\n keys = key_provider.pbkdf2.k\n${lines.join("\n")}\n}\nstate { method = method.aes_gcm.m }\n`;
const block = (body: string): string => `terraform {\n encryption {\n${body}}\n}\n`;

const LITERAL = pbkdf2("k", `passphrase = "${PASSPHRASE}"`) + usedForState();
const FROM_VARIABLE = `variable "secret" { sensitive = true }\n${block(pbkdf2("k", "passphrase = var.secret") + usedForState())}`;

async function tofu(cwd: string, ...args: string[]): Promise<void> {
  const env = { ...referenceEnvironment(), TF_VAR_secret: PASSPHRASE };
  const { code, stderr } = await run(tool("tofu"), args, { cwd, env });
  expect(code, stderr).toBe(0);
}

async function encryptedRoot(settings: string): Promise<string> {
  const directory = temporaryDirectory({ "main.tf": MAIN, "encryption.tf": settings });
  await tofu(directory, "apply", "-auto-approve");
  return directory;
}

const stateIn = (directory: string): Buffer => readFileSync(join(directory, "terraform.tfstate"));

function plinth(args: string[], env: Variables = {}, cwd?: string): Promise<Finished> {
  return spawnPlinth(args, { PLINTH_URL: service.plinth.url, PLINTH_TOKEN: service.plinth.token, ...env }, cwd)
    .finished;
}

let root: string;
let chained: string;
beforeAll(async () => {
  const chain = pbkdf2("j", `passphrase = "${PASSPHRASE}"`) + pbkdf2("k", "chain = key_provider.pbkdf2.j");
  [root, chained] = await Promise.all([encryptedRoot(FROM_VARIABLE), encryptedRoot(block(chain + usedForState()))]);
});

test("a key may be short, have an alias or come from a chain, and a method may have additional data", async () => {
  const key = pbkdf2(
    "k",
    `passphrase = "${PASSPHRASE}"`,
    "key_length = 16",
    'hash_function = "sha256"',
    'encrypted_metadata_alias = "mine"',
  );
  const tuned = await encryptedRoot(block(key + usedForState("aad = [1, 2]")));
  const workspace = await service.client.createWorkspace();
  expect(await plinth(["state", "push", "terraform.tfstate", "-w", workspace], {}, tuned)).toMatchObject({ code: 0 });
  expect(await addresses(service.client, workspace)).toEqual(["terraform_data.a"]);
  const state = asEncryptedState(stateIn(chained));
  expect(String(state && (await decryptState(state, { passphrases: ["another", PASSPHRASE] })))).toContain('"kept"');
});

test("the API takes the passphrase in a header, and keeps it nowhere", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const put = (state: Buffer, passphrase?: string) =>
    client.request(
      "PUT",
      `/v1/workspaces/${workspace}/state`,
      state,
      passphrase ? { "state-passphrase": Buffer.from(passphrase).toString("latin1") } : {},
    );
  expectProblem(await put(stateIn(root)), 400, "invalid_state", "State-Passphrase");
  expectProblem(await put(stateIn(root), `${PASSPHRASE}!`), 400, "invalid_state", "does not open");
  expectProblem(await put(stateIn(chained), PASSPHRASE), 413, "request_too_large", "PLINTH_MAX_PASSPHRASE_ITERATIONS");
  const ofKms = {
    ...JSON.parse(String(stateIn(root))),
    meta: { "key_provider.aws_kms.main": btoa('{"ciphertext_blob":"AA=="}') },
  };
  expectProblem(
    await put(Buffer.from(JSON.stringify(ofKms)), PASSPHRASE),
    400,
    "invalid_state",
    'key provider "aws_kms"',
  );

  expect((await put(stateIn(root), PASSPHRASE)).status).toBe(200);
  expect(await addresses(client, workspace)).toEqual(["terraform_data.a"]);
  expect(JSON.stringify(await client.get("/v1/audit")) + service.plinth.server.output).not.toContain("correct-horse");
});

test("the command finds the passphrase in the environment, and says where it looks", async () => {
  const push = async (env: Variables): Promise<Finished> =>
    plinth(["state", "push", join(root, "terraform.tfstate"), "-w", await service.client.createWorkspace()], env);
  const results = await Promise.all(
    [{ PLINTH_STATE_PASSPHRASE: PASSPHRASE }, { TF_ENCRYPTION: LITERAL }, {}].map(push),
  );
  expect(results).toMatchObject([
    { code: 0 },
    { code: 0 },
    { code: 1, stderr: expect.stringContaining("PLINTH_STATE_PASSPHRASE") },
  ]);
});

test("a run ignores the block with a notice, but opens a remote state with it", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const files = {
    "main.tf": `data "terraform_remote_state" "r" {\n backend = "local"\n config = { path = "net.json" }\n}
      output "name" { value = data.terraform_remote_state.r.outputs.name }`,
    "net.json": String(stateIn(root)),
  };
  const { diagnostics } = await applied(
    client,
    workspace,
    { ...files, "encryption.tf": FROM_VARIABLE },
    { variables: { secret: PASSPHRASE } },
  );
  expect(diagnostics).toMatchObject([{ severity: "warning", code: "encryption_block_ignored" }]);
  expect(await outputValues(client, workspace)).toEqual({ name: "net" });
  expect(await client.run(workspace, files, { env: { TF_ENCRYPTION: LITERAL } })).toMatchObject({ status: "planned" });
  expect((await client.run(workspace, files)).diagnostics).toMatchObject([
    { detail: expect.stringContaining("TF_ENCRYPTION") },
  ]);
});

test("migrate moves an encrypted root in, and never writes its state back in the clear", async () => {
  const directory = temporaryDirectory({
    "plinth.yaml": "workspaces:\n  encrypted: { directory: . }\n",
    "main.tf": MAIN,
    "encryption.tf": FROM_VARIABLE,
    "terraform.tfstate": String(stateIn(root)),
  });
  const env = { TF_VAR_secret: PASSPHRASE };
  const moved = await plinth(["migrate", "-auto-approve", "-detailed-exitcode"], env, directory);
  expect(moved.code, moved.stdout + moved.stderr).toBe(0);
  await applied(service.client, "encrypted", { "main.tf": `${MAIN}resource "terraform_data" "b" {}` });

  const back = await plinth(["migrate", "--out", "-auto-approve"], env, directory);
  expect(back.stdout + back.stderr).toContain("tofu state push");
  expect(stateIn(directory)).toEqual(stateIn(root));
  writeFileSync(join(directory, "pulled.json"), (await plinth(["state", "pull", "-w", "encrypted"])).stdout);
  await tofu(directory, "state", "push", "pulled.json");
  const state = asEncryptedState(stateIn(directory));
  expect(String(state && (await decryptState(state, { passphrases: [PASSPHRASE] })))).toContain('"name":"b"');
});

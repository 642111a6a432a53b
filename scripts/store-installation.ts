// Stores a small installation of this release, which test/service/stored-installation.test.ts makes every later one open.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../test/support/client.js";
import { projectDirectory, spawnPlinth, startPlinth } from "../test/support/plinth.js";

export interface StoredInstallation {
  /** Made for this installation, and guarding nothing else. */
  readonly encryptionKey: string;
  readonly token: string;
  /** The major version that wrote the embedded database's files, which no other can open. */
  readonly embeddedPostgres: string;
  readonly waitingRun: string;
  /** By path, what the API answered. */
  readonly replies: Readonly<Record<string, object>>;
}

const files = {
  "main.tf": `
    variable "size" { type = number }
    variable "password" { sensitive = true }
    resource "terraform_data" "a" {
      count = var.size
      input = "item \${count.index}"
    }
    module "m" {
      source = "./m"
      value  = var.password
    }
    output "size" { value = length(terraform_data.a) }`,
  "m/main.tf": 'variable "value" {}\nresource "terraform_data" "b" { triggers_replace = var.value }',
};

const { version } = JSON.parse(readFileSync(join(projectDirectory, "package.json"), "utf8"));
const directory = join(projectDirectory, "test/service/stored-installations", version);
const plinth = await startPlinth({ mode: "embedded" });
const { client, env } = plinth;
const web = "/v1/workspaces/web";

async function run(size: number, autoApply: boolean): Promise<Run> {
  const settled = await client.run("web", files, { variables: { size }, autoApply });
  if (settled.diagnostics.length > 0) throw new Error(JSON.stringify(settled.diagnostics));
  return settled;
}

await client.expectOk("PUT", web, { description: "Stored", identity: { other: { audience: "vault" } } });
await client.expectOk("PUT", `${web}/variables/password`, { value: "stored-password", sensitive: true });
await client.expectOk("PUT", "/v1/variable-sets/shared", { workspaces: ["*"] });
await client.expectOk("PUT", "/v1/variable-sets/shared/variables/REGION", { value: "north", kind: "env" });
const grant = { name: "operator", actions: ["read", "plan", "apply", "secrets", "admin"], workspaces: ["*"] };
const { token } = (await client.expectOk<{ token: string }>("POST", "/v1/tokens", grant)).body;
await run(1, true);
const [last, waiting] = [await run(2, true), await run(3, false)];

const paths = [
  ...["", "/state", "/states", "/states/2/diff?from=1", "/outputs", "/variables?reveal=true"].map((path) => web + path),
  ...["", "/events", "/plan"].map((path) => `/v1/runs/${last.id}${path}`),
  `/v1/runs/${waiting.id}`,
  "/v1/variable-sets/shared/variables",
  "/.well-known/jwks.json",
];
const stored: StoredInstallation = {
  encryptionKey: env.PLINTH_ENCRYPTION_KEY ?? "",
  token,
  embeddedPostgres: readFileSync(join(env.PLINTH_DATA_DIR ?? "", "database/PG_VERSION"), "utf8").trim(),
  waitingRun: waiting.id,
  replies: Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await client.get(path)]))),
};
await plinth.server.stop();

mkdirSync(directory, { recursive: true });
const { code, stderr } = await spawnPlinth(["backup", join(directory, "backup.gz")], env).finished;
if (code !== 0) throw new Error(stderr);
writeFileSync(join(directory, "expected.json"), `${JSON.stringify(stored)}\n`);
console.log(`Stored the installation in ${directory}.`);

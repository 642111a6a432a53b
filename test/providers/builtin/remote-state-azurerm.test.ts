import { request as forward } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BlobServiceClient, ContainerSASPermissions, StorageSharedKeyCredential } from "@azure/storage-blob";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { stringValue } from "../../../src/language/values/value.js";
import { type Azurite, startAzurite } from "../../support/azurite.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { type Cloud, type Reader, readName, readNameWithTofu, startCloud, stateWith } from "./cloud-support.js";

const KEY = Buffer.alloc(32, 7).toString("base64");
const LOGIN = "https://login.cloud.test";
const principal = { tenant_id: "tenant", client_id: "client" };
const account = { subscription_id: "sub", resource_group_name: "group" };
/** As a workspace's identity sets them. */
const identity = {
  ARM_USE_OIDC: "true",
  ARM_OIDC_TOKEN_FILE_PATH: join(temporaryDirectory({ token: "run-token" }), "token"),
  ARM_TENANT_ID: "tenant",
  ARM_CLIENT_ID: "client",
};
const documents: Readonly<Record<string, object>> = {
  "/metadata/endpoints": {
    name: "test",
    authentication: { loginEndpoint: LOGIN, audiences: ["https://arm.cloud.test"] },
    resourceManager: "https://arm.cloud.test",
    suffixes: { storage: "cloud.test" },
  },
  "/tenant/v2.0/.well-known/openid-configuration": {
    issuer: `${LOGIN}/tenant/v2.0`,
    authorization_endpoint: `${LOGIN}/tenant/authorize`,
    token_endpoint: `${LOGIN}/tenant/token`,
    jwks_uri: `${LOGIN}/tenant/keys`,
  },
  "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Storage/storageAccounts/acme/listKeys": {
    keys: [{ value: KEY, permissions: "FULL" }],
  },
};

let azurite: Azurite;
let cloud: Cloud;
let sasToken: string;
let cuts = 0;

// Azurite checks keys and signatures. It knows no Entra ID, so a blob that is read with a token is served here.
beforeAll(async () => {
  azurite = await startAzurite("acme", KEY);
  const service = new BlobServiceClient(`${azurite.url}/acme`, new StorageSharedKeyCredential("acme", KEY));
  const { containerClient: container } = await service.createContainer("states");
  for (const name of ["a/net", "a/netenv:blue", "cut"]) {
    await container.getBlockBlobClient(name).uploadData(Buffer.from(stateWith(name)));
  }
  const grant = { permissions: ContainerSASPermissions.parse("rl"), expiresOn: new Date(Date.now() + 3_600_000) };
  sasToken = new URL(await container.generateSasUrl(grant)).search;

  cloud = await startCloud(async (request, response) => {
    const { url = "", method, headers } = request;
    const json = (reply: object, status = 200): unknown =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
    const path = url.split("?")[0] ?? "";
    const form = new URLSearchParams(await text(request));
    if (path === "/tenant/token") {
      const proof = form.get("client_secret") ?? form.get("client_assertion");
      if (proof === "wrong") return json({ error: "invalid_client", error_description: "AADSTS7000215" }, 401);
      return json({ access_token: proof, token_type: "Bearer", expires_in: 3600 });
    }
    if (!headers.host?.startsWith("acme.blob.")) return json(documents[path] ?? {}, documents[path] ? 200 : 404);
    if (headers.authorization?.startsWith("Bearer")) {
      return response.setHeader("etag", "1").end(stateWith(headers.authorization));
    }
    return forward(azurite.url + url, { method, headers }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers);
      if (path.endsWith("cut") && cuts++ === 0) response.write("{", () => response.destroy());
      else reply.pipe(response);
    }).end();
  });
}, 120_000);
afterAll(async () => {
  cloud.stop();
  await azurite.stop();
});
afterEach(() => vi.unstubAllEnvs());

function reader(config: object, env: Record<string, string> = {}, workspace?: string): Reader {
  const place = {
    storage_account_name: "acme",
    container_name: "states",
    key: "a/net",
    metadata_host: "arm.cloud.test",
  };
  return { backend: "azurerm", config: { ...place, ...config }, env: { ...cloud.env, ...env }, workspace };
}

test("reads with a key or a signature, as OpenTofu does", async () => {
  for (const [given, want] of [
    [reader({}, { ARM_ACCESS_KEY: KEY }, "blue"), '"a/netenv:blue"'],
    [reader({ sas_token: sasToken.slice(1) }), '"a/net"'],
  ] as const) {
    expect([await readName(given), await readNameWithTofu(given)]).toEqual([want, want]);
  }
});

test.each([
  { config: { ...principal, ...account, client_secret: "secret" }, want: '"a/net"' },
  { config: { ...principal, client_secret: "secret", use_azuread_auth: true }, want: '"Bearer secret"' },
  { config: account, env: identity, want: '"a/net"' },
  { config: {}, env: { ...identity, ARM_USE_AZUREAD: "true" }, want: '"Bearer run-token"' },
  { config: {}, env: identity, want: '"resource_group_name"' },
  { config: { ...account, resource_group_name: "other" }, env: identity, want: "keys failed: status 404" },
  { config: { ...principal, client_secret: "wrong", use_azuread_auth: true }, want: "AADSTS7000215" },
  { config: { access_key: KEY, key: "cut" }, want: '"cut"' },
  { config: { access_key: KEY, key: "none" }, want: "Remote state not found" },
  { config: { access_key: KEY, container_name: "none" }, want: "ContainerNotFound" },
  { config: { access_key: "d3Jvbmc=" }, want: /HTTP status 403 \(\w+\)\.$/ },
  { config: { access_key: KEY, storage_account_name: "a.test/" }, want: "lower-case letters" },
  { config: { access_key: KEY, use_msi: false }, want: '"a/net"' },
  { config: { access_key: KEY, encryption_scope: "states" }, want: '"a/net"' },
  { config: { access_key: KEY, customer_provided_key: KEY }, want: 'not support "customer_provided_key"' },
  { config: { client_certificate_path: "a.pfx" }, want: 'not support "client_certificate_path"' },
])("gives $want", async ({ config, env, want }) => {
  expect(await readName(reader(config, env))).toMatch(want);
});

test("takes nothing from this process's environment", async () => {
  vi.stubEnv("ARM_ACCESS_KEY", KEY);
  expect(await readName(reader({}))).toContain("There are no Azure credentials");
});

test("takes an unsupported argument where a workspace replaces the state", async () => {
  const movedStates = {
    readReplacement: async () => new Map([["name", { value: stringValue("moved"), sensitive: false }]]),
    findOldCopy: async () => undefined,
  };
  const given = reader({ use_msi: true });
  expect(await readName(given, { movedStates })).toBe('"moved"');
  const unmoved = { ...movedStates, readReplacement: async () => undefined };
  expect(await readName(given, { movedStates: unmoved })).toContain('not support "use_msi"');
});

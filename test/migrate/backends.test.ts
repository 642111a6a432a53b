// Each remote backend, in and out. `tofu` writes the states, and judges what is pushed back.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { BlobServiceClient, StorageSharedKeyCredential } from "@azure/storage-blob";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startCloud, stateWith } from "../providers/builtin/cloud-support.js";
import { startAzurite } from "../support/azurite.js";
import { s3Of } from "../support/monorepo.js";
import { startMoto } from "../support/moto.js";
import { type Plinth, startPlinth, type Variables } from "../support/plinth.js";
import { temporaryDirectory } from "../support/temporary.js";
import { APPLY, FINDS_GROWN, Team, withBlock } from "./team.js";

type Serve = (request: IncomingMessage, response: ServerResponse) => unknown;

let plinth: Plinth;
/** Of the requests that reach the backend. */
const methods = new Set<string | undefined>();

beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded" });
});
afterAll(() => plinth?.stop());

const recording =
  (serve: Serve): Serve =>
  (request, response) => {
    methods.add(request.method);
    return serve(request, response);
  };

async function serveHttp(serve: Serve): Promise<string> {
  const server = createServer(recording(serve));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The environment in which names below `cloud.test` lead to `serve`, and no other name leads anywhere. */
async function serveCloud(serve: Serve): Promise<Variables> {
  const cloud = await startCloud(recording(serve));
  onTestFinished(() => cloud.stop());
  const metadata = new URL(cloud.env.HTTP_PROXY ?? "").host;
  return {
    ...cloud.env,
    NO_PROXY: "127.0.0.1",
    GCE_METADATA_HOST: metadata,
    ARM_USE_CLI: "false",
    ARM_USE_MSI: "false",
  };
}

const forwardTo =
  (origin: string): Serve =>
  (request, response) => {
    const { url, method, headers } = request;
    const onward = forward(origin + url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    request.pipe(onward);
  };

function json(response: ServerResponse, reply: object, status = 200): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
}

interface Lock {
  take(): Promise<unknown>;
  release(): Promise<unknown>;
}

/** Moves in, applies the last of `names` in Plinth, and moves out: first against each of the locks, then for good. */
async function roundTrip(team: Team, directory: string, names: readonly string[], ...locks: Lock[]): Promise<void> {
  methods.clear();
  expect(await team.migrate()).toEqual(names.map((name) => `${name}: imported`));
  expect([...methods]).toEqual(["GET"]);
  const grown = names.at(-1) ?? "";
  await team.grow(directory, grown);
  for (const { take, release } of locks) {
    await take();
    expect(await team.migrate("--out")).toContainEqual(
      expect.stringContaining(`${grown}: failed, The state is locked`),
    );
    await release();
  }
  expect(await team.migrate("--out")).toEqual(
    names.map((name) => `${name}: ${name === grown ? "pushed" : "up to date"}`),
  );
  // It takes the lock, so none was left behind.
  await team.tofu(directory, FINDS_GROWN);
}

test("s3, with a partial block, CLI workspaces, both kinds of lock and the table's digest", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const [Bucket, TableName, Key] = ["states", "locks", "envs/blue/net"];
  const s3 = s3Of(moto);
  const table = new DynamoDB({
    endpoint: moto.env.AWS_ENDPOINT_URL,
    region: "eu-west-1",
    credentials: s3.config.credentials,
  });
  await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: "eu-west-1" } });
  await table.createTable({
    TableName,
    KeySchema: [{ AttributeName: "LockID", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "LockID", AttributeType: "S" }],
    BillingMode: "PAY_PER_REQUEST",
  });
  const block = `backend "s3" {\nkey = "net"\nworkspace_key_prefix = "envs"\nencrypt = true\nuse_lockfile = true\n}`;
  const env = { ...moto.env, AWS_ENDPOINT_URL: await serveHttp(forwardTo(moto.env.AWS_ENDPOINT_URL ?? "")) };
  const team = new Team(plinth, { "s3/main.tf": withBlock(block) }, env);
  const init = "init -backend-config=bucket=states -backend-config=dynamodb_table=locks";
  await team.tofu("s3", init, APPLY, "workspace new blue", APPLY);
  const item = { LockID: { S: `${Bucket}/${Key}` } };
  await roundTrip(
    team,
    "s3",
    ["s3", "s3-blue"],
    { take: () => table.putItem({ TableName, Item: item }), release: () => table.deleteItem({ TableName, Key: item }) },
    {
      take: () => s3.putObject({ Bucket, Key: `${Key}.tflock`, Body: "{}" }),
      release: () => s3.deleteObject({ Bucket, Key: `${Key}.tflock` }),
    },
  );
  const { Body, ServerSideEncryption } = await s3.getObject({ Bucket, Key });
  expect(ServerSideEncryption).toBe("AES256");
  const digest = { LockID: { S: `${Bucket}/${Key}-md5` } };
  const want = createHash("md5")
    .update((await Body?.transformToString()) ?? "")
    .digest("hex");
  const stored = async (): Promise<unknown> => (await table.getItem({ TableName, Key: digest })).Item?.Digest?.S;
  expect(await stored()).toBe(want);

  // As after a push that was cut off between the object and its digest.
  await table.putItem({ TableName, Item: { ...digest, Digest: { S: "00" } } });
  expect(await team.migrate("--out")).toEqual(["s3: up to date", "s3-blue: up to date"]);
  expect(await stored()).toBe(want);
}, 180_000);

test("http, with its settings in the environment", async () => {
  let [state, holder] = ["", ""];
  const url = await serveHttp(async (request, response) => {
    const body = await text(request);
    if (request.headers.authorization !== `Basic ${btoa("ada:hush")}`) return json(response, {}, 401);
    if (request.method === "GET") return response.end(state);
    const id = request.method === "PUT" ? new URL(request.url ?? "", url).searchParams.get("ID") : JSON.parse(body).ID;
    if (holder !== (request.method === "LOCK" ? "" : id)) return json(response, { ID: holder }, 423);
    if (request.method === "PUT") state = body;
    else holder = request.method === "LOCK" ? id : "";
    return response.end();
  });
  const env = { TF_HTTP_ADDRESS: `${url}/net`, TF_HTTP_USERNAME: "ada", TF_HTTP_PASSWORD: "hush" };
  const block = `backend "http" {\nlock_address = "${url}/lock"\nunlock_address = "${url}/lock"\nupdate_method = "PUT"\n}`;
  const team = new Team(plinth, { "http/main.tf": withBlock(block) }, env);
  await team.tofu("http", "init", APPLY);
  const hold = async (id: string): Promise<void> => {
    holder = id;
  };
  await roundTrip(team, "http", ["http"], { take: () => hold("other"), release: () => hold("") });
  expect(await team.json("workspace", "show", "http")).toMatchObject({
    replaces: { config: { address: `${url}/net` } },
  });
}, 180_000);

test("gcs, with a page for each object", async () => {
  const objects = new Map<string, string>();
  const env = await serveCloud(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "https://storage.cloud.test");
    const body = await text(request);
    if (request.headers.authorization !== "Bearer hush") return json(response, {}, 401);
    if (request.method === "POST") {
      const name = query.get("name") ?? "";
      if (query.get("ifGenerationMatch") === "0" && objects.has(name)) return json(response, {}, 412);
      const content = query.get("uploadType") === "media" ? body : body.split("\r\n\r\n")[2]?.split("\r\n--")[0];
      objects.set(name, content ?? "");
      return json(response, { name, bucket: "states", generation: "7" });
    }
    if (pathname.endsWith("/o")) {
      const names = [...objects.keys()].filter((name) => name.startsWith(query.get("prefix") ?? ""));
      const page = Number(query.get("pageToken"));
      const items = names.slice(page, page + 1).map((name) => ({ name }));
      return json(response, { items, nextPageToken: page + 1 < names.length ? String(page + 1) : undefined });
    }
    const name = /states\/(?:o\/)?(.*)/.exec(decodeURIComponent(pathname))?.[1] ?? "";
    if (!objects.has(name)) return json(response, {}, 404);
    if (request.method === "DELETE") return objects.delete(name) && response.writeHead(204).end();
    const wantsContent = query.get("alt") === "media" || !pathname.includes("/o/");
    return wantsContent ? response.end(objects.get(name)) : json(response, { name, generation: "7" });
  });
  const block = `backend "gcs" {\nbucket = "states"\nprefix = "net"\nstorage_custom_endpoint = "https://storage.cloud.test/storage/v1/"\n}`;
  const team = new Team(plinth, { "gcs/main.tf": withBlock(block) }, { ...env, GOOGLE_OAUTH_ACCESS_TOKEN: "hush" });
  // `init` leaves an empty state for the default CLI workspace, which gets no workspace.
  await team.tofu("gcs", "init", "workspace new blue", APPLY);
  await roundTrip(team, "gcs", ["gcs-blue"], {
    take: async () => objects.set("net/blue.tflock", "{}"),
    release: async () => objects.delete("net/blue.tflock"),
  });
}, 180_000);

test("azurerm", async () => {
  const key = Buffer.alloc(32, 7).toString("base64");
  const azurite = await startAzurite("acme", key);
  onTestFinished(async () => void (await azurite.stop()));
  const service = new BlobServiceClient(`${azurite.url}/acme`, new StorageSharedKeyCredential("acme", key));
  const { containerClient } = await service.createContainer("states");
  const env = await serveCloud((request, response) => {
    if (request.headers.host?.startsWith("acme.blob.")) return forwardTo(azurite.url)(request, response);
    const resourceManager = "https://arm.cloud.test";
    const authentication = { loginEndpoint: "https://login.cloud.test", audiences: [resourceManager] };
    return json(response, { name: "test", authentication, resourceManager, suffixes: { storage: "cloud.test" } });
  });
  const block = `backend "azurerm" {\nstorage_account_name = "acme"\ncontainer_name = "states"\nkey = "net"\nmetadata_host = "arm.cloud.test"\n}`;
  const team = new Team(plinth, { "azure/main.tf": withBlock(block) }, { ...env, ARM_ACCESS_KEY: key });
  await team.tofu("azure", "init", APPLY, "workspace new blue", APPLY);
  const blob = containerClient.getBlobClient("netenv:blue");
  const lease = blob.getBlobLeaseClient();
  await roundTrip(team, "azure", ["azure", "azure-blue"], {
    take: () => lease.acquireLease(-1),
    release: () => lease.releaseLease(),
  });

  await blob.delete();
  expect(await team.migrate("--out")).toEqual(["azure: up to date", "azure-blue: pushed"]);
  await team.tofu("azure", FINDS_GROWN);
}, 180_000);

test("cloud and remote, from another Plinth", async () => {
  const old = await startPlinth({ mode: "embedded", workers: 0 });
  onTestFinished(() => old.stop());
  const api = `${await serveHttp(forwardTo(old.url))}/api/v2/`;
  const configuration = `host "old.localhost" {\nservices = { "tfe.v2" = "${api}", "tfe.v2.1" = "${api}", "state.v2" = "${api}" }\n}\n`;
  const env = {
    TF_CLI_CONFIG_FILE: join(temporaryDirectory({ "cli.tfrc": configuration }), "cli.tfrc"),
    TF_TOKEN_old_localhost: old.token,
    TF_FORCE_LOCAL_BACKEND: "1",
  };
  const host = 'hostname = "old.localhost"\norganization = "plinth"';
  const files = {
    "a/main.tf": withBlock(`cloud {\n${host}\nworkspaces { name = "named" }\n}`),
    "b/main.tf": withBlock(`backend "remote" {\n${host}\nworkspaces { prefix = "web-" }\n}`),
  };
  const team = new Team(plinth, files, env);
  const admin = new Team(old, {});
  await admin.ok("workspace", "create", "web-blue");
  await team.tofu("a", "init", APPLY);
  team.env.TF_WORKSPACE = "blue";
  await team.tofu("b", "init", APPLY);
  await roundTrip(team, "b", ["named", "web-blue"], {
    take: () => admin.ok("workspace", "lock", "web-blue"),
    release: () => admin.ok("workspace", "unlock", "web-blue", "-force"),
  });
}, 180_000);

test("cloud with tags and a project, over pages, and a state at another host that gets no token", async () => {
  const env = await serveCloud(({ url = "", headers }, response) => {
    const { pathname, searchParams: query } = new URL(url, "https://tfe.cloud.test");
    const [, name] = /(tagged-\d)/.exec(pathname) ?? [];
    if (headers.host === "archive.cloud.test") return response.end(headers.authorization ? "" : stateWith(name ?? ""));
    if (pathname === "/.well-known/terraform.json") return json(response, { "tfe.v2": "/api/v2/" });
    if (headers.authorization !== "Bearer saved") return json(response, {}, 401);
    if (pathname.endsWith("/projects"))
      return json(response, { data: [{ id: "prj-1", attributes: { name: "core" } }] });
    if (pathname.endsWith("/workspaces")) {
      if (query.get("search[tags]") !== "net,eu" || query.get("filter[project][id]") !== "prj-1")
        return json(response, {}, 400);
      const page = query.get("page[number]") ?? "1";
      const meta = { pagination: { "next-page": page === "1" ? 2 : null } };
      return json(response, { data: [{ attributes: { name: `tagged-${page}` } }], meta });
    }
    if (pathname.startsWith("/states/"))
      return response.writeHead(302, { location: `https://archive.cloud.test/${name}` }).end();
    const attributes = { "hosted-state-download-url": `https://tfe.cloud.test/states/${name}` };
    return json(response, { data: { id: `ws-${name}`, attributes } });
  });
  const block = 'cloud {\norganization = "acme"\nworkspaces {\ntags = ["net", "eu"]\nproject = "core"\n}\n}';
  const saved = JSON.stringify({ credentials: { "tfe.cloud.test": { token: "saved" } } });
  const team = new Team(
    plinth,
    { "main.tf": `terraform {\n${block}\n}\noutput "name" { value = terraform.workspace }` },
    {
      ...env,
      TF_CLOUD_HOSTNAME: "tfe.cloud.test",
      HOME: temporaryDirectory({ ".terraform.d/credentials.tfrc.json": saved }),
    },
  );
  expect(await team.migrate()).toEqual(["tagged-1: imported", "tagged-2: imported"]);
}, 180_000);

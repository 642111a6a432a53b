// The cloud protocol on Postgres and Redis, with two API processes, and what no well-behaved CLI sends.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { refuseExpired } from "../../src/service/api/stock/cloud/signed-urls.js";
import { GatedChain, holding, items, outputValues, stateFile, useService } from "../service/harness.js";
import { archive, Client, type Reply } from "../support/client.js";
import { serve } from "../support/plinth.js";
import { freePort, runChecked, type TestProcess } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { CLIS, newToken, Project } from "./cli.js";

interface Document {
  readonly data: { readonly id: string; readonly attributes: Readonly<Record<string, string>> };
}

const service = useService({ mode: "external", env: { PLINTH_LOG_LEVEL: "debug" } });
const certificates = temporaryDirectory();
let second: { server: TestProcess; client: Client };
let proxyHost: string;

beforeAll(async () => {
  const { env, token } = service.plinth;
  const [port, proxyPort] = [await freePort(), await freePort()];
  proxyHost = `127.0.0.1:${proxyPort}`;
  const own = { PORT: String(port), PLINTH_PUBLIC_URL: `https://${proxyHost}` };
  const server = await serve(["--workers", "0"], { ...env, ...own });
  second = { server, client: new Client(`http://127.0.0.1:${own.PORT}`, token) };

  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  await runChecked("openssl", request.split(" "), { cwd: certificates });
  const identity = { key: readFileSync(join(certificates, "key")), cert: readFileSync(join(certificates, "cert")) };
  const proxy = createServer(identity, (outer) => {
    const inner = connect(port, "127.0.0.1");
    outer
      .on("error", () => inner.destroy())
      .pipe(inner.on("error", () => outer.destroy()))
      .pipe(outer);
  });
  await once(proxy.listen(proxyPort, "127.0.0.1").unref(), "listening");
});
afterAll(() => second?.server.stop("SIGKILL"));

function post(client: Client, path: string, attributes: object, relationships = {}): Promise<Reply<Document>> {
  const type = { "content-type": "application/vnd.api+json" };
  return client.request<Document>("POST", `/api/v2/${path}`, { data: { attributes, relationships } }, type);
}

async function announce(client: Client, workspace: string, speculative = false): Promise<{ id: string; url: string }> {
  const { data } = (await post(client, `workspaces/${workspace}/configuration-versions`, { speculative })).body;
  return { id: data.id, url: data.attributes["upload-url"] ?? "" };
}

async function upload(url: string, files: Files): Promise<number> {
  return (await fetch(url, { method: "PUT", body: await archive(files) })).status;
}

/** Uploads the files. The result posts a run of them. */
async function uploaded(
  workspace: string,
  files: Files,
  speculative = false,
): Promise<(attributes: object, client?: Client) => Promise<Reply<Document>>> {
  const { id, url } = await announce(service.client, workspace, speculative);
  expect(await upload(url, files)).toBe(200);
  const relationships = { workspace: { data: { id: workspace } }, "configuration-version": { data: { id } } };
  return (attributes, client = service.client) => post(client, "runs", attributes, relationships);
}

async function logUrl(runId: string): Promise<string> {
  const { data } = await service.client.get<Document>(`/api/v2/plans/${runId.replace("run-", "")}`);
  return data.attributes["log-read-url"] ?? "";
}

/** Reads each piece from the next of `urls`. */
async function readLog(urls: readonly string[], limit = 65_536): Promise<string> {
  let log = Buffer.alloc(0);
  for (let turn = 0; log.at(-1) !== 3; turn++) {
    const response = await fetch(`${urls[turn % urls.length]}?limit=${limit}&offset=${log.length}`);
    expect(response.status).toBe(200);
    log = Buffer.concat([log, Buffer.from(await response.arrayBuffer())]);
  }
  return log.toString();
}

function onSecond(url: string): string {
  return url.replace(service.client.url, second.client.url);
}

function expectError({ status, body }: Reply<unknown>, wanted: number, naming: string): void {
  expect({ status, body }).toMatchObject({
    status: wanted,
    body: { errors: [{ detail: expect.stringContaining(naming) }] },
  });
}

describe.concurrent("the cloud protocol", () => {
  test.each(CLIS)("%s finds the service over HTTPS, and applies", async (cli) => {
    const project = new Project(cli, service.client).withCloud({ hostname: proxyHost }).write(holding("secure"));
    Object.assign(project.env, {
      SSL_CERT_FILE: join(certificates, "cert"),
      [`TF_TOKEN_${proxyHost}`]: service.client.token,
    });
    await project.run("init");
    const output = await project.run("apply", { input: "yes\n" });
    expect(await outputValues(service.client, project.workspace)).toEqual({ a: "secure" });

    const [, path = "", id] = /https:\/\/[^/]+(\/app\/\S+\/run-(\S+))/.exec(output) ?? [];
    const { headers } = await fetch(service.client.url + path, { redirect: "manual" });
    expect(headers.get("location")).toBe(`/#/runs/${id}`);
  });

  test("a repeated request makes one run, and another request for the same upload none", async () => {
    const workspace = await service.client.createWorkspace();
    const postRun = await uploaded(workspace, holding("a"));
    const [first, again] = await Promise.all([postRun({}), postRun({}, second.client)]);
    expect([first.status, again.body.data.id]).toEqual([201, first.body.data.id]);
    expectError(await postRun({ "is-destroy": true }), 409, "different request");
    expect(await items(service.client, `/v1/workspaces/${workspace}/runs`)).toHaveLength(1);
  });

  test("a run is refused for an unknown option, for lack of scope, and for applying a speculative upload", async () => {
    const { client } = service;
    const workspace = await client.createWorkspace();
    const postRun = await uploaded(workspace, holding("a"), true);
    expectError(await postRun({ "skip-addrs": ["a"] }), 400, "skip-addrs");
    expectError(await postRun({ "auto-apply": true }), 400, "speculative");
    expectError(await postRun({ "auto-apply": true }, await newToken(client, ["plan"])), 403, '"apply"');
    expectError(await postRun({}, await newToken(client, ["plan"], ["other"])), 403, "other workspaces");
    const { id } = (await postRun({})).body.data;
    expectError(await client.request("POST", `/api/v2/runs/${id}/actions/apply`), 409, "speculative");
    expectError(await client.request("GET", "/api/v2/account/details"), 400, "GET /api/v2/account/details");
  });

  test("every route checks the token's scope and workspaces", async () => {
    const { client } = service;
    const name = await client.createWorkspace();
    const { id } = await client.run(name, holding("a"));
    const version = (await announce(client, name)).id;
    const routes = {
      read: [
        ...["runs", "vars", "all-vars", "current-state-version", "current-state-version-outputs"].map(
          (path) => `GET workspaces/${name}/${path}`,
        ),
        ...[
          `organizations/plinth/workspaces/${name}`,
          `runs/run-${id}`,
          `plans/${id}`,
          `applies/${id}`,
          `plans/${id}/json-output`,
        ].map((path) => `GET ${path}`),
      ],
      plan: [
        `POST workspaces/${name}/configuration-versions`,
        `GET configuration-versions/${version}`,
        `POST runs/run-${id}/actions/discard`,
        `POST runs/run-${id}/actions/cancel`,
      ],
      apply: [
        `POST runs/run-${id}/actions/apply`,
        ...["state-versions", "actions/lock", "actions/unlock", "actions/force-unlock"].map(
          (path) => `POST workspaces/${name}/${path}`,
        ),
      ],
      secrets: [`GET workspaces/${name}/state-versions/1/download`],
      admin: [`PATCH workspaces/${name}`],
    };
    const scopes = Object.keys(routes);
    const elsewhere = await newToken(client, scopes, ["other"]);
    for (const [scope, requests] of Object.entries(routes)) {
      const lacking = await newToken(
        client,
        scopes.filter((other) => other !== scope),
      );
      for (const [method = "", path] of requests.map((request) => request.split(" "))) {
        expectError(await new Client(client.url, "unknown").request(method, `/api/v2/${path}`), 401, "not known");
        expectError(await lacking.request(method, `/api/v2/${path}`), 403, `"${scope}"`);
        expectError(await elsewhere.request(method, `/api/v2/${path}`), 403, "other workspaces");
      }
    }
  });

  test("a signed URL works in any process, for its one purpose, while its token is good, and is never recorded", async ({
    expect,
  }) => {
    const { client, plinth } = service;
    const workspace = await client.createWorkspace();
    const planner = await newToken(client, ["plan"]);
    const [{ id, url }, other] = [await announce(planner, workspace), await announce(planner, workspace)];
    expect(await upload(onSecond(url), holding("a"))).toBe(200);
    expect(await upload(url, holding("b"))).toBe(409);
    expect(await upload(url.replace(id, other.id), holding("a"))).toBe(401);
    expect(await upload(url.replace(/\/\d{13}\//, "/9999999999999/"), holding("a"))).toBe(401);
    expect((await fetch(url.replace("/upload/", "/plan/"))).status).toBe(401);
    expect((await fetch(url)).status).toBe(401);
    await client.expectOk("DELETE", `/v1/tokens/${planner.id}`);
    expect(await upload(other.url, holding("a"))).toBe(401);

    const audit = (): Promise<object[]> => items(client, `/v1/audit?workspace=${workspace}`);
    await expect
      .poll(audit, { timeout: 60_000 })
      .toContainEqual(expect.objectContaining({ operation: "cloudUploadBundle", tokenId: planner.id }));
    const metrics = (await client.request("GET", "/metrics")).text;
    const recorded = JSON.stringify(await audit()) + metrics + plinth.server.output + second.server.output;
    expect(second.server.output).toContain("/api/v2/signed/upload");
    expect(recorded).not.toContain(url.split("/").at(-1));
  });

  test("a long log has the same bytes live and afterwards, from whichever process", async () => {
    const files = { "main.tf": 'resource "terraform_data" "é" { count = 700 }' };
    const postRun = await uploaded(await service.client.createWorkspace(), files);
    const url = await logUrl((await postRun({ "auto-apply": true })).body.data.id);
    const live = await readLog([url, onSecond(url)], 9001);
    expect(live.match(/will be created/g)).toHaveLength(700);
    expect(live.match(/Creation complete/g)).toHaveLength(700);
    expect(live).toMatch(/Plan: 700 to add.*Creating.*Apply complete/s);
    expect(await readLog([url])).toBe(live);
  });

  test("an automatic apply that doubts hold back is an error, and can still be approved", async () => {
    const { client } = service;
    const { workspace, id } = await new GatedChain().start(client);
    await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
    expect((await client.settled(id)).inDoubt).toHaveLength(1);
    const chain = new GatedChain();
    chain.open();
    const run = (await (await uploaded(workspace, chain.files))({ "auto-apply": true })).body.data.id;
    expect(await readLog([await logUrl(run)])).toMatch(/in doubt.*Error: The plan was not applied automatically/s);
    expect((await client.get<Document>(`/api/v2/runs/${run}`)).data.attributes.status).toBe("errored");
    expect(await client.apply(run.replace("run-", ""))).toMatchObject({ status: "applied" });
  });

  test("only the lock's token writes the state or unlocks", async () => {
    const { client } = service;
    const path = `workspaces/${await client.createWorkspace()}`;
    const other = await newToken(client, ["apply"]);
    const file = stateFile({ a: "1" });
    const attributes = { state: btoa(file), md5: createHash("md5").update(file).digest("hex"), force: true };
    expect((await post(client, `${path}/actions/lock`, {})).status).toBe(200);
    expectError(await post(client, `${path}/actions/lock`, {}), 409, "locked");
    expectError(await post(other, `${path}/actions/unlock`, {}), 409, "locked");
    expectError(await post(other, `${path}/state-versions`, attributes), 409, "locked");
    expectError(await post(client, `${path}/state-versions`, { ...attributes, md5: "0" }), 400, "MD5");
    expect((await post(client, `${path}/state-versions`, attributes)).status).toBe(201);
    expect((await post(client, `${path}/actions/unlock`, {})).status).toBe(200);
    expectError(await post(other, `${path}/state-versions`, attributes), 409, "needs the lock");
  });
});

test("a token has one rate limit for all protocols", async () => {
  const PORT = String(await freePort());
  const server = await serve(["--workers", "0"], { ...service.plinth.env, PORT, PLINTH_MAX_REQUESTS_PER_MINUTE: "2" });
  onTestFinished(async () => void (await server.stop("SIGKILL")));
  const client = new Client(`http://127.0.0.1:${PORT}`, service.client.token);
  expect((await client.request("GET", "/v1/workspaces")).status).toBe(200);
  expect((await client.request("GET", "/v1/workspaces/absent/backend")).status).toBe(404);
  expectError(await client.request("GET", "/api/v2/organizations/plinth/entitlement-set"), 429, "limit");
});

test("a signed URL lasts ten minutes from its making, or from the end of its phase", () => {
  const [issued, neededUntil] = [Date.now() - 11 * 60_000, Date.now() - 9 * 60_000];
  expect(() => refuseExpired({ issued: String(issued) })).toThrow("expired");
  expect(() => refuseExpired({ issued: String(issued) }, neededUntil)).not.toThrow();
});

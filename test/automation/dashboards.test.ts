import { expect, test } from "vitest";
import { applied, expectProblem, GatedChain, holding, items, useService } from "../service/harness.js";

const origin = "https://ops.example.com";
const service = useService({ mode: "embedded", env: { PLINTH_CORS_ORIGINS: `${origin}/, http://localhost:3000` } });

test("a workspace shows its latest run, the plan to approve and its resources, alone and in the list", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const path = `/v1/workspaces/${workspace}`;
  const empty = { latestRun: null, awaitingApproval: null, resources: 0, openDoubts: 0, drift: null };
  expect(await client.get(path)).toMatchObject({ ...empty, driftCheckSeconds: 0, runTriggers: false });

  await applied(client, workspace, holding("one"));
  const waiting = await client.run(workspace, holding("two"), { message: "second" });
  const awaitingApproval = { id: waiting.id, status: "planned", message: "second", summary: { change: 1 } };
  expect(await client.get(path)).toMatchObject({ latestRun: awaitingApproval, awaitingApproval, resources: 1 });

  const withoutChanges = await client.run(workspace, holding("one"));
  const shown = await client.get<Record<string, unknown>>(path);
  expect(shown).toMatchObject({ latestRun: { id: withoutChanges.id }, awaitingApproval });
  const { reads, readers, hiddenReads, hiddenReaders, publishedVersion, ...listed } = shown;
  expect(await items(client, "/v1/workspaces")).toContainEqual(listed);
  await client.apply(waiting.id);
  expect(await client.get(path)).toMatchObject({ awaitingApproval: null });
});

test("a workspace counts its open doubts", async () => {
  const { client } = service;
  const { workspace, id } = await new GatedChain().start(client);
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  await client.settled(id);
  expect(await client.get(`/v1/workspaces/${workspace}`)).toMatchObject({ openDoubts: 1, resources: 1 });
});

test("settings that are left out keep their values", async () => {
  const settings = { driftCheckSeconds: 600, runTriggers: true, workingDirectory: "envs/.prod" };
  const path = `/v1/workspaces/${await service.client.createWorkspace(settings)}`;
  expect((await service.client.expectOk("PUT", path, { description: "new" })).body).toMatchObject(settings);
});

test.each(["/root", "../up", "a/./b", "a//b", "a\\b"])(
  "the working directory %s is refused",
  async (workingDirectory) => {
    const reply = await service.client.request("PUT", "/v1/workspaces/web", { workingDirectory });
    expectProblem(reply, 400, "invalid_request", "workingDirectory");
  },
);

test("a run, a snapshot and the outputs give 304 until they change", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("one"));
  const plan = await client.run(workspace, holding("two"));
  const snapshot = `/v1/workspaces/${workspace}/snapshot`;
  const paths = [`/v1/runs/${plan.id}`, snapshot, `/v1/workspaces/${workspace}/outputs`];
  const tags = await Promise.all(
    paths.map(async (path) => (await client.expectOk("GET", path)).headers.get("etag") ?? ""),
  );
  const poll = async (path: string, tag = ""): Promise<number> =>
    (await client.request("GET", path, undefined, { "if-none-match": `"other", W/${tag}` })).status;
  const pollAll = (): Promise<number[]> => Promise.all(paths.map((path, index) => poll(path, tags[index])));

  expect(await pollAll()).toEqual([304, 304, 304]);
  expect(await poll(`${snapshot}?reveal=true`, tags[1])).toBe(200);
  await client.apply(plan.id);
  expect(await pollAll()).toEqual([200, 200, 200]);
  expect(await poll(`${snapshot}?version=1`, tags[1])).toBe(304);
});

test("a preflight needs no token", async () => {
  const { status, headers } = await fetch(`${service.plinth.url}/v1/workspaces/web`, {
    method: "OPTIONS",
    headers: { origin, "access-control-request-method": "PUT", "access-control-request-headers": "authorization" },
  });
  expect(status).toBe(204);
  expect(Object.fromEntries(headers)).toMatchObject({
    "access-control-allow-origin": origin,
    "access-control-allow-methods": expect.stringContaining("PUT"),
    "access-control-allow-headers": expect.stringMatching(/authorization.*if-none-match.*last-event-id/),
  });
  expect(headers.has("access-control-allow-credentials")).toBe(false);
});

test("a listed origin may read replies, their ETag, refusals and the event stream", async () => {
  const { client } = service;
  const run = `/v1/runs/${(await client.run(await client.createWorkspace(), holding("one"))).id}`;
  const replies = [
    await client.request("GET", run, undefined, { origin }),
    await client.request("GET", run, undefined, { origin, "if-none-match": "*" }),
    await client.request("GET", run, undefined, { origin, authorization: "" }),
    await client.request("GET", `${run}/events`, undefined, { origin, accept: "text/event-stream" }),
  ];
  expect(replies.map(({ status }) => status)).toEqual([200, 304, 401, 200]);
  for (const { headers } of replies) {
    expect(Object.fromEntries(headers)).toMatchObject({
      "access-control-allow-origin": origin,
      "access-control-expose-headers": expect.stringContaining("etag"),
      vary: expect.stringContaining("Origin"),
    });
  }
});

test.each(["http://ops.example.com", `${origin}.example.net`, `${origin}:8443`, "null"])(
  "the origin %s is not let in",
  async (other) => {
    const { headers } = await service.client.request("GET", "/v1/workspaces", undefined, { origin: other });
    expect(headers.has("access-control-allow-origin")).toBe(false);
  },
);

test("no webhook can be made until the operator allows a host", async () => {
  const reply = await service.client.request("POST", "/v1/webhooks", { url: service.plinth.url });
  expectProblem(reply, 400, "webhook_host_not_allowed", "PLINTH_WEBHOOK_HOSTS");
});

// `--comment` on a real Gitea, with the tokens and events that it gives its jobs.
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Changeset } from "../../src/client/schema.js";
import { ruleFor, tokenFor } from "../rules/support.js";
import { useService } from "../service/harness.js";
import type { Client } from "../support/client.js";
import { Gitea, type GiteaJob, type GiteaRepository } from "../support/gitea.js";
import { spawnPlinth, type Variables } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { oneRoot, postChangeset, previewsIn, settledChangeset, startRelay } from "./support.js";

const WORKFLOW = `
on: { pull_request: {}, push: { branches: [main] } }
jobs: { plinth: { runs-on: ubuntu-latest, steps: [{ run: plinth }] } }
`;

const service = useService({ mode: "embedded" });
let gitea: Gitea;
let ci: Client;

beforeAll(async () => {
  [gitea, ci] = await Promise.all([Gitea.start(), tokenFor(service.client, "ci")]);
  await gitea.addUser("stranger");
});
afterAll(() => gitea.stop());

/** The job of its first commit is taken and dropped. */
async function repositoryOf(name: string, files: Files): Promise<GiteaRepository> {
  const directory = temporaryDirectory({ ".gitea/workflows/plinth.yml": WORKFLOW, ...files });
  const repository = await gitea.createRepository(name, directory);
  await repository.nextJob();
  return repository;
}

function inJob(job: GiteaJob, env: Variables = {}): Promise<Finished> {
  const [command, since] = job.env.GITHUB_EVENT_NAME === "push" ? ["apply", job.event.before] : ["plan", "origin/main"];
  const given = { ...job.env, GITEA_TOKEN: job.token, PLINTH_URL: ci.url, PLINTH_TOKEN: ci.token, ...env };
  return spawnPlinth([command, "--comment", `--changed-since=${since}`], given, job.directory).finished;
}

async function published(workspace: string): Promise<string | undefined> {
  const { body } = await service.client.request<{ a?: { value: string } }>(
    "GET",
    `/v1/workspaces/${workspace}/outputs`,
  );
  return body.a?.value;
}

test("posts the minimal plan and then the full one, and a squash applies the preview that was approved", async () => {
  const workspace = await service.client.createWorkspace();
  await ruleFor(service.client, workspace, { approvals: 1 });
  const repository = await repositoryOf("squashed", oneRoot(workspace, "old"));
  const head = await repository.push("change", oneRoot(workspace, "new"));
  const number = await repository.open("change");
  const job = await repository.nextJob();
  let meanwhile: string | undefined;
  const relay = await startRelay(ci.url, async (count) => {
    if (count === 2) meanwhile = (await repository.comments(number))[0]?.body;
  });
  expect(await inJob(job, { PLINTH_URL: relay.url })).toMatchObject({ code: 0 });
  expect(meanwhile).toContain("### Plan: 1 to add, 0 to change, 0 to destroy in 1 workspace (minimal plan)");
  const [comment] = await repository.comments(number);
  expect(comment).toMatchObject({ user: { login: "gitea-actions" }, body: expect.stringContaining("0 of 1 approval") });
  expect(comment?.body).not.toContain("minimal");
  expect(await repository.statuses(head)).toEqual([
    "pending: Planning",
    "success: Plan: 1 to add, 0 to change, 0 to destroy in 1 workspace",
  ]);
  expect([relay.sent().includes("terraform_data"), relay.sent().includes(job.token)]).toEqual([true, false]);

  const [, approved = ""] = previewsIn(comment?.body);
  const approver = await tokenFor(service.client, "approver");
  await approver.expectOk("POST", `/v1/changesets/${approved}/approve`, {});
  const { runs } = await settledChangeset(ci, approved);
  expect(runs.flatMap(({ gates }) => gates.flatMap(({ approvals }) => approvals?.given ?? []))).toEqual([1]);
  expect(await inJob(job)).toMatchObject({ code: 0 });
  const [again] = await repository.comments(number);
  expect([again?.id, previewsIn(again?.body).length]).toEqual([comment?.id, 3]);
  expect(again?.body).toContain(`${approved}>) of this commit has approvals`);

  // Newer, as well approved, and named by a comment that looks the same.
  const { pullRequest } = await settledChangeset(ci, approved);
  const options = { workspaces: [{ name: workspace, directory: "root" }], pullRequest };
  const forged = await settledChangeset(ci, (await postChangeset(ci, oneRoot(workspace, "new"), options)).id);
  await approver.expectOk("POST", `/v1/changesets/${forged.id}/approve`, {});
  const body = `<!-- plinth name=plinth commit=${head} previews=${forged.id} -->`;
  await gitea.api("POST", `repos/${repository.path}/issues/${number}/comments`, { body }, "stranger");

  await repository.merge(number, "squash");
  const merged = await repository.nextJob();
  expect(await inJob(merged)).toMatchObject({ code: 0 });
  expect(await published(workspace)).toBe("new");
  const { items } = await ci.get<{ items: Changeset[] }>("/v1/changesets?limit=1");
  expect(items).toMatchObject([{ operation: "apply", reviewed: approved }]);
  expect(await repository.comments(number)).toMatchObject([
    { id: comment?.id, body: expect.stringContaining("### Applied: 1 added") },
    { body },
  ]);
  expect((await repository.statuses(String(merged.env.GITHUB_SHA))).at(-1)).toMatch(/^success: Applied/);
});

test("after a rebase, a plan that differs from the reviewed one waits, and the comment says what differs", async () => {
  const workspace = await service.client.createWorkspace();
  const repository = await repositoryOf("rebased", oneRoot(workspace, "old"));
  await repository.push("change", oneRoot(workspace, "new"));
  const number = await repository.open("change");
  expect(await inJob(await repository.nextJob())).toMatchObject({ code: 0 });

  await repository.checkOutMain();
  await repository.push("main", { "root/extra.tf": 'resource "terraform_data" "unseen" {}\n' });
  expect(await inJob(await repository.nextJob())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no pull request was merged into main"),
  });
  await repository.merge(number, "rebase");
  const merged = await repository.nextJob();
  // The branch goes on, and Gitea then calls its newest commit the pull request's head.
  await repository.push("later", {});
  await gitea.api("DELETE", `repos/${repository.path}/branches/change`);
  await repository.push("change", {});
  expect(await inJob(merged)).toMatchObject({ code: 1 });
  const [comment] = await repository.comments(number);
  expect(comment?.body).toMatch(/### Apply waits for a person in 1 workspace.*`as-reviewed`.*extra\.tf/s);
  expect(await published(workspace)).toBeUndefined();
});

test("a fork's job keeps its plan, and Gitea renders a user's text as text", async () => {
  const workspace = await service.client.createWorkspace();
  const repository = await repositoryOf("forked", oneRoot(workspace, "old"));
  // Gitea holds back the jobs of one who may not write.
  await gitea.api("PUT", `repos/${repository.path}/collaborators/stranger`, { permission: "write" });
  await gitea.api("POST", `repos/${repository.path}/forks`, {}, "stranger");
  const text = "@stranger #1 | </details><img src=x> [a](http://127.0.0.1/) ``` ` \\n/close\\n````\\n# big";
  const main = `resource "terraform_data" "a" {\n for_each = toset(["${text}"])\n input = each.key\n}\n`;
  await repository.push(
    "change",
    { "root/main.tf": main, "root/@stranger<b>.tf": "" },
    gitea.remote("stranger/forked"),
  );
  const number = await repository.open("stranger:change", "stranger");
  const job = await repository.nextJob();
  const result = await inJob(job);
  expect(result).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 to add"),
    stderr: expect.stringContaining("The commit status could not be written. The pull request is from a fork"),
  });

  const summary = (await repository.comments(number))[0]?.body;
  const request = { Text: summary, Mode: "comment", Context: `/${repository.path}` };
  const html = await gitea.api<string>("POST", "markup", request);
  expect(html).toContain("&lt;img src=x&gt;");
  expect(html.replace(/<code.*?<\/code>/gs, "")).not.toMatch(/stranger|<img|<b>|big|close|issues\/1/);
});

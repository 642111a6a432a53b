// What `--comment` does when jobs race or fail, on stand-ins for GitHub and GitLab.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import type { Changeset } from "../../src/client/schema.js";
import { useService } from "../service/harness.js";
import { BOT, CodeHost, FORK_TOKEN, HOST_TOKEN } from "../support/code-host.js";
import { spawnPlinth, type Variables } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { oneRoot, postChangeset, previewsIn, settledChangeset, startRelay } from "./support.js";

const service = useService({ mode: "embedded" });
const [OLD, HEAD, MERGED] = ["a", "b", "c"].map((digit) => digit.repeat(40)) as [string, string, string];
const PLAN = ["plan", "--all", "--comment"];
const APPLY = ["apply", "--all", "--comment"];

let host: CodeHost;
let workspace: string;
let files: Files;

beforeEach(async () => {
  host = await CodeHost.start("GitHub");
  host.pulls.set(7, { state: "open", head: HEAD });
  workspace = await service.client.createWorkspace();
  files = oneRoot(workspace, "new");
});
afterEach(() => host.stop());

function plinth(args: readonly string[], env: Variables, directory = temporaryDirectory(files)): Promise<Finished> {
  const { url, token } = service.client;
  const given = { PLINTH_URL: url, PLINTH_TOKEN: token, GITHUB_TOKEN: HOST_TOKEN, ...env };
  return spawnPlinth(args, given, directory).finished;
}

const claimOf = (commit: string): object => ({ repository: `${new URL(host.url).host}/acme/infra`, number: 7, commit });

function postPreview(commit: string): Promise<Changeset> {
  const options = { workspaces: [{ name: workspace, directory: "root" }], pullRequest: claimOf(commit) };
  return postChangeset(service.client, files, options);
}

async function changesets(): Promise<Changeset[]> {
  return (await service.client.get<{ items: Changeset[] }>(`/v1/changesets?workspace=${workspace}`)).items;
}

test("a job whose commit is no longer the head posts nothing and writes nothing", async () => {
  expect(await plinth(PLAN, host.jobEnvironment(OLD, 7))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`has the newer commit ${HEAD}`),
  });
  expect([await changesets(), host.comments, host.statuses]).toEqual([[], [], []]);
});

test("a job that is overtaken leaves the newer one's comment alone, and posts no second preview", async () => {
  const comment = host.addComment(7, BOT, `<!-- plinth name=plinth commit=${OLD} previews= -->\nThe old plan`);
  const newer = `<!-- plinth name=plinth commit=${MERGED} previews= -->\nThe newer plan`;
  let meanwhile = "";
  const relay = await startRelay(service.client.url, async () => {
    meanwhile = comment.body;
    host.pulls.set(7, { state: "open", head: MERGED });
    comment.body = newer;
  });
  expect(await plinth(PLAN, { ...host.jobEnvironment(HEAD, 7), PLINTH_URL: relay.url })).toMatchObject({ code: 1 });
  expect(meanwhile).toMatch(/### Planning `b{12}`\n$/);
  expect([host.comments, (await changesets()).length]).toMatchObject([[{ body: newer }], 1]);
  expect(host.statuses.at(-1)).toMatchObject({ commit: HEAD, state: "failure" });
});

test("a newer commit cancels the older one's preview, and plans again if a late older job cancels its own", async () => {
  // No agent serves the pool, so previews stay unfinished until the workspace leaves it.
  const path = `/v1/workspaces/${workspace}`;
  await service.client.expectOk("PUT", path, { pool: (await service.client.createPool()).name });
  const older = [await postPreview(OLD)];
  const relay = await startRelay(service.client.url, async (count, handOn) => {
    if (count === 2) await service.client.expectOk("PUT", path, { pool: null });
    const { id } = await handOn();
    if (count === 1) {
      older.push(await postPreview(OLD));
      await settledChangeset(service.client, id);
    }
  });
  expect(await plinth(PLAN, { ...host.jobEnvironment(HEAD, 7), PLINTH_URL: relay.url })).toMatchObject({ code: 0 });
  expect(
    (await changesets()).map(({ pullRequest, status }) => `${pullRequest?.commit[0]} ${status}`).reverse(),
  ).toEqual(["a canceled", "b canceled", "a canceled", "b planned", "b planned"]);
});

test("a mistake that prevents a changeset is told on the pull request", async () => {
  files = { "plinth.yaml": "workspaces: 3\n" };
  expect(await plinth(PLAN, host.jobEnvironment(HEAD, 7))).toMatchObject({ code: 1 });
  expect(host.comments).toMatchObject([{ body: expect.stringMatching(/### No plan of .*plinth\.yaml/s) }]);
  expect(host.statuses.map(({ state }) => state)).toEqual(["pending", "failure"]);
});

test("a fork's read-only token loses no plan, and the merge then applies nothing by itself", async () => {
  const env = host.jobEnvironment(HEAD, 7, { fork: true });
  const directory = temporaryDirectory(files);
  const planned = await plinth([...PLAN, "-markdown", "plan.md"], { ...env, GITHUB_TOKEN: FORK_TOKEN }, directory);
  expect(planned).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 to add"),
    stderr: expect.stringContaining("is from a fork"),
  });
  for (const file of [String(env.GITHUB_STEP_SUMMARY), join(directory, "plan.md")]) {
    expect(readFileSync(file, "utf8")).toMatch(/^### Plan: 1 to add.*"new"/s);
  }

  host.pulls.set(7, { state: "merged", head: HEAD, mergeCommit: MERGED });
  const [{ id } = { id: "" }] = await changesets();
  const refused = await plinth([...APPLY, "-auto-approve"], host.jobEnvironment(MERGED));
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(`Nothing is applied.* do not count: ${id}`) });
  expect((await changesets()).map(({ operation }) => operation)).toEqual(["plan", "plan"]);
  expect(host.comments).toMatchObject([{ body: expect.stringContaining("### Nothing was applied") }]);

  expect(await plinth(["apply", "--comment", "--reviewed", id], host.jobEnvironment(MERGED))).toMatchObject({
    code: 0,
  });
  expect(host.comments).toMatchObject([{ body: expect.stringContaining("### Applied: 1 added") }]);
});

test("a GitLab fork's job, which has no token at all, plans without claiming the merge request", async () => {
  host.stop();
  host = await CodeHost.start("GitLab");
  expect(await plinth([...PLAN, "-minimal-refresh"], host.jobEnvironment(HEAD, 7, { fork: true }))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("is from a fork"),
  });
  expect([await changesets(), host.requests]).toMatchObject([[{ pullRequest: null, status: "planned" }], []]);
});

test("a token that may not write fails the job, after the plan", async () => {
  const env = { ...host.jobEnvironment(HEAD, 7), GITHUB_TOKEN: FORK_TOKEN };
  expect(await plinth([...PLAN, "-minimal-refresh"], env)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 to add"),
    stderr: expect.stringContaining("`pull-requests: write`"),
  });
});

test("neither a comment that was edited to name another commit's preview counts, nor a merge into another branch", async () => {
  const other = await settledChangeset(service.client, (await postPreview(OLD)).id);
  const own = await settledChangeset(service.client, (await postPreview(HEAD)).id);
  const comment = host.addComment(7, BOT, `<!-- plinth name=plinth commit=${HEAD} previews=${other.id} -->`);
  host.pulls.set(7, { state: "merged", head: HEAD, mergeCommit: MERGED });
  expect(await plinth(APPLY, host.jobEnvironment(MERGED))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no comment"),
  });
  expect(previewsIn(comment.body)).toEqual([other.id]);

  comment.body = comment.body.replace(other.id, own.id);
  host.pulls.set(7, { state: "merged", head: HEAD, mergeCommit: MERGED, base: "sandbox" });
  expect(await plinth(APPLY, host.jobEnvironment(MERGED))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no pull request"),
  });
  expect((await changesets()).filter(({ operation }) => operation === "apply")).toEqual([]);
});

test("-markdown lists every destructive change, also those beyond the diffs that it reads", async () => {
  const many = (count: number): string => `resource "terraform_data" "a" { count = ${count} }`;
  await service.client.run(workspace, { "root/main.tf": many(206) }, { directory: "root", autoApply: true });
  const directory = temporaryDirectory({ ...files, "root/main.tf": many(1) });
  expect(await plinth(["plan", "--all", "-markdown", "plan.md"], {}, directory)).toMatchObject({ code: 0 });
  const text = readFileSync(join(directory, "plan.md"), "utf8");
  expect(text.match(/\*\*destroy\*\* `terraform_data/g)).toHaveLength(205);
  expect(text).toMatch(/more not shown here.*This is cut to fit/s);
});

test.each([
  {
    name: "one workspace",
    args: ["plan", "root", "--comment"],
    pull: 7,
    want: "--comment needs --changed-since or --all",
  },
  { name: "a name alone", args: ["plan", "--all", "--comment-name", "eu"], pull: 7, want: "needs --comment" },
  { name: "a plan of a push", args: PLAN, pull: undefined, want: "This job's is `push`" },
  { name: "an apply of an open pull request", args: APPLY, pull: 7, want: "is for no branch" },
])("refuses $name", async ({ args, pull, want }) => {
  expect(await plinth(args, host.jobEnvironment(HEAD, pull))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(want),
  });
  expect(host.requests).toEqual([]);
});

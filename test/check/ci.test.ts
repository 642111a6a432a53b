// Runs the shell steps of docs/ci.md as each CI system would. The recipe's run on Gitea is in the test of the monorepo.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { githubClaims, gitlabClaims, useCiIssuer } from "../support/ci-issuer.js";
import { pipeline, recipes, runSteps, runWorkflow, workflow } from "../support/ci-recipes.js";
import { CodeHost, HOST_KINDS, HOST_TOKEN } from "../support/code-host.js";
import { git } from "../support/gitea.js";
import { type Plinth, startPlinth, type Variables } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { temporaryDirectory, writeFiles } from "../support/temporary.js";

const awkward = "-json \"'; $(touch ran) `touch ran`";
const broken = 'output "a" { value = var.gone }';

const issuer = await useCiIssuer();
const pullRequest = { ...githubClaims, event_name: "pull_request", ref: "refs/pull/7/merge" };
const mergeRequest = { ...gitlabClaims, pipeline_source: "merge_request_event" };

let plinth: Plinth;

beforeAll(async () => {
  // The pages use tokens without `admin`, and the machine may have no sandbox.
  plinth = await startPlinth({ mode: "embedded", env: { PLINTH_ISOLATION: "none" } });
  const setup = (recipes.githubSetup + recipes.gitlabSetup).replace(/^issuer=.*/gm, `issuer=${issuer.url}`);
  const created = await shell(`${setup}plinth workspace create web`, temporaryDirectory(), {
    PLINTH_TOKEN: plinth.token,
  });
  expect(created).toMatchObject({ code: 0 });
});
afterAll(() => plinth.stop());

function shell(script: string, cwd: string, env: Variables): Promise<Finished> {
  return runSteps(script, cwd, { PLINTH_URL: plinth.url, ...env });
}

function checkout(configuration: string): string {
  return temporaryDirectory({ "infra/main.tf": configuration });
}

function publishing(value: string): string {
  return `resource "terraform_data" "a" { input = ${JSON.stringify(value)} }\noutput "a" { value = terraform_data.a.input }`;
}

async function published(workspace = "web"): Promise<string> {
  return (await plinth.client.get<{ a: { value: string } }>(`/v1/workspaces/${workspace}/outputs`)).a.value;
}

/** The job of the pull request 7, or else of a push to `main`, for the commit that is checked out. */
async function job(host: CodeHost, directory: string, base: string, pull?: 7): Promise<Finished> {
  const env = host.jobEnvironment(await git(directory, "rev-parse", "HEAD"), pull);
  if (host.kind === "GitHub") {
    const claims = pull ? pullRequest : githubClaims;
    const identity = workflow.permissions["id-token"] === "write" && issuer.githubEnvironment(claims);
    const contexts = { url: plinth.url, token: HOST_TOKEN, before: base };
    return runWorkflow(directory, contexts, { ...env, ...identity, GITHUB_BASE_REF: pull && "main" });
  }
  const aud = pipeline.default.id_tokens.PLINTH_ID_TOKEN?.aud.replace("$PLINTH_URL", plinth.url);
  return shell([...pipeline.default.before_script, ...pipeline[pull ? "plan" : "apply"].script].join("\n"), directory, {
    ...env,
    [pull ? "CI_MERGE_REQUEST_DIFF_BASE_SHA" : "CI_COMMIT_BEFORE_SHA"]: base,
    GITLAB_TOKEN: HOST_TOKEN,
    PLINTH_PACKAGE: "plinth.tgz",
    PLINTH_ID_TOKEN: await issuer.sign({ ...(pull ? mergeRequest : gitlabClaims), aud }),
  });
}

async function curlJob(configuration: string, claims: object): Promise<Finished> {
  return shell(recipes.curl, checkout(configuration), {
    PLINTH_ID_TOKEN: await issuer.sign({ aud: plinth.url, ...claims }),
  });
}

test("curl applies, and prints the plan", async () => {
  const result = await curlJob(publishing("by curl"), gitlabClaims);
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('"by curl"') });
  expect(await published()).toBe("by curl");
});

test.each([
  { name: "a failed plan", claims: gitlabClaims, want: "error: Reference to undeclared" },
  { name: "a job that may not apply", claims: mergeRequest, want: '"status":403' },
  { name: "a wrong audience", claims: { aud: "other" }, want: "audience" },
] as const)("curl fails with the cause of $name", async ({ claims, want }) => {
  const result = await curlJob(broken, claims);
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining(want) });
});

test.each(HOST_KINDS)(
  "%s comments with errors and then the plan, runs none of its text, and applies the merge",
  async (kind) => {
    const host = await CodeHost.start(kind);
    onTestFinished(() => host.stop());
    const workspace = await plinth.client.createWorkspace();
    const directory = temporaryDirectory({ "plinth.yaml": `workspaces:\n  ${workspace}:\n    directory: infra\n` });
    async function commit(configuration: string): Promise<string> {
      writeFiles(directory, { "infra/main.tf": configuration });
      await git(directory, "add", "--all");
      await git(directory, "commit", "--allow-empty", "--message", awkward);
      return git(directory, "rev-parse", "HEAD");
    }
    await git(directory, "init");
    const base = await commit(publishing("before"));
    await git(directory, "update-ref", "refs/remotes/origin/main", base);

    host.pulls.set(7, { state: "open", head: await commit(broken) });
    expect(await job(host, directory, base, 7)).toMatchObject({ code: 1 });
    expect(host.comments).toMatchObject([{ body: expect.stringMatching(/### Plan failed.*Reference to undeclared/s) }]);

    const head = await commit(publishing(awkward));
    host.pulls.set(7, { state: "open", head });
    expect(await job(host, directory, base, 7)).toMatchObject({ code: 0 });
    expect(host.comments).toMatchObject([
      { body: expect.stringMatching(/### Plan: .*Verified source.*\$\(touch ran\)/s) },
    ]);

    host.pulls.set(7, { state: "merged", head, mergeCommit: await commit(publishing(awkward)) });
    expect(await job(host, directory, base)).toMatchObject({ code: 0 });
    expect(host.comments).toMatchObject([{ body: expect.stringContaining("### Applied: 1 added") }]);
    expect([await published(workspace), existsSync(join(directory, "ran"))]).toEqual([awkward, false]);
    const ends = new Map(host.statuses.map(({ commit, state }) => [commit, state]));
    expect([...ends.values()]).toEqual([kind === "GitHub" ? "failure" : "failed", "success", "success"]);
  },
);

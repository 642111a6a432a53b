// The clients of GitHub and GitLab, against stand-ins. Gitea's is tested on a real one, in gitea.test.ts.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { HostError } from "../../src/cli/pull-request/host-api.js";
import { readJob } from "../../src/cli/pull-request/job.js";
import { MOST_PREVIEWS } from "../../src/cli/pull-request/kept-comment.js";
import { Publisher } from "../../src/cli/pull-request/publisher.js";
import { type Answer, BOT, CodeHost, FORK_TOKEN, HOST_KINDS, HOST_TOKEN } from "../support/code-host.js";

const { waits } = vi.hoisted(() => ({ waits: [] as number[] }));
vi.mock("node:timers/promises", () => ({ setTimeout: async (ms: number) => void waits.push(ms) }));

const commit = (digit: string): string => digit.repeat(40);
const [HEAD, MERGED] = [commit("a"), commit("b")];
const STRANGER = { id: 5, login: "github-actions" };
const PREVIEW = randomUUID();
const marker = (id: string, name = "plinth"): string => `<!-- plinth name=${name} commit=${HEAD} previews=${id} -->`;

describe.each(HOST_KINDS)("%s", (kind) => {
  const variable = `${kind.toUpperCase()}_TOKEN`;
  let host: CodeHost;
  let printed: string;

  beforeEach(async () => {
    host = await CodeHost.start(kind);
    host.pulls.set(7, { state: "open", head: HEAD });
    waits.length = 0;
    printed = "";
    vi.spyOn(process.stderr, "write").mockImplementation((text) => {
      printed += text;
      return true;
    });
  });
  afterEach(() => {
    host.stop();
    vi.restoreAllMocks();
    expect(printed).not.toContain(HOST_TOKEN);
  });

  function publisher(env: Record<string, string | undefined> = {}): Publisher {
    return new Publisher({ ...host.jobEnvironment(HEAD, 7), [variable]: HOST_TOKEN, ...env }, undefined);
  }

  async function write(writer: Publisher, text: string, previews: readonly string[] = [PREVIEW]): Promise<void> {
    await writer.attempt("comment", async () => (await writer.readComment(7)).write({ commit: HEAD, previews }, text));
    writer.finish(text);
  }

  /** The next requests that add a comment get these answers. */
  function refuseWrites(...answers: Answer[]): void {
    host.fault = ({ line }) => (/^POST .*(comments|notes)$/.test(line) ? answers.shift() : undefined);
  }

  test("knows the job's pull request and its head", async () => {
    const { job } = publisher();
    expect(job).toMatchObject({
      repository: `${new URL(host.url).host}/acme/infra`,
      commit: HEAD,
      branch: undefined,
      pullRequest: { number: 7, isFromFork: false },
    });
    expect(await job.host.pullRequest(7)).toMatchObject({ number: 7, state: "open", head: HEAD, base: "main" });
  });

  test("finds its own comment on a later page, and neither edits nor believes another's", async () => {
    const forged = `${marker(randomUUID())}\n\nAll is well.`;
    host.addComment(7, STRANGER, forged);
    host.addComment(7, BOT, `Another workflow quotes a title: ${forged}`);
    host.addComment(7, BOT, marker(randomUUID(), "plinth/other"));
    for (let count = 0; count < 210; count++) host.addComment(7, STRANGER, "+1");
    const others = structuredClone(host.comments);
    await write(publisher(), "first");
    await write(publisher(), "second");
    expect(host.comments).toEqual([...others, expect.objectContaining({ body: `${marker(PREVIEW)}\n\nsecond` })]);
    const kept = await publisher().readComment(7);
    expect([kept.previewsOf(HEAD), kept.previewsOf(MERGED)]).toEqual([[PREVIEW], []]);
  });

  test("makes one of the comments that two jobs have added at once", async () => {
    const other = randomUUID();
    const { id } = host.addComment(7, BOT, marker(other));
    host.addComment(7, BOT, marker(PREVIEW));
    expect((await publisher().readComment(7)).previewsOf(HEAD)).toEqual([other, PREVIEW]);
    await write(publisher(), "one");
    expect(host.comments).toMatchObject([{ id, body: expect.stringMatching(/one$/) }]);
  });

  test("adds no second comment when the reply to the first is lost", async () => {
    host.fault = ({ line }, usual) => (/^POST .*(comments|notes)$/.test(line) ? usual() && { status: 502 } : undefined);
    await write(publisher(), "once");
    expect([host.comments.length, waits.length]).toEqual([1, 1]);
  });

  test("leaves room for the longest first line within the host's limit", async () => {
    const writer = new Publisher({ ...host.jobEnvironment(HEAD, 7), [variable]: HOST_TOKEN }, "n".repeat(60));
    await write(
      writer,
      "x".repeat(writer.bytes),
      Array.from({ length: MOST_PREVIEWS }, () => randomUUID()),
    );
    expect(host.comments[0]?.body.length).toBeGreaterThan(kind === "GitHub" ? 64_000 : 998_000);
  });

  test("keeps one status of the head up to date", async () => {
    const writer = publisher();
    for (const state of ["running", "running", "failure", "running", "success"] as const) {
      await writer.setStatus({ state, description: "long ".repeat(60), url: "https://plinth.example/" });
      writer.finish("");
    }
    expect(new Set(host.statuses.map((each) => `${each.commit} ${each.name}`))).toEqual(new Set([`${HEAD} plinth`]));
    expect(host.statuses.map(({ state }) => state).join(" ")).toBe(
      kind === "GitHub" ? "pending pending failure pending success" : "running failed running success",
    );
  });

  test.each([
    { name: "a merge", pull: { head: HEAD, mergeCommit: MERGED }, found: true },
    { name: "a squash", pull: { head: HEAD, squashCommit: MERGED }, found: true },
    { name: "a fast-forward", pull: { head: MERGED }, found: true },
    { name: "a commit in the middle", pull: { head: HEAD, mergeCommit: commit("c"), commits: [MERGED] }, found: false },
    { name: "an open one's head", pull: { head: MERGED, state: "open" as const }, found: false },
    { name: "a closed one's head", pull: { head: MERGED, state: "closed" as const }, found: false },
  ])("looks for the pull request of $name", async ({ pull, found }) => {
    for (let number = 100; number < 205; number++) host.pulls.set(number, { state: "open", head: MERGED });
    host.pulls.set(300, { state: "merged", ...pull });
    const job = readJob({ ...host.jobEnvironment(MERGED), [variable]: HOST_TOKEN });
    expect(job).toMatchObject({ commit: MERGED, branch: "main", pullRequest: undefined });
    expect(await job.host.mergedAs(MERGED)).toMatchObject(found ? [{ number: 300, head: pull.head }] : []);
  });

  const prefix = kind === "GitHub" ? "x-ratelimit" : "ratelimit";
  const quota = (remaining: number, seconds: number): Record<string, string> => ({
    // The host's clock is far from ours.
    date: new Date(1_000_000_000_000).toUTCString(),
    [`${prefix}-remaining`]: String(remaining),
    [`${prefix}-reset`]: String(1_000_000_000 + seconds),
  });

  test.each<{ name: string; answer: Answer; wait: number }>([
    { name: "Retry-After", answer: { status: 429, headers: { "retry-after": "17", ...quota(0, 99) } }, wait: 17_000 },
    { name: "Retry-After with 403", answer: { status: 403, headers: { "retry-after": "3" } }, wait: 3_000 },
    { name: "a quota's reset", answer: { status: kind === "GitHub" ? 403 : 429, headers: quota(0, 42) }, wait: 42_000 },
    { name: "a limit without a time", answer: { status: 429, headers: quota(9, 42) }, wait: 60_000 },
    {
      name: "a secondary limit",
      answer: { status: 403, body: { message: "You have exceeded a secondary rate limit." } },
      wait: 60_000,
    },
    { name: "a conflict", answer: { status: 409 }, wait: 250 },
  ])("waits out $name", async ({ answer, wait }) => {
    refuseWrites(answer);
    await write(publisher(), "late");
    expect([waits, host.comments.length]).toEqual([[wait], 1]);
  });

  test("gives up, and does not ask early, when the waits would exceed the setting", async () => {
    refuseWrites(...Array(3).fill({ status: 429, headers: { "retry-after": "20" } }));
    await expect(write(publisher({ PLINTH_COMMENT_WAIT_SECONDS: "50" }), "")).rejects.toThrow(
      /status 429\. To wait 20 s for it would exceed PLINTH_COMMENT_WAIT_SECONDS/,
    );
    expect([waits, host.comments]).toEqual([[20_000, 20_000], []]);
  });

  test("gives up on a host that stays down", async () => {
    host.fault = () => ({ status: 502 });
    await expect(write(publisher(), "")).rejects.toThrow("status 502");
    expect(waits).toEqual([250, 500, 1000, 2000, 4000]);
  });

  test("says what a token lacks, without waiting and without quoting it", async () => {
    refuseWrites({ status: 403, headers: quota(9, 42), body: { message: `${HOST_TOKEN} may not` } });
    const failure = await write(publisher(), "").catch((error: Error) => error.message);
    expect(failure).toContain(kind === "GitHub" ? "`pull-requests: write`" : "the scope `api`");
    expect([failure?.includes(HOST_TOKEN), waits]).toEqual([false, []]);
  });

  test("names the variable of a missing token, and tries no other", async () => {
    const reader = publisher({ [variable]: undefined });
    await expect(reader.read(() => reader.readComment(7))).rejects.toThrow(`${variable} is not set.`);
    expect(host.requests).toEqual([]);
    await write(publisher({ [variable]: "a-provider's", PLINTH_COMMENT_TOKEN: HOST_TOKEN }), "preferred");
    expect(host.comments).toHaveLength(1);
  });

  test("takes a fork's refusal calmly, and keeps the text where the job has a summary", async () => {
    const env = host.jobEnvironment(HEAD, 7, { fork: true });
    await write(new Publisher({ ...env, [variable]: FORK_TOKEN }, undefined), "the plan");
    expect(printed).toContain("The pull request is from a fork");
    if (env.GITHUB_STEP_SUMMARY) expect(readFileSync(env.GITHUB_STEP_SUMMARY, "utf8")).toBe("the plan");
  });

  test("sends the token to no address that a reply names", async () => {
    const elsewhere = await CodeHost.start(kind);
    const reader = publisher();
    host.fault = () => ({ status: 307, headers: { location: `${elsewhere.url}/` } });
    await expect(reader.read(() => reader.job.host.pullRequest(7))).rejects.toThrow("status 307");
    const link = `<${elsewhere.url}/?page=2>; rel="next"`;
    host.fault = ({ query }, usual) => (query.get("page") === "1" ? { ...usual(), headers: { link } } : undefined);
    await reader.readComment(7);
    elsewhere.stop();
    expect([elsewhere.requests, host.requests.at(-1)?.query.get("page")]).toEqual([[], "2"]);
  });

  if (kind === "GitHub") {
    test("waits out GraphQL's limit, which comes with status 200", async () => {
      const answers = [{ status: 200, headers: quota(0, 30), body: { errors: [{ type: "RATE_LIMITED" }] } }];
      host.fault = () => answers.shift();
      await write(publisher(), "late");
      expect([waits, host.comments.length]).toEqual([[30_000], 1]);
    });

    test.each([
      { name: "no CI system", env: { GITHUB_ACTIONS: undefined }, want: "Elsewhere, use --markdown" },
      { name: "a missing variable", env: { GITHUB_REPOSITORY: undefined }, want: "needs GITHUB_REPOSITORY" },
      { name: "a path that climbs", env: { GITHUB_REPOSITORY: "acme/../user" }, want: "GITHUB_REPOSITORY is not" },
      { name: "an address that is none", env: { GITHUB_API_URL: "api" }, want: "must be an HTTP(S) URL" },
      { name: "an event that is not JSON", env: { GITHUB_EVENT_PATH: "/dev/null" }, want: "is not JSON" },
      { name: "a token with a line break", env: { GITHUB_TOKEN: "a\nb" }, want: "GITHUB_TOKEN must be printable" },
    ])("refuses $name", ({ env, want }) => expect(() => publisher(env)).toThrow(want));
  } else {
    test("with merged results, takes the source branch for the head and sets the status in its own pipeline", async () => {
      const writer = publisher({ CI_COMMIT_SHA: MERGED, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: HEAD });
      await writer.setStatus({ state: "success", description: "", url: `https://plinth.example/${"x".repeat(255)}` });
      expect([writer.job.commit, host.statuses]).toMatchObject([HEAD, [{ commit: MERGED }]]);
    });

    test("does without a status that is refused only because the branch is protected", async () => {
      host.fault = () => ({ status: 403 });
      async function setStatus(isProtected: boolean): Promise<void> {
        const writer = publisher({ CI_COMMIT_REF_PROTECTED: String(isProtected) });
        await writer.setStatus({ state: "success", description: "", url: "" });
        writer.finish("");
      }
      await expect(setStatus(false)).rejects.toThrow("The commit status could not be written.");
      await setStatus(true);
      expect(printed).toContain("no status on a protected branch");
    });

    test("says why CI_JOB_TOKEN will not do", async () => {
      const reader = publisher({ GITLAB_TOKEN: undefined });
      const failure = await reader.read(() => reader.readComment(7)).catch((error: unknown) => error);
      expect(failure).toBeInstanceOf(HostError);
      expect(String(failure)).toContain("CI_JOB_TOKEN can write neither notes nor statuses");
    });
  }
});

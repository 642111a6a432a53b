/**
 * Stand-ins for GitHub Enterprise and GitLab on loopback, with the repository `acme/infra`.
 *
 * They follow GitHub's OpenAPI description and its page on rate limits, and GitLab's pages on notes, commits and the
 * job token: the same paths, fields, orders, pages, limits and refusals.
 */
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { temporaryDirectory } from "./temporary.js";

export const HOST_KINDS = ["GitHub", "GitLab"] as const;
export type HostKind = (typeof HOST_KINDS)[number];

export const HOST_TOKEN = "token-of-the-job";
/** May read, and not write. */
export const FORK_TOKEN = "token-of-a-fork";
/** The account of both tokens. */
export const BOT = { id: 41, login: "github-actions[bot]" };

export interface Answer {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: unknown;
}

export interface FakePull {
  state: "open" | "merged" | "closed";
  head: string;
  base?: string;
  /** Every commit for which the host lists it. */
  commits?: string[];
  mergeCommit?: string;
  squashCommit?: string;
}

export interface FakeComment {
  readonly id: number;
  readonly pull: number;
  readonly author: typeof BOT;
  body: string;
}

export interface HostRequest {
  /** Such as "GET /api/v4/user". */
  readonly line: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingMessage["headers"];
  readonly body: Record<string, string | undefined>;
}

type Route = readonly [pattern: string, answer: (request: HostRequest, ...parts: string[]) => Answer];

const PROJECT = 20;
const PIPELINE = 300;
const NOT_FOUND = { status: 404, body: { message: "Not Found" } };

export class CodeHost {
  readonly pulls = new Map<number, FakePull>();
  comments: FakeComment[] = [];
  readonly statuses: { commit: string; name: string; state: string; description: string; url: string }[] = [];
  readonly requests: HostRequest[] = [];
  /** Answers in the host's place, unless it gives nothing. `usual` carries the request out. */
  fault: ((request: HostRequest, usual: () => Answer) => Answer | undefined) | undefined;
  private lastId = 0;
  private readonly server: Server = createServer(async (incoming, response) => {
    const { pathname, searchParams: query } = new URL(incoming.url ?? "", this.url);
    const body = JSON.parse((await text(incoming)) || "{}");
    const request = { line: `${incoming.method} ${pathname}`, query, headers: incoming.headers, body };
    this.requests.push(request);
    const answer = this.fault?.(request, () => this.answer(request)) ?? this.answer(request);
    response.writeHead(answer.status, { "content-type": "application/json", ...answer.headers });
    response.end(JSON.stringify(answer.body));
  });

  private constructor(readonly kind: HostKind) {}

  static async start(kind: HostKind): Promise<CodeHost> {
    const host = new CodeHost(kind);
    await once(host.server.listen(0, "127.0.0.1"), "listening");
    return host;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  addComment(pull: number, author: typeof BOT, body: string): FakeComment {
    const comment = { id: ++this.lastId, pull, author, body };
    this.comments.push(comment);
    return comment;
  }

  /** What the CI system sets in a job for a push to `main`, or for the head of a pull request. There is no token. */
  jobEnvironment(commit: string, pull?: number, { fork = false } = {}): Record<string, string> {
    if (this.kind === "GitLab") {
      const mergeRequest = {
        CI_MERGE_REQUEST_IID: String(pull),
        CI_MERGE_REQUEST_PROJECT_ID: String(PROJECT),
        CI_MERGE_REQUEST_PROJECT_PATH: "acme/infra",
        CI_MERGE_REQUEST_SOURCE_PROJECT_ID: String(fork ? 21 : PROJECT),
        CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: "",
      };
      return {
        GITLAB_CI: "true",
        CI_SERVER_URL: this.url,
        CI_API_V4_URL: `${this.url}/api/v4`,
        CI_JOB_TOKEN: "job-token-that-cannot-write",
        CI_PROJECT_ID: String(fork ? 21 : PROJECT),
        CI_PROJECT_PATH: fork ? "stranger/infra" : "acme/infra",
        CI_PIPELINE_ID: String(PIPELINE),
        CI_PIPELINE_SOURCE: pull ? "merge_request_event" : "push",
        CI_COMMIT_SHA: commit,
        ...(pull ? mergeRequest : { CI_COMMIT_BRANCH: "main" }),
      };
    }
    const head = { sha: commit, repo: { full_name: fork ? "stranger/infra" : "acme/infra" } };
    const event = JSON.stringify(pull ? { pull_request: { number: pull, head } } : {});
    const directory = temporaryDirectory({ "event.json": event });
    return {
      GITHUB_ACTIONS: "true",
      GITHUB_SERVER_URL: this.url,
      GITHUB_API_URL: `${this.url}/api/v3`,
      GITHUB_GRAPHQL_URL: `${this.url}/api/graphql`,
      GITHUB_REPOSITORY: "acme/infra",
      GITHUB_EVENT_NAME: pull ? "pull_request" : "push",
      GITHUB_EVENT_PATH: join(directory, "event.json"),
      GITHUB_STEP_SUMMARY: join(directory, "summary.md"),
      GITHUB_REF: pull ? `refs/pull/${pull}/merge` : "refs/heads/main",
      GITHUB_SHA: pull ? "f".repeat(40) : commit,
    };
  }

  private answer(request: HostRequest): Answer {
    const token = request.headers.authorization?.replace("Bearer ", "");
    if (token !== HOST_TOKEN && token !== FORK_TOKEN) return { status: 401, body: { message: "Bad credentials" } };
    const isRead = request.line.startsWith("GET") || request.line.endsWith("/graphql");
    if (token === FORK_TOKEN && !isRead) {
      return { status: 403, body: { message: "Resource not accessible by integration" } };
    }
    for (const [pattern, answer] of this.kind === "GitHub" ? this.gitHubRoutes() : this.gitLabRoutes()) {
      const match = new RegExp(`^${pattern}$`).exec(request.line);
      if (match) return answer(request, ...match.slice(1));
    }
    return NOT_FOUND;
  }

  private gitHubRoutes(): Route[] {
    const base = "/api/v3/repos/acme/infra";
    const tooLong = { status: 422, body: { message: "Validation Failed" } };
    const pullOf = (number: number, pull: FakePull): object => ({
      number,
      html_url: `${this.url}/acme/infra/pull/${number}`,
      state: pull.state === "open" ? "open" : "closed",
      merged_at: pull.state === "merged" ? "2026-01-01T00:00:00Z" : null,
      merge_commit_sha: pull.mergeCommit ?? pull.squashCommit ?? pull.head,
      head: { sha: pull.head },
      base: { ref: pull.base ?? "main", repo: { full_name: "acme/infra" } },
    });
    const commentOf = ({ id, body, author }: FakeComment): object => ({ id, body, user: author });
    return [
      ["POST /api/graphql", () => ({ status: 200, body: { data: { viewer: { login: BOT.login } } } })],
      ["GET /api/v3/user", () => ({ status: 403, body: { message: "Resource not accessible by integration" } })],
      [`GET ${base}/pulls/(\\d+)`, (_request, number) => this.onePull(number, pullOf)],
      [`GET ${base}/commits/(\\w+)/pulls`, (request, commit) => this.page(request, this.pullsWith(commit, pullOf))],
      [
        `GET ${base}/issues/(\\d+)/comments`,
        (request, pull) => this.page(request, this.commentsOn(pull).map(commentOf)),
      ],
      [
        `POST ${base}/issues/(\\d+)/comments`,
        ({ body: { body = "" } }, pull) =>
          body.length > 65_536 ? tooLong : { status: 201, body: commentOf(this.addComment(Number(pull), BOT, body)) },
      ],
      [
        `PATCH ${base}/issues/comments/(\\d+)`,
        ({ body: { body = "" } }, id) => (body.length > 65_536 ? tooLong : this.edit(id, body)),
      ],
      [`DELETE ${base}/issues/comments/(\\d+)`, (_request, id) => this.remove(id)],
      [
        `POST ${base}/statuses/(\\w+)`,
        ({ body: { context = "default", state = "", description = "", target_url = "" } }, commit) => {
          if (!["error", "failure", "pending", "success"].includes(state) || description.length > 140) return tooLong;
          this.statuses.push({ commit, name: context, state, description, url: target_url });
          return { status: 201, body: {} };
        },
      ],
    ];
  }

  private gitLabRoutes(): Route[] {
    const base = `/api/v4/projects/${PROJECT}`;
    const invalid = (message: string): Answer => ({ status: 400, body: { message } });
    const pullOf = (iid: number, pull: FakePull): object => ({
      iid,
      web_url: `${this.url}/acme/infra/-/merge_requests/${iid}`,
      state: pull.state === "open" ? "opened" : pull.state,
      sha: pull.head,
      merge_commit_sha: pull.mergeCommit ?? null,
      squash_commit_sha: pull.squashCommit ?? null,
      target_branch: pull.base ?? "main",
      target_project_id: PROJECT,
    });
    const noteOf = ({ id, body, author }: FakeComment): object => ({ id, body, author, system: false });
    const notes = `${base}/merge_requests/(\\d+)/notes`;
    return [
      ["GET /api/v4/user", () => ({ status: 200, body: { id: BOT.id } })],
      [`GET ${base}/merge_requests/(\\d+)`, (_request, number) => this.onePull(number, pullOf)],
      [
        `GET ${base}/repository/commits/(\\w+)/merge_requests`,
        (request, commit) => this.page(request, this.pullsWith(commit, pullOf)),
      ],
      [
        `GET ${notes}`,
        (request, pull) => {
          const all = this.commentsOn(pull).map(noteOf);
          return this.page(request, request.query.get("sort") === "asc" ? all : all.reverse());
        },
      ],
      [
        `POST ${notes}`,
        ({ body: { body = "" } }, pull) =>
          body.length > 1e6
            ? invalid("too long")
            : { status: 201, body: noteOf(this.addComment(Number(pull), BOT, body)) },
      ],
      [
        `PUT ${notes}/(\\d+)`,
        ({ body: { body = "" } }, _pull, id) => (body.length > 1e6 ? invalid("too long") : this.edit(id, body)),
      ],
      [`DELETE ${notes}/(\\d+)`, (_request, _pull, id) => this.remove(id)],
      [
        `POST ${base}/statuses/(\\w+)`,
        ({ body: { name = "default", state = "", description = "", target_url = "", pipeline_id } }, commit) => {
          if (Number(pipeline_id) !== PIPELINE) return NOT_FOUND;
          if (!["pending", "running", "success", "failed", "canceled", "skipped"].includes(state))
            return invalid("state");
          if (description.length > 255 || target_url.length > 255) return invalid("too long");
          const last = this.statuses.findLast((each) => each.commit === commit && each.name === name);
          if (state === "running" && last?.state === state)
            return invalid("Cannot transition status via :run from :running");
          this.statuses.push({ commit, name, state, description, url: target_url });
          return { status: 201, body: {} };
        },
      ],
    ];
  }

  private onePull(number: string, describe: (number: number, pull: FakePull) => object): Answer {
    const pull = this.pulls.get(Number(number));
    return pull ? { status: 200, body: describe(Number(number), pull) } : NOT_FOUND;
  }

  private pullsWith(commit: string, describe: (number: number, pull: FakePull) => object): object[] {
    return [...this.pulls]
      .filter(([, pull]) => [pull.head, pull.mergeCommit, pull.squashCommit, ...(pull.commits ?? [])].includes(commit))
      .map(([number, pull]) => describe(number, pull));
  }

  private commentsOn(pull: string): FakeComment[] {
    return this.comments.filter((comment) => comment.pull === Number(pull));
  }

  /** A token that may write can edit and delete anybody's comment. */
  private edit(id: string, body: string): Answer {
    const comment = this.comments.find((each) => each.id === Number(id));
    if (comment === undefined) return NOT_FOUND;
    comment.body = body;
    return { status: 200, body: { id: comment.id, body } };
  }

  private remove(id: string): Answer {
    this.comments = this.comments.filter((each) => each.id !== Number(id));
    return { status: 204 };
  }

  private page({ line, query }: HostRequest, items: readonly object[]): Answer {
    const size = Math.min(Number(query.get("per_page") ?? (this.kind === "GitHub" ? 30 : 20)), 100);
    const page = Number(query.get("page") ?? 1);
    const next = page * size < items.length ? String(page + 1) : "";
    const to = (number: string, rel: string): string =>
      `<${this.url}${line.split(" ")[1]}?per_page=${size}&page=${number}>; rel="${rel}"`;
    const link = [...(next ? [to(next, "next")] : []), to("1", "first")].join(", ");
    const headers = { link, ...(this.kind === "GitLab" && { "x-next-page": next }) };
    return { status: 200, headers, body: items.slice((page - 1) * size, page * size) };
  }
}

// GitHub and GitHub Enterprise. Gitea has modelled its API on theirs, and shares most of this.
import type { Variables } from "../../base/setting-reader.js";
import type { Comment, Host, PullRequest } from "./host.js";
import { HostApi, HostError, untilReset } from "./host-api.js";

export interface Pull {
  readonly number: number;
  readonly html_url: string;
  readonly state: "open" | "closed";
  readonly merged_at: string | null;
  readonly merge_commit_sha: string | null;
  readonly head: { readonly sha: string };
  readonly base: { readonly ref: string; readonly repo: { readonly full_name: string } };
}

interface IssueComment {
  readonly id: number;
  readonly body?: string;
  /** Null if the account has been deleted. */
  readonly user: { readonly login: string } | null;
}

const DESCRIPTION_CHARACTERS = 140;

export function gitHub(urls: { readonly rest: URL; readonly graphql: URL }, path: string, env: Variables): Host {
  const common = { name: "GitHub", tokenVariables: ["GITHUB_TOKEN", "GH_TOKEN"] };
  // A later version of the API has no `merge_commit_sha`.
  const headers = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
  const api = new HostApi({ ...common, url: urls.rest, headers }, env);
  const graphql = new HostApi({ ...common, url: new URL(".", urls.graphql) }, env);

  /** REST's `/user` refuses the token of a job or an app. GraphQL names it, such as `github-actions[bot]`. */
  async function ownLogin(): Promise<string> {
    type Reply = { readonly data?: { readonly viewer?: { readonly login: string } } | null };
    const { body, headers } = await graphql.send<Reply>("POST", "graphql", { query: "{ viewer { login } }" });
    if (body.data?.viewer) return body.data.viewer.login;
    // GraphQL tells of a rate limit with status 200.
    throw new HostError("GitHub did not say whose token this is.", { retryInMs: untilReset(headers) });
  }

  return {
    ...gitHubLike(api, path, ownLogin),
    name: "GitHub",
    commentBytes: 65_536,
    tokenAdvice:
      "Set GITHUB_TOKEN to the job's token, and give the job the permissions `pull-requests: write` and `statuses: write`.",
    async mergedAs(commit) {
      const pulls = await api.list<Pull>(`repos/${path}/commits/${commit}/pulls?per_page=100`);
      // The list also has those of the repository that this one is a fork of.
      const isOurs = ({ base }: Pull): boolean => base.repo.full_name.toLowerCase() === path.toLowerCase();
      return pulls.filter((pull) => isOurs(pull) && pull.merged_at && pull.merge_commit_sha === commit).map(fromPull);
    },
  };
}

export function fromPull({ number, html_url, state, merged_at, head, base }: Pull): PullRequest {
  return { number, url: html_url, state: merged_at ? "merged" : state, head: head.sha, base: base.ref };
}

export function gitHubLike(
  api: HostApi,
  path: string,
  ownLogin: () => Promise<string>,
): Omit<Host, "name" | "commentBytes" | "tokenAdvice" | "mergedAs"> {
  let login: string | undefined;
  return {
    pullRequest: async (number) => fromPull(await api.get(`repos/${path}/pulls/${number}`)),
    async ownComments(number) {
      login ??= await ownLogin();
      const comments = await api.list<IssueComment>(`repos/${path}/issues/${number}/comments?per_page=100`);
      return comments.filter(({ user }) => user?.login === login).map(({ id, body = "" }): Comment => ({ id, body }));
    },
    async addComment(number, body) {
      await api.send("POST", `repos/${path}/issues/${number}/comments`, { body });
    },
    async editComment(_number, id, body) {
      await api.send("PATCH", `repos/${path}/issues/comments/${id}`, { body });
    },
    async deleteComment(_number, id) {
      await api.send("DELETE", `repos/${path}/issues/comments/${id}`);
    },
    async setStatus(commit, { name, state, description, url }) {
      await api.send("POST", `repos/${path}/statuses/${commit}`, {
        context: name,
        state: state === "running" ? "pending" : state,
        description: description.slice(0, DESCRIPTION_CHARACTERS),
        target_url: url,
      });
    },
  };
}

import type { Variables } from "../../base/setting-reader.js";
import { printNote } from "../terminal.js";
import type { Host, PullRequest } from "./host.js";
import { HostApi, HostError } from "./host-api.js";

interface MergeRequest {
  readonly iid: number;
  readonly web_url: string;
  /** It is `locked` for the moment of its merge. */
  readonly state: "opened" | "locked" | "merged" | "closed";
  readonly sha: string;
  readonly merge_commit_sha: string | null;
  readonly squash_commit_sha: string | null;
  readonly target_branch: string;
  readonly target_project_id: number;
}

interface Note {
  readonly id: number;
  readonly body: string;
  readonly author: { readonly id: number };
  readonly system: boolean;
}

export interface GitLabPlace {
  readonly url: URL;
  readonly project: number;
  /** With merged results, its commit is a trial merge and not the merge request's head. */
  readonly pipeline: { readonly id: number; readonly commit: string; readonly isProtected: boolean };
}

const STATES = { opened: "open", locked: "closed", merged: "merged", closed: "closed" } as const;
const STATUS_CHARACTERS = 255;

export function gitLab({ url, project, pipeline }: GitLabPlace, env: Variables): Host {
  const api = new HostApi({ name: "GitLab", url, tokenVariables: ["GITLAB_TOKEN"] }, env);
  const notes = (number: number): string => `projects/${project}/merge_requests/${number}/notes`;
  let account: number | undefined;
  return {
    name: "GitLab",
    commentBytes: 1_000_000,
    tokenAdvice:
      "CI_JOB_TOKEN can write neither notes nor statuses, so set GITLAB_TOKEN to an access token with the scope `api` " +
      "and the role Developer.",
    pullRequest: async (number) => fromMergeRequest(await api.get(`projects/${project}/merge_requests/${number}`)),
    async mergedAs(commit) {
      const path = `projects/${project}/repository/commits/${commit}/merge_requests?per_page=100`;
      return (await api.list<MergeRequest>(path))
        .filter(({ state, target_project_id }) => state === "merged" && target_project_id === project)
        .filter((each) => (each.merge_commit_sha ?? each.squash_commit_sha ?? each.sha) === commit)
        .map(fromMergeRequest);
    },
    async ownComments(number) {
      account ??= (await api.get<{ id: number }>("user")).id;
      // Oldest first, so that a new note moves no other to another page.
      const all = await api.list<Note>(`${notes(number)}?order_by=created_at&sort=asc&per_page=100`);
      return all.filter(({ author, system }) => author.id === account && !system).map(({ id, body }) => ({ id, body }));
    },
    async addComment(number, body) {
      await api.send("POST", notes(number), { body });
    },
    async editComment(number, id, body) {
      await api.send("PUT", `${notes(number)}/${id}`, { body });
    },
    async deleteComment(number, id) {
      await api.send("DELETE", `${notes(number)}/${id}`);
    },
    // A status is a job of some pipeline. Unless it names this one, GitLab may make another to hold it.
    async setStatus(_commit, { name, state, description, url }) {
      const status = {
        name,
        state: state === "failure" ? "failed" : state,
        description: description.slice(0, STATUS_CHARACTERS),
        target_url: url.length <= STATUS_CHARACTERS ? url : undefined,
        pipeline_id: pipeline.id,
      };
      await api.send("POST", `projects/${project}/statuses/${pipeline.commit}`, status).catch((error: unknown) => {
        const refusal = error instanceof HostError ? error.status : undefined;
        // GitLab refuses to go from running to running.
        if (refusal === 400 && state === "running") return;
        // Only who may merge can set one there. Every branch's job can read the token, so it should not be that strong.
        if (refusal !== 403 || !pipeline.isProtected) throw error;
        if (state !== "running")
          printNote("The token may set no status on a protected branch. This job's result stands for it.");
      });
    },
  };
}

function fromMergeRequest({ iid, web_url, state, sha, target_branch }: MergeRequest): PullRequest {
  return { number: iid, url: web_url, state: STATES[state], head: sha, base: target_branch };
}

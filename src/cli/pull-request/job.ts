// Tells from the environment which CI system runs the command, and for what.
import { readText, type Variables } from "../../base/setting-reader.js";
import { CommandError } from "../command-error.js";
import { readNamedFile } from "../files.js";
import { gitea } from "./gitea.js";
import { gitHub } from "./github.js";
import { gitLab } from "./gitlab.js";
import type { Job } from "./host.js";

interface PullRequestEvent {
  readonly pull_request?: {
    readonly number?: number;
    /** Its `repo` is null once a fork has been deleted. */
    readonly head?: { readonly sha?: string; readonly repo?: { readonly full_name?: string } | null };
  };
}

// These go into the paths of requests.
const COMMIT = /^[0-9a-f]{40,64}$/;
const NUMBER = /^[1-9]\d{0,14}$/;
const PATH = /^(?!\.+\/)[\w.-]+(\/(?!\.+(\/|$))[\w.-]+)+$/;

export function readJob(env: Variables): Job {
  if (readText(env, "GITLAB_CI")) return gitLabJob(env);
  if (["GITHUB_ACTIONS", "GITEA_ACTIONS", "FORGEJO_ACTIONS"].some((name) => readText(env, name)))
    return actionsJob(env);
  throw new CommandError(
    "--comment works in a job of GitHub Actions, GitLab CI, Gitea Actions or Forgejo Actions. Elsewhere, use --markdown FILE.",
  );
}

/** The runners of Gitea and Forgejo set GitHub's variables, with their own addresses. */
function actionsJob(env: Variables): Job {
  const path = required(env, "GITHUB_REPOSITORY", PATH);
  const rest = requiredUrl(env, "GITHUB_API_URL");
  const host = /\/api\/v1\/?$/.test(rest.pathname)
    ? gitea(rest, path, env)
    : gitHub({ rest, graphql: requiredUrl(env, "GITHUB_GRAPHQL_URL") }, path, env);
  const event = required(env, "GITHUB_EVENT_NAME");
  const job = { host, path, event, repository: `${requiredUrl(env, "GITHUB_SERVER_URL").host}/${path}` };
  // Other events tell of a pull request too, such as `pull_request_target`, but their jobs do not check it out.
  if (event !== "pull_request") {
    const branch = /^refs\/heads\/(.+)/.exec(required(env, "GITHUB_REF"))?.[1];
    return { ...job, commit: required(env, "GITHUB_SHA", COMMIT), branch, pullRequest: undefined };
  }
  // GITHUB_SHA is a trial merge there.
  const file = required(env, "GITHUB_EVENT_PATH");
  const { number = 0, head } = readEvent(file)?.pull_request ?? {};
  if (!NUMBER.test(String(number)) || head?.sha === undefined || !COMMIT.test(head.sha)) {
    throw new CommandError(`The event "${file}" names no pull request with its head.`);
  }
  const isFromFork = head.repo?.full_name !== path;
  return { ...job, commit: head.sha, branch: undefined, pullRequest: { number: Number(number), isFromFork } };
}

function readEvent(file: string): PullRequestEvent | null {
  const text = readNamedFile(file, "The event").toString();
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new CommandError(`The event "${file}" is not JSON.`, { cause });
  }
}

function gitLabJob(env: Variables): Job {
  const number = (name: string): number => Number(required(env, name, NUMBER));
  const isForMergeRequest = readText(env, "CI_MERGE_REQUEST_IID") !== undefined;
  // A fork's pipeline runs in the fork, and its merge request is in the other project.
  const prefix = isForMergeRequest ? "CI_MERGE_REQUEST_PROJECT" : "CI_PROJECT";
  const project = number(`${prefix}_ID`);
  const path = required(env, `${prefix}_PATH`);
  const pipeline = {
    id: number("CI_PIPELINE_ID"),
    commit: required(env, "CI_COMMIT_SHA", COMMIT),
    isProtected: env.CI_COMMIT_REF_PROTECTED === "true",
  };
  const hasTrialMerge = readText(env, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") !== undefined;
  return {
    host: gitLab({ url: requiredUrl(env, "CI_API_V4_URL"), project, pipeline }, env),
    repository: `${requiredUrl(env, "CI_SERVER_URL").host}/${path}`,
    path,
    event: required(env, "CI_PIPELINE_SOURCE"),
    commit: hasTrialMerge ? required(env, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", COMMIT) : pipeline.commit,
    branch: readText(env, "CI_COMMIT_BRANCH"),
    pullRequest: isForMergeRequest
      ? { number: number("CI_MERGE_REQUEST_IID"), isFromFork: number("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") !== project }
      : undefined,
  };
}

function required(env: Variables, name: string, pattern = /./): string {
  const text = readText(env, name);
  if (text === undefined) throw new CommandError(`--comment needs ${name}, which the CI system sets in its jobs.`);
  if (!pattern.test(text)) throw new CommandError(`${name} is not what the CI system sets it to: "${text}".`);
  return text;
}

function requiredUrl(env: Variables, name: string): URL {
  const text = required(env, name);
  const url = /^https?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || url.username || url.password)
    throw new CommandError(`${name} must be an HTTP(S) URL without credentials.`);
  return url;
}

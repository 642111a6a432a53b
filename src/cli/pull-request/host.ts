// What Plinth needs of a code host. GitLab's merge requests and notes go by the others' words here.

export interface PullRequest {
  readonly number: number;
  readonly url: string;
  readonly state: "open" | "merged" | "closed";
  /** Its last commit. A merge does not change it. */
  readonly head: string;
  /** The branch that it is to be merged into. */
  readonly base: string;
}

export interface Comment {
  readonly id: number;
  readonly body: string;
}

export interface CommitStatus {
  /** A later status of the same name replaces this one. */
  readonly name: string;
  readonly state: "running" | "success" | "failure";
  readonly description: string;
  readonly url: string;
}

/** Each method throws `HostError`, and repeats nothing. See `Patience`. */
export interface Host {
  readonly name: string;
  /** The largest comment, in bytes of UTF-8. */
  readonly commentBytes: number;
  /** What a token needs in order to comment, as a sentence. */
  readonly tokenAdvice: string;
  pullRequest(number: number): Promise<PullRequest>;
  /** Those whose merge, squash or rebase left their base at this commit. */
  mergedAs(commit: string): Promise<PullRequest[]>;
  /** Those that the token's own account has written, oldest first. */
  ownComments(number: number): Promise<Comment[]>;
  addComment(number: number, body: string): Promise<void>;
  editComment(number: number, id: number, body: string): Promise<void>;
  deleteComment(number: number, id: number): Promise<void>;
  setStatus(commit: string, status: CommitStatus): Promise<void>;
}

/** The CI job that the command runs in, as its environment tells of it. */
export interface Job {
  readonly host: Host;
  /** Such as `github.com/acme/infra`. */
  readonly repository: string;
  /** Such as `acme/infra`. */
  readonly path: string;
  /** What started the job, in the CI system's words. */
  readonly event: string;
  /** In a pull request's job, the head for which it was started. That may no longer be the head. */
  readonly commit: string;
  /** Only in a job for a branch. */
  readonly branch: string | undefined;
  /** Only in a pull request's job. */
  readonly pullRequest: { readonly number: number; readonly isFromFork: boolean } | undefined;
}

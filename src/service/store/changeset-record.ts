import type { Author, RunOptions } from "./run-record.js";

/** `waiting` is an apply that can go no further until a person approves one of its runs. */
export const changesetStatuses = [
  "planning",
  "planned",
  "applying",
  "waiting",
  "applied",
  "failed",
  "canceled",
] as const;
export type ChangesetStatus = (typeof changesetStatuses)[number];

/** `pending` waits for its upstreams, and `waiting` for a person. `blocked` never starts, since an upstream failed. */
export const memberStatuses = [
  "pending",
  "running",
  "planned",
  "waiting",
  "applied",
  "failed",
  "blocked",
  "canceled",
] as const;
export type MemberStatus = (typeof memberStatuses)[number] | "left_out";

export const memberRoles = ["chosen", "reader", "outside"] as const;

/** One workspace of a changeset. */
export interface Member {
  readonly workspace: string;
  readonly role: (typeof memberRoles)[number];
  /** Where its root is in the changeset's bundle. An outside reader has none, and repeats its last apply. */
  readonly root?: Root | undefined;
  readonly reasons: readonly string[];
  readonly status: MemberStatus;
  readonly detail?: string | undefined;
  readonly runId?: string | undefined;
  /** Set if it failed since its reads lead back to it, as in [a, b, a]. */
  readonly cycle?: readonly string[] | undefined;
  /** The members whose outputs it reads: as its earlier runs did, until a run of this changeset has shown it. */
  readonly after: readonly string[];
  /** `after` is certain: a run of this changeset has read them, or its configuration is as it was. */
  readonly observed?: boolean | undefined;
  /** The members that share their outputs with it by name. It waits for them too, unless they fail. */
  readonly expects: readonly string[];
  /** Its preview would change its outputs, or one of its applies has. */
  readonly changesOutputs?: boolean | undefined;
}

export interface Root {
  readonly directory: string;
  readonly varFiles: string[];
  /** What the request says that the root uses, from the top of the bundle. Absent if it does not say. */
  readonly paths?: readonly string[] | undefined;
}

export interface PullRequest {
  readonly repository: string;
  readonly number: number;
  readonly commit: string;
  readonly url?: string | undefined;
}

/** What was asked. It never changes. */
export interface ChangesetTerms {
  readonly operation: "plan" | "apply";
  readonly options: Partial<Pick<RunOptions, "bundlePath" | "refresh" | "parallelism" | "message" | "labels">>;
  readonly reviewed?: string | undefined;
  readonly pullRequest?: PullRequest | undefined;
  readonly author: Author;
  /** The patterns of the workspaces in which the author could apply. */
  readonly appliesIn: readonly string[];
  readonly createdBy: string;
  readonly ownInputs: RunOptions["ownInputs"];
}

/** How far it has come. */
export interface ChangesetProgress {
  readonly members: readonly Member[];
  /** Set once it is to start nothing more. */
  readonly stop?: { readonly supersededBy?: string | undefined; readonly by?: string | undefined } | undefined;
}

export interface ChangesetRecord extends ChangesetTerms, ChangesetProgress {
  readonly id: string;
  readonly status: ChangesetStatus;
  /** Rises with each change of the progress. */
  readonly revision: number;
  /** Null once retention has removed it. */
  readonly bundleId: string | null;
  readonly createdAt: Date;
  readonly finishedAt: Date | null;
}

export function isSettledChangeset({ status }: Pick<ChangesetRecord, "status">): boolean {
  return status !== "planning" && status !== "applying";
}

/**
 * Whoever makes a request: a person, a CI job, or a token that stands for nobody but itself.
 *
 * A request always carries a token, and the token leads to a principal. Ada's browser session, the token from her
 * `plinth login` and any token that she makes all lead to the same `id`, so they are one author and one approver.
 */

export const actions = ["read", "plan", "apply", "override", "secrets", "admin"] as const;
export type Action = (typeof actions)[number];

/** Allows each of the actions in each of the workspaces. */
export interface Grant {
  readonly actions: readonly Action[];
  /** Patterns of names. */
  readonly workspaces: readonly string[];
}

export const principalKinds = ["person", "token", "job"] as const;

/** What runs, approvals and audit entries keep of a principal. */
export interface PrincipalRef {
  /** A UUID that never changes. Names are for people to read, and several principals may share one. */
  readonly id: string;
  readonly kind: (typeof principalKinds)[number];
  readonly name: string;
}

/** What a CI system has signed about a job. Unlike a run's labels, the job cannot choose it. */
export interface VerifiedSource {
  readonly issuer: string;
  /** Such as `acme/infra`. */
  readonly repository: string;
  /** In full, such as `refs/heads/main`. */
  readonly ref: string;
  readonly commit: string;
}

export interface Principal extends PrincipalRef {
  /** All that it may do with the token of this request. */
  readonly grants: readonly Grant[];
  /** The names of a person's teams. */
  readonly teams: readonly string[];
  readonly source?: VerifiedSource | undefined;
}

export function refOf({ id, kind, name }: PrincipalRef): PrincipalRef {
  return { id, kind, name };
}

/** A run that is older than principals has only the name of its token. */
export function isAuthor(
  {
    author,
    createdBy,
  }: {
    readonly author: {
      readonly principal?: PrincipalRef | undefined;
      readonly coauthors?: readonly PrincipalRef[] | undefined;
    };
    readonly createdBy: string;
  },
  { id, name }: PrincipalRef,
): boolean {
  if (author.coauthors?.some((coauthor) => coauthor.id === id)) return true;
  return author.principal === undefined ? name === createdBy : id === author.principal.id;
}

import type { Literal } from "../generate/literal.js";

/** What one instance of a `list` block has found. It is plain data, and holds no secret. */
export interface ListResults {
  /** As in `list.aws_vpc.all["eu"]`. */
  readonly address: string;
  readonly type: string;
  readonly identityVersion: number;
  /** There are as many results as `limit` allows, so there may be more objects. */
  readonly atLimit: boolean;
  readonly results: readonly ListResult[];
}

export interface ListResult {
  readonly displayName: Literal;
  readonly identity: Literal;
  /** Set with `include_resource`. */
  readonly object?: Literal | undefined;
  /** Its address in the state, if it has one. */
  readonly managedAs?: string | undefined;
  /** The name of the resource block that was generated for it. */
  readonly generatedName?: string | undefined;
}

// What a module says about actions: its `action` blocks, and the `action_trigger` blocks of its resources.
import type { Body, Expression } from "../../language/syntax/ast.js";
import type { Range } from "../../language/syntax/source.js";
import type { ProviderReference, Repetition } from "./configuration.js";

export const actionEvents = [
  "before_create",
  "after_create",
  "before_update",
  "after_update",
  "before_destroy",
  "after_destroy",
] as const;
export type ActionEvent = (typeof actionEvents)[number];

export const failurePolicies = ["halt", "continue", "taint"] as const;
export type FailurePolicy = (typeof failurePolicies)[number];

export interface ActionBlock {
  readonly type: string;
  readonly name: string;
  /** `action.type.name`. */
  readonly key: string;
  /** That of its `config` block, for the provider's schema. */
  readonly body: Body;
  readonly repetition: Repetition;
  readonly provider: ProviderReference;
  readonly providerSource: string;
  readonly range: Range;
  readonly typeRange: Range;
}

export interface ActionReference {
  /** A key of `Module.actions`; it may be undeclared. */
  readonly action: string;
  /** It refers only to `count.index` or `each.key`. */
  readonly key: Expression | undefined;
  readonly range: Range;
}

export interface ActionTrigger {
  readonly events: readonly ActionEvent[];
  readonly actions: readonly ActionReference[];
  readonly condition: Expression | undefined;
  /** Absent when not written. */
  readonly onFailure: FailurePolicy | undefined;
  readonly range: Range;
}

export function isBefore(event: ActionEvent): boolean {
  return event.startsWith("before_");
}

/** The operation that the event comes before or after. */
export function operationOf(event: ActionEvent): "create" | "update" | "delete" {
  return event.endsWith("_create") ? "create" : event.endsWith("_update") ? "update" : "delete";
}

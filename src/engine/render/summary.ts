import type { Plan, ResourceChange } from "../plan/plan.js";
import { checkedUnread } from "../plan/unread.js";
import { hasTargetsOrExcludes } from "../run-options.js";
import { formatInstance } from "../state/address.js";
import { notableDrift } from "./drift.js";
import { dueInvocations } from "./invocations.js";
import { counted } from "./lines.js";

/** A replacement counts as one to add, and one to destroy or to forget. */
export interface PlanSummary {
  readonly add: number;
  readonly change: number;
  readonly destroy: number;
  readonly import: number;
  readonly move: number;
  readonly forget: number;
  readonly defer: number;
  /** Absent where there are none. */
  readonly invoke?: number;
}

export function isReplacement({ action }: ResourceChange): boolean {
  return action === "delete-then-create" || action === "create-then-delete" || action === "forget-then-create";
}

export function deletesObject({ action }: ResourceChange): boolean {
  return action === "delete" || action === "delete-then-create" || action === "create-then-delete";
}

/** The address that the object had, if it differs from the one that it gets. */
export function movedFrom({ address, previousAddress }: ResourceChange): string | undefined {
  if (previousAddress === undefined) return undefined;
  const previous = formatInstance(previousAddress);
  return previous === formatInstance(address) ? undefined : previous;
}

/** Whether a person needs to see the change. Dropping a data source's result touches nothing. */
export function isNotable(change: ResourceChange): boolean {
  if (change.address.mode !== "managed") return change.action === "read";
  return change.action !== "no-op" || change.importing !== undefined || movedFrom(change) !== undefined;
}

export function summarizePlan(plan: Plan): { readonly summary: PlanSummary; readonly hasChanges: boolean } {
  const summary = { add: 0, change: 0, destroy: 0, import: 0, move: 0, forget: 0, defer: plan.deferred.length };
  const refreshOnly = plan.mode === "refresh-only";
  let hasChanges =
    plan.outputChanges.some(({ action }) => action !== "no-op") ||
    (refreshOnly && plan.drift.length > 0) ||
    plan.skipDestroyChanges !== undefined;
  for (const change of plan.changes) {
    if (!isNotable(change)) continue;
    // A check's data source is read in every apply, so counting it would leave no plan empty.
    hasChanges ||= change.reason !== "read_because_check_nested";
    if (change.action === "create" || isReplacement(change)) summary.add++;
    if (deletesObject(change)) summary.destroy++;
    if (change.action === "update") summary.change++;
    if (change.action === "forget" || change.action === "forget-then-create") summary.forget++;
    if (change.importing !== undefined) summary.import++;
    if (!refreshOnly && movedFrom(change) !== undefined) summary.move++;
  }
  if (refreshOnly) summary.move = plan.drift.filter((change) => movedFrom(change) !== undefined).length;
  const invoke = dueInvocations(plan).length;
  return invoke > 0 ? { summary: { ...summary, invoke }, hasChanges: true } : { summary, hasChanges };
}

/** Such as "Plan: 1 to add, 0 to change, 0 to destroy." */
export function formatSummary(summary: PlanSummary): string {
  const always = (["add", "change", "destroy"] as const).map((verb) => `${summary[verb]} to ${verb}`);
  const ifAny = (verb: keyof PlanSummary): string[] =>
    (summary[verb] ?? 0) > 0 ? [`${summary[verb]} to ${verb}`] : [];
  return `Plan: ${[...ifAny("import"), ...always, ...ifAny("forget"), ...ifAny("invoke"), ...ifAny("defer")].join(", ")}.`;
}

export function formatNoChanges(plan: Plan): string {
  const { mode } = plan;
  if (mode === "destroy") return "No changes. There is nothing to destroy.";
  // These objects are listed beside this sentence, which would seem to deny them.
  const changed = notableDrift(plan).length;
  if (changed > 0) {
    return `No changes. The infrastructure still matches the configuration, though ${counted(changed, "object")} changed outside of Plinth.`;
  }
  return `No changes. The infrastructure matches the ${mode === "normal" ? "configuration" : "state"}.`;
}

export function modeNotice({ mode, invoke }: Plan): string | undefined {
  if (invoke) return "This plan invokes actions, and refreshes only what they refer to. Other changes may be pending.";
  if (mode !== "refresh-only") return undefined;
  return "This is a refresh-only plan. Applying it updates the state and changes no remote object.";
}

/** For a minimal plan: how many objects were not read, and when they last were. */
export function unreadNotice({ unread }: Plan): string | undefined {
  if (!unread) return undefined;
  const { count, oldestRead, withoutRead } = checkedUnread(unread);
  if (count === 0) return "Minimal refresh: no object was left unread.";
  const lead = `Minimal refresh: ${counted(count, "object")} ${count === 1 ? "was" : "were"} not read, so drift may be missing from this plan.`;
  if (oldestRead === null) return withoutRead > 0 ? `${lead} No earlier read is known.` : lead;
  const time = new Date(oldestRead).toISOString().replace(/\.\d+Z$/, "Z");
  return `${lead} The oldest last read was at ${time}${withoutRead > 0 ? `, and none is known for ${withoutRead}` : ""}.`;
}

export function scopeNotice(plan: Plan): string | undefined {
  if (!hasTargetsOrExcludes(plan)) return undefined;
  return `This plan is limited by ${plan.targets.length > 0 ? "targets" : "excludes"}, so other changes may be pending.`;
}

import { compareText } from "../../language/values/text.js";
import { formatAction, type Invocation } from "../plan/invocation.js";
import type { Action, OutputChange, Plan, ResourceChange } from "../plan/plan.js";
import { formatInstance, formatModule } from "../state/address.js";
import type { View } from "../state/masking.js";
import { blockLines, outputLines } from "./change-lines.js";
import type { Texts } from "./difference.js";
import { notableDrift } from "./drift.js";
import {
  driftHeadline,
  explainAlone,
  explainDeferral,
  forcingPaths,
  headline,
  isOnlyMoved,
  skipDestroyNotice,
  subjectOf,
} from "./explain.js";
import { actionLines, dueInvocations, explainInvocation, invocationHeadline } from "./invocations.js";
import { escapeControls, type Line } from "./lines.js";
import { type ApplyOutcomes, type ChangeOutcome, type Outcome, outcomes } from "./outcomes.js";
import {
  deletesObject,
  formatNoChanges,
  isNotable,
  isReplacement,
  modeNotice,
  movedFrom,
  scopeNotice,
  summarizePlan,
} from "./summary.js";

/** In the order in which they are listed: what loses an object comes first. */
export const listedActions = [
  "delete",
  "replace",
  "forget",
  "update",
  "create",
  "invoke",
  "import",
  "move",
  "read",
  "output",
  "defer",
  "drift",
] as const;
export type ListedAction = (typeof listedActions)[number];

export const lineKinds = ["add", "remove", "change", "same", "note"] as const;

export interface DiffLine {
  readonly kind: (typeof lineKinds)[number];
  readonly text: string;
  /** Set where a string of several lines begins. */
  readonly texts?: Texts | undefined;
}

export interface ListedChange extends ChangeOutcome {
  readonly address: string;
  readonly module: string;
  readonly deposed?: string | undefined;
  readonly action: ListedAction;
  readonly plannedAction: Action | "invoke";
  readonly destructive: boolean;
  readonly movedFrom?: string | undefined;
  readonly imported: boolean;
  /** Between two versions of a state: the object is tainted in the later one. */
  readonly tainted?: boolean | undefined;
  readonly headline: string;
  readonly reasons: readonly string[];
  readonly forcesReplacement: readonly string[];
  readonly lines: readonly DiffLine[];
}

export interface ChangeQuery extends View {
  readonly action?: ListedAction | undefined;
  /** Nothing has one before the apply has started. */
  readonly outcome?: Outcome | undefined;
  /** Text in the address, or in the one that the object had before a move, in any letter case. */
  readonly search?: string | undefined;
  readonly diff: boolean;
  /** How many of the matching entries to pass over. */
  readonly skip: number;
  readonly limit: number;
}

export interface ChangePage {
  readonly items: readonly ListedChange[];
  readonly next: string | null;
  readonly total: number;
  readonly counts: Readonly<Record<ListedAction, number>>;
  /** Set once the apply has started. */
  readonly outcomes?: Readonly<Record<Outcome, number>> | undefined;
  readonly notices: readonly string[];
}

/** `index` is the place among the plan's changes or invocations. */
type Entry = { readonly action: ListedAction; readonly searched: string; readonly index?: number } & (
  | { readonly change: ResourceChange; readonly deferral?: string | undefined }
  | { readonly output: OutputChange }
  | { readonly invocation: Invocation }
);

/** A page ends early once its diffs are this long, so that a few huge objects do not make a huge reply. */
const PAGE_CHARACTERS = 2 * 1024 * 1024;

/** A plan as a list for people. Only the entries of a page are compared and explained. */
export class ChangeList {
  private readonly entries: readonly Entry[];
  private readonly counts: ChangePage["counts"];
  private readonly notices: readonly string[];

  constructor(plan: Plan) {
    const { hasChanges, summary } = summarizePlan(plan);
    const all = entriesOf(plan, hasChanges);
    const having = (action: ListedAction): Entry[] => all.filter((entry) => entry.action === action);
    this.entries = listedActions.flatMap(having);
    this.counts = countsBy((action) => having(action).length);
    const emptiness = hasChanges || summary.defer > 0 ? undefined : formatNoChanges(plan);
    this.notices = [
      emptiness,
      hasChanges ? modeNotice(plan) : undefined,
      skipDestroyNotice(plan, escapeControls),
      scopeNotice(plan),
    ].filter((notice) => notice !== undefined);
  }

  /** With `applied`, each entry has its outcome, and those that need a person come first. */
  page(query: ChangeQuery, applied?: ApplyOutcomes): ChangePage {
    const search = query.search?.toLowerCase() ?? "";
    const sorted = applied && sortByOutcome(this.entries, applied);
    const chosen = query.outcome ? (sorted?.groups.get(query.outcome) ?? []) : (sorted?.entries ?? this.entries);
    const matching = chosen.filter(
      ({ action, searched }) => action === (query.action ?? action) && searched.includes(search),
    );
    const page = fillPage(matching.slice(query.skip, query.skip + query.limit), matching.length, query, (entry) => ({
      ...describeEntry(entry, query),
      ...(applied && outcomeOf(entry, applied)),
    }));
    return { ...page, counts: this.counts, outcomes: sorted?.counts, notices: this.notices };
  }
}

function describeEntry(entry: Entry, query: ChangeQuery): ListedChange {
  if ("invocation" in entry) return describeInvocation(entry.invocation, query);
  return "output" in entry ? describeOutput(entry.output, query) : describeChange(entry, query);
}

function outcomeOf(entry: Entry, applied: ApplyOutcomes): ChangeOutcome {
  if ("invocation" in entry) return applied.ofInvocation(entry.index ?? -1);
  if ("output" in entry) return applied.ofOutput(entry.output.name);
  if (entry.action === "defer") return { outcome: "not_started", outcomeDetail: "left for a later round" };
  if (entry.action !== "drift") return applied.ofChange(entry.change, entry.index ?? -1);
  const { outcome } = applied.ofPriorState();
  return { outcome, outcomeDetail: outcome === "done" ? "recorded in the state" : undefined };
}

/** What is done, running or not started keeps the plan's order, so that rows stay in place as an apply goes well. */
function sortByOutcome(
  entries: readonly Entry[],
  applied: ApplyOutcomes,
): { entries: Entry[]; groups: Map<Outcome, Entry[]>; counts: Record<Outcome, number> } {
  const groups = new Map<Outcome, Entry[]>(outcomes.map((outcome) => [outcome, []]));
  const ordinary: Entry[] = [];
  for (const entry of entries) {
    const { outcome } = outcomeOf(entry, applied);
    if (outcome) groups.get(outcome)?.push(entry);
    if (!outcome || !needsPerson(outcome)) ordinary.push(entry);
  }
  const first = outcomes.filter(needsPerson).flatMap((outcome) => groups.get(outcome) ?? []);
  const counts = Object.fromEntries(Array.from(groups, ([outcome, { length }]) => [outcome, length]));
  return { entries: first.concat(ordinary), groups, counts: counts as Record<Outcome, number> };
}

function needsPerson(outcome: Outcome): boolean {
  return outcome !== "done" && outcome !== "not_started";
}

/** `entries` are those of the page, out of `total`. */
export function fillPage<Item>(
  entries: readonly Item[],
  total: number,
  { skip }: ChangeQuery,
  describe: (entry: Item) => ListedChange,
): Pick<ChangePage, "items" | "next" | "total"> {
  const items: ListedChange[] = [];
  let characters = 0;
  for (const entry of entries) {
    const item = describe(entry);
    items.push(item);
    for (const { text, texts } of item.lines) {
      characters += text.length + (texts?.before?.length ?? 0) + (texts?.after?.length ?? 0);
    }
    if (characters > PAGE_CHARACTERS) break;
  }
  const end = skip + items.length;
  return { items, next: end < total ? String(end) : null, total };
}

export function countsBy(count: (action: ListedAction) => number): ChangePage["counts"] {
  return Object.fromEntries(listedActions.map((action) => [action, count(action)])) as ChangePage["counts"];
}

function entriesOf(plan: Plan, hasChanges: boolean): Entry[] {
  const entry = (action: ListedAction, change: ResourceChange, deferral?: string): Entry => {
    const searched = `${formatInstance(change.address)}\n${movedFrom(change) ?? ""}`.toLowerCase();
    return { action, searched, change, deferral };
  };
  const invocationIndexes = new Map(plan.invocations?.map((invocation, index) => [invocation, index]));
  const outputs = plan.outputChanges
    .filter(({ action }) => action !== "no-op")
    .sort((a, b) => compareText(a.name, b.name));
  return [
    ...(hasChanges ? plan.changes : []).flatMap((change, index) =>
      isNotable(change) ? { ...entry(listedActionOf(change), change), index } : [],
    ),
    ...dueInvocations(plan).map(
      (invocation): Entry => ({
        action: "invoke",
        searched: formatAction(invocation.address).toLowerCase(),
        invocation,
        index: invocationIndexes.get(invocation) ?? -1,
      }),
    ),
    ...outputs.map((output): Entry => ({ action: "output", searched: `output.${output.name}`.toLowerCase(), output })),
    ...plan.deferred.map((deferred) => entry("defer", deferred.change, explainDeferral(deferred))),
    ...notableDrift(plan).map((change) => entry("drift", change)),
  ];
}

function listedActionOf(change: ResourceChange): ListedAction {
  switch (change.action) {
    case "no-op":
      return isOnlyMoved(change) ? "move" : "import";
    case "delete-then-create":
    case "create-then-delete":
    case "forget-then-create":
      return "replace";
    case "create":
    case "read":
    case "update":
    case "delete":
    case "forget":
      return change.action;
  }
}

function describeChange(entry: Extract<Entry, { change: unknown }>, query: ChangeQuery): ListedChange {
  const { action, change } = entry;
  const { title, reasons } = wordsFor(entry, query);
  return {
    address: formatInstance(change.address),
    module: formatModule(change.address.module),
    deposed: change.deposed,
    action,
    plannedAction: change.action,
    destructive: (action === "delete" || action === "replace") && deletesObject(change),
    movedFrom: movedFrom(change),
    imported: change.importing !== undefined,
    headline: escapeControls(title),
    reasons: reasons.map(escapeControls),
    forcesReplacement: isReplacement(change) ? forcingPaths(change, query).map(escapeControls) : [],
    lines: query.diff ? blockLines(change, query).map(diffLine) : [],
  };
}

function wordsFor(
  { action, change, deferral }: Extract<Entry, { change: unknown }>,
  view: View,
): { title: string; reasons: string[] } {
  if (deferral !== undefined) return { title: `${subjectOf(change)} is deferred`, reasons: [deferral] };
  if (action === "drift") return { title: driftHeadline(change), reasons: [] };
  return { title: headline(change), reasons: explainAlone(change, view, (text) => text) };
}

function describeInvocation(invocation: Invocation, query: ChangeQuery): ListedChange {
  return {
    address: formatAction(invocation.address),
    module: formatModule(invocation.address.module),
    action: "invoke",
    plannedAction: "invoke",
    destructive: false,
    imported: false,
    headline: escapeControls(invocationHeadline(invocation)),
    reasons: [escapeControls(explainInvocation(invocation))],
    forcesReplacement: [],
    lines: query.diff ? actionLines(invocation, query).map(diffLine) : [],
  };
}

const OUTPUT_OUTCOMES = { "no-op": "stay", create: "be added", update: "change", delete: "be removed" } as const;

function describeOutput(output: OutputChange, query: ChangeQuery): ListedChange {
  const address = `output.${output.name}`;
  return {
    address,
    module: "",
    action: "output",
    plannedAction: output.action,
    destructive: false,
    imported: false,
    headline: escapeControls(`${address} will ${OUTPUT_OUTCOMES[output.action]}`),
    reasons: [],
    forcesReplacement: [],
    lines: query.diff ? outputLines([output], query).map(diffLine) : [],
  };
}

const KINDS_BY_SYMBOL: ReadonlyMap<string, DiffLine["kind"]> = new Map([
  ["+", "add"],
  ["-", "remove"],
  ["~", "change"],
  ["-/+", "change"],
  ["+/-", "change"],
  ["./+", "change"],
  ["#", "note"],
]);

export function diffLine({ depth, symbol, text, isRemark, texts }: Line): DiffLine {
  const indent = "    ".repeat(Math.max(depth, 0));
  const kind = isRemark ? "note" : (KINDS_BY_SYMBOL.get(symbol) ?? "same");
  return { kind, text: `${indent}${symbol === "#" ? "# " : ""}${escapeControls(text)}`, ...(texts && { texts }) };
}

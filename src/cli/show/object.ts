// One object with its relations and its history, as text.
import { remarksOn } from "../../client/object-history.js";
import type { Item, Reply } from "../../client/operations.js";
import { membersOf, parseJson, stringifyJson } from "../../language/values/json.js";
import type { Style, StyledLine } from "../terminal.js";
import { shortTime } from "./records.js";
import { objectLines } from "./state.js";

type Relation = Item<"listObjectDependencies">;
type Entry = Item<"listObjectHistory">;

interface Report {
  readonly object: Reply<"getObject">;
  readonly dependencies: readonly Relation[];
  readonly dependents: readonly Relation[];
  readonly history: readonly Entry[];
}

const MARKS: Readonly<Record<Entry["lines"][number]["kind"], readonly [symbol: string, style?: Style]>> = {
  add: ["+", "green"],
  remove: ["-", "red"],
  change: ["~", "yellow"],
  same: [" "],
  note: [" ", "dim"],
};

export function objectTitle({ address, deposed }: { address: string; deposed: string | null }): string {
  return deposed === null ? address : `${address} (deposed object ${deposed})`;
}

/** Each list is cut off after `limit` items. */
export function objectReportLines(
  { object, dependencies, dependents, history }: Report,
  { masked, limit }: { readonly masked: boolean; readonly limit: number },
): StyledLine[] {
  const section = <Each>(title: string, items: readonly Each[], lines: (item: Each) => StyledLine[]): StyledLine[] => [
    { text: "" },
    { text: `${title}:`, style: "bold" },
    ...(items.length === 0 ? [{ text: "  nothing" }] : items.slice(0, limit).flatMap(lines)),
    ...(items.length > limit ? [{ text: "  There are more. Raise -limit to see them.", style: "dim" as const }] : []),
  ];
  const asInSnapshot = { ...object, sensitive_values: object.sensitiveValues, deposed_key: object.deposed };
  return [
    ...noticesOf(object).map((text): StyledLine => ({ text, style: "yellow" })),
    ...objectLines(membersOf(parseJson(stringifyJson(asInSnapshot))), { masked }),
    ...section("Depends on", dependencies, relationLines),
    ...section("Depended on by", dependents, relationLines),
    ...section("History", history, entryLines),
  ];
}

function noticesOf({ removedIn, movedTo, version, deposed, deposedKeys }: Report["object"]): string[] {
  const notices: string[] = [];
  if (removedIn !== null) {
    const fate = movedTo === null ? "removed it from the state" : `moved it to ${objectTitle(movedTo)}`;
    notices.push(`Version ${removedIn} ${fate}. This is the object as version ${version} held it.`);
  }
  if (deposed === null && deposedKeys.length > 0) {
    notices.push(`The address has deposed objects, which -deposed shows: ${deposedKeys.join(", ")}.`);
  }
  return notices;
}

function relationLines(relation: Relation): StyledLine[] {
  return [{ text: `  ${objectTitle(relation)}${relation.indirect ? " (indirectly)" : ""}` }];
}

function entryLines(entry: Entry): StyledLine[] {
  const { version, cause, runId, createdBy, createdAt } = entry.stateVersion;
  const what = [entry.action, ...remarksOn(entry)].join(", ");
  const maker = runId === null ? cause : `run ${runId}`;
  return [
    { text: `  Version ${version}: ${what} (${maker}, by ${createdBy}, ${shortTime(createdAt)})`, style: "cyan" },
    ...entry.lines.map(({ kind, text }) => ({ text: `    ${MARKS[kind][0]} ${text}`, style: MARKS[kind][1] })),
  ];
}

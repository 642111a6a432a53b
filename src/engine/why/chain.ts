// The answer of `why`: a tree of steps, each under the one that it explains.
import type { Place } from "../../language/syntax/source.js";
import { isConfidential, isSecret } from "../../language/values/marks.js";
import { formatNumber } from "../../language/values/number.js";
import { quoteText } from "../../language/values/text.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";

export const stepKinds = [
  // These pass a value on.
  "change",
  "attribute",
  "local",
  "input",
  "output",
  "instances",
  // These are causes.
  "configuration",
  "variable",
  "computed",
  "data",
  "drift",
  "function",
  "file",
  "context",
  "trigger",
  "request",
  "tainted",
  "state",
  // These are where the chain gives up.
  "sensitive",
  "repeated",
  "limit",
] as const;

export interface Step {
  readonly kind: (typeof stepKinds)[number];
  readonly subject: string;
  /** A sentence about the subject. */
  readonly text?: string | undefined;
  readonly before?: Value | undefined;
  readonly after?: Value | undefined;
  readonly place?: Place | undefined;
  readonly source?: string | undefined;
  readonly causes?: readonly Step[];
}

export const mostSteps = 200;
const longestText = 200;

export const limitStep: Step = {
  kind: "limit",
  subject: "…",
  text: "There is more. Ask about one of the steps above.",
};

export interface ChainStep extends Pick<Step, "kind" | "subject" | "text" | "source">, Partial<Place> {
  /** It explains the nearest step above it that is less deep. */
  readonly depth: number;
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

export interface Chain {
  readonly steps: readonly ChainStep[];
  readonly truncated: boolean;
}

/**
 * Lists the steps from the top down. `shown` masks a value for the asker.
 *
 * What flows into a secret is as secret: in `password = local.word`, the local has no mark. So below a hidden value no
 * value or source is shown, until the chain comes to another object's change, which the plan shows anyway.
 */
export function listSteps(roots: readonly Step[], shown: (value: Value) => Value): Chain {
  const steps: ChainStep[] = [];
  let truncated = false;
  function add(step: Step, depth: number, feedsSecret: boolean): void {
    const { kind, subject, text, place, causes = [] } = step;
    truncated ||= kind === "limit" || steps.length === mostSteps;
    if (steps.length === mostSteps) return;
    const sides = [step.before, step.after].map((side) => side && shown(side));
    const hidden = (feedsSecret && kind !== "change") || sides.some((side) => side && isConfidential(side));
    const [before, after] = sides.map((side) => side && (hidden ? "(sensitive value)" : clip(inOneLine(side))));
    const source = hidden || step.source === undefined ? undefined : clip(step.source);
    steps.push({ depth, kind, subject, text, before: before === after ? undefined : before, after, ...place, source });
    for (const cause of causes) add(cause, depth + 1, hidden);
  }
  for (const root of roots) add(root, 0, false);
  return { steps, truncated };
}

function clip(text: string): string {
  return text.length > longestText ? `${text.slice(0, longestText).replace(/\p{Cs}$/u, "")}…` : text;
}

function inOneLine(value: Value): string {
  if (isSecret(value.marks)) return "(sensitive value)";
  if (isSequence(value)) return `[${value.elements.slice(0, longestText).map(inOneLine).join(", ")}]`;
  if (isMapping(value)) {
    const entries = [...value.entries].slice(0, longestText);
    return `{${entries.map(([key, entry]) => `${quoteText(key)} = ${inOneLine(entry)}`).join(", ")}}`;
  }
  if (value.kind === "string") return quoteText(value.value);
  if (value.kind === "number") return formatNumber(value.value);
  if (value.kind === "bool") return String(value.value);
  return value.kind === "null" ? "null" : "(known after apply)";
}

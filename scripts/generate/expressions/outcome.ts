import { formatNumber, isInfinite } from "../../../src/language/values/number.js";
import { formatType } from "../../../src/language/values/type.js";
import {
  type Bound,
  isMapping,
  isSequence,
  type UnknownValue,
  type Value,
} from "../../../src/language/values/value.js";

/**
 * What became of an expression while `local.later` was unknown and once it was known: a description, or one of
 * `FAILURES`, after which there is no second part.
 */
export interface Outcome {
  readonly planned: string;
  readonly applied?: string | undefined;
}

/** A `fault` is an error that comes from a bug of OpenTofu's, and a `crash` ends it without naming an expression. */
export const FAILURES: readonly (string | undefined)[] = ["error", "fault", "crash"];

/** Everything about a value: its type, the refinements of its unknown parts, and what is sensitive. */
export function describe(value: Value): string {
  return `${describeContent(value)} : ${formatType(value.type)}`;
}

function describeContent(value: Value, insideSensitive = false): string {
  if (value.marks.sensitive && !insideSensitive) return `sensitive(${describeContent(value, true)})`;
  const inner = (child: Value): string => describeContent(child, insideSensitive);
  if (isSequence(value)) return `[${value.elements.map(inner).join(", ")}]`;
  if (isMapping(value)) {
    return `{${Array.from(value.entries, ([key, child]) => `${JSON.stringify(key)} = ${inner(child)}`).join(", ")}}`;
  }
  if (value.kind === "unknown") return describeUnknown(value);
  if (value.kind === "null") return "null";
  return value.kind === "number" ? formatNumber(value.value) : JSON.stringify(value.value);
}

function describeUnknown({ refinements }: UnknownValue): string {
  const { notNull, prefix, lower, upper, minLength, maxLength } = refinements;
  const bound = (sign: string, limit: Bound | undefined): string | false | undefined =>
    limit &&
    !(limit.inclusive && isInfinite(limit.value)) &&
    `${sign}${limit.inclusive ? "=" : ""}${formatNumber(limit.value)}`;
  const facts = [
    notNull && "not null",
    prefix !== "" && `prefix ${JSON.stringify(prefix)}`,
    bound(">", lower),
    bound("<", upper),
    minLength > 0 && `length>=${minLength}`,
    Number.isFinite(maxLength) && `length<=${maxLength}`,
  ];
  return `unknown(${facts.filter(Boolean).join(", ")})`;
}

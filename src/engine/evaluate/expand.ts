import type { Expression } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { convert } from "../../language/values/convert.js";
import { isMasked, maskedMark, unmark, withMarks } from "../../language/values/marks.js";
import { toSafeInteger } from "../../language/values/number.js";
import { friendlyTypeName, types } from "../../language/values/type.js";
import {
  dynamicValue,
  integerValue,
  isMapping,
  isSequence,
  isWhollyKnown,
  stringValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import type { Repetition } from "../config/configuration.js";
import { invalidRepetition, repetitionProblem } from "../config/for-each.js";
import { type Expansion, type Member, soleMember } from "./instances.js";

type Kind = Exclude<Repetition["kind"], "single">;

/** The members, their count, "unknown", or what is wrong with the value. */
type Reading = readonly Member[] | number | "unknown" | { readonly problem: string };

export const singleExpansion: Expansion = { kind: "single", known: true, members: [soleMember] };

export function unknownExpansion(kind: Repetition["kind"]): Expansion {
  const key = unknownValue(kind === "count" ? types.number : types.string);
  return { kind, known: false, members: [{ instanceKey: undefined, key, value: dynamicValue }] };
}

export interface ExpandOptions {
  /** Whether a value that is not known yet is an error. */
  readonly mustBeKnown: boolean;
  /** An import block may repeat over a list, too. */
  readonly acceptsSequences?: boolean;
  /** Names what an unknown value comes from. */
  readonly source?: () => string;
  /** Asked before the members of a count are made. One that refuses reports why. */
  readonly admits?: (count: number) => boolean;
}

/** The instances that the value of `count`, `for_each` or `enabled` declares. */
export function expand(
  { kind, expression }: { readonly kind: Kind; readonly expression: Expression },
  value: Value,
  options: ExpandOptions,
  diagnostics: Diagnostic[],
): Expansion {
  const reading = read(kind, value, options);
  if (typeof reading === "number" || (typeof reading === "object" && !("problem" in reading))) {
    const length = typeof reading === "number" ? reading : reading.length;
    if (options.admits?.(length) === false) return unknownExpansion(kind);
    const members =
      typeof reading === "number" ? Array.from({ length }, (_, index) => indexed(index, dynamicValue)) : reading;
    return { kind, known: true, members };
  }
  if (reading !== "unknown" || options.mustBeKnown) {
    const problem =
      reading === "unknown"
        ? `depends on ${options.source?.() ?? "values"} that only the apply will tell, so the instances cannot be planned. Derive ${kind === "for_each" ? "its keys" : "it"} from the configuration alone, or run with defer: true, or the command's -defer, to plan them in a later round`
        : reading.problem;
    const code = reading === "unknown" ? "unknown_instances" : "invalid_repetition";
    diagnostics.push({ ...invalidRepetition(kind, expression, problem), code });
  }
  return unknownExpansion(kind);
}

function read(kind: Kind, value: Value, options: ExpandOptions): Reading {
  const problem = repetitionProblem(kind, value, options.acceptsSequences);
  if (problem) return { problem };
  if (kind === "for_each") {
    const reading = readCollection(value, options.acceptsSequences ?? false);
    return isMasked(value.marks) && Array.isArray(reading) ? reading.map(maskMember) : reading;
  }
  const wanted = kind === "count" ? types.number : types.bool;
  const conversion = convert(unmark(value), wanted);
  if (!conversion.ok) return { problem: `must be a ${wanted.kind}, but this ${friendlyTypeName(value.type)} is none` };
  const converted = conversion.value;
  if (converted.kind === "bool") return converted.value ? [soleMember] : [];
  if (converted.kind !== "number") return "unknown";
  const count = toSafeInteger(converted.value);
  if (count === undefined || count < 0) return { problem: "must be a whole number, zero or greater" };
  return count;
}

/** The key is part of the instance's address, which nothing hides. What is built from it is hidden all the same. */
function maskMember({ instanceKey, key, value }: Member): Member {
  return { instanceKey, key: withMarks(key, maskedMark), value: withMarks(value, maskedMark) };
}

function indexed(index: number, value: Value): Member {
  return { instanceKey: index, key: integerValue(index), value };
}

function readCollection(value: Value, acceptsSequences: boolean): Reading {
  if (isMapping(value)) {
    return Array.from(value.entries, ([name, entry]) => ({ instanceKey: name, key: stringValue(name), value: entry }));
  }
  if (!isSequence(value)) return "unknown";
  if (value.kind !== "set") return value.elements.map((element, index) => indexed(index, element));
  if (!isWhollyKnown(value)) return "unknown";
  return value.elements.map((element, index) => {
    const instanceKey = element.kind === "string" && !acceptsSequences ? element.value : index;
    return { instanceKey, key: element, value: element };
  });
}

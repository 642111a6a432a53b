import type { Expression } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { friendlyTypeName } from "../../language/values/type.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import type { Repetition } from "./configuration.js";

type Kind = Exclude<Repetition["kind"], "single">;

export function invalidRepetition(kind: Kind, { range }: Expression, problem: string): Diagnostic {
  return errorAt(range, "invalid_repetition", `Invalid ${kind} argument`, `The "${kind}" value ${problem}.`);
}

/** Why the value cannot declare instances, whatever its unknown parts turn out to be. An import takes sequences too. */
export function repetitionProblem(kind: Kind, value: Value, acceptsSequences = false): string | undefined {
  if (value.marks.ephemeral && kind !== "count") {
    return "is ephemeral, but the instances must stay the same from the plan to the apply";
  }
  if (value.marks.sensitive && kind !== "count") return "is sensitive, and the instances' addresses would give it away";
  if (value.kind === "null") return "is null";
  return kind === "for_each" ? collectionProblem(value, acceptsSequences) : undefined;
}

function collectionProblem(value: Value, acceptsSequences: boolean): string | undefined {
  const { type } = value;
  const ordered = type.kind === "list" || type.kind === "tuple";
  if (type.kind === "map" || type.kind === "object" || type.kind === "dynamic") return undefined;
  if (acceptsSequences && (ordered || type.kind === "set")) return undefined;
  if (type.kind !== "set") {
    const hint = ordered ? "; toset turns a list into a set" : "";
    return `must be a map or a set of strings, but it is a ${friendlyTypeName(type)}${hint}`;
  }
  if (value.kind !== "set" || !isWhollyKnown(value)) return undefined;
  const wrong = value.elements.find(({ kind }) => kind !== "string");
  if (!wrong) return undefined;
  return wrong.kind === "null"
    ? "is a set that holds null"
    : `is a ${friendlyTypeName(type)}, but a set must hold strings`;
}

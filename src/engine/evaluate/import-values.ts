import type { Expression } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { convert } from "../../language/values/convert.js";
import { deepMarks, isSensitiveOrEphemeral, unmarkDeep } from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import type { Type } from "../../language/values/type.js";
import type { Value } from "../../language/values/value.js";

export type ImportPart = "id" | "identity" | "key";

export function invalidImportValue(part: ImportPart, { range }: Expression, problem: string): Diagnostic {
  return errorAt(range, "invalid_import_block", `Invalid import ${part}`, `The ${part} ${problem}.`);
}

/** The value as `type`, or what is wrong with it. It may still be unknown. */
export function readImportValue(value: Value, type: Type): Value | string {
  if (isSensitiveOrEphemeral(deepMarks(value))) return "is sensitive or ephemeral, but the plan shows it";
  if (value.kind === "null") return "is empty";
  const conversion = convert(unmarkDeep(value), type);
  return conversion.ok
    ? conversion.value
    : `is not suitable: ${formatPath(conversion.error.path)} ${conversion.error.reason}`;
}

import { evaluate } from "../../language/expressions/evaluate.js";
import { constantScope } from "../../language/expressions/scope.js";
import type { Expression } from "../../language/syntax/ast.js";
import { type Diagnostic, warningAt } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { convert } from "../../language/values/convert.js";
import { isCollectionType, type Type, types } from "../../language/values/type.js";
import type { Variable } from "./configuration.js";

/**
 * Warns of attributes that are written out in a variable's value, and that its type drops:
 *
 *     settings = { size = 10, encrpyted = true }    # for object({ size = number, encrypted = optional(bool) })
 *
 * An object that comes from elsewhere may have more attributes for other readers, so only literals count.
 */
export function ignoredAttributes(variable: Variable, written: Expression): Diagnostic[] {
  const warnings: Diagnostic[] = [];
  const visit = (expression: Expression, type: Type | undefined): void => {
    if (!type) return;
    const element = isCollectionType(type) ? type.element : undefined;
    if (expression.kind === "for" && !expression.grouped) visit(expression.value, element);
    if (expression.kind === "tuple") {
      for (const [index, item] of expression.items.entries()) {
        visit(item, type.kind === "tuple" ? type.elements[index] : element);
      }
    }
    if (expression.kind !== "object") return;
    for (const { key, value } of expression.items) {
      if (type.kind !== "object") {
        visit(value, element);
        continue;
      }
      const name = constantKey(key);
      if (name === undefined) continue;
      if (!type.attributes.has(name)) warnings.push(warning(variable, key, name, type.attributes.keys()));
      visit(value, type.attributes.get(name));
    }
  };
  visit(written, variable.constraint?.type);
  return warnings;
}

function constantKey(key: Expression): string | undefined {
  const text = convert(evaluate(key, constantScope, []), types.string);
  return text.ok && text.value.kind === "string" ? text.value.value : undefined;
}

function warning(variable: Variable, { range }: Expression, name: string, declared: Iterable<string>): Diagnostic {
  // The line around the key may hold the secret itself.
  const file = variable.sensitive || variable.ephemeral ? { ...range.file, confidential: true } : range.file;
  const detail = `The type of the variable "${variable.name}" has no attribute "${name}" here, so its value is dropped.${didYouMean(name, declared)}`;
  return warningAt({ ...range, file }, "attribute_ignored", "Object attribute is ignored", detail);
}

import { references } from "../../../language/expressions/references.js";
import {
  anyConstraint,
  convertToConstraint,
  parseTypeConstraint,
  type TypeConstraint,
} from "../../../language/expressions/type-constraint.js";
import type { Attribute, Block, Traversal } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import type { Range } from "../../../language/syntax/source.js";
import type { Value } from "../../../language/values/value.js";
import type { Variable } from "../configuration.js";
import { ignoredAttributes } from "../ignored-attributes.js";
import {
  checkName,
  constantBool,
  constantString,
  constantValue,
  readConditions,
  readDeprecation,
} from "./arguments.js";
import type { Declaration } from "./declaration.js";

const VARIABLE = bodyShape({
  optional: ["description", "default", "type", "sensitive", "ephemeral", "nullable", "const", "deprecated"],
  blocks: { validation: 0 },
});

/** A module block could not pass these, since they mean something else there. */
const RESERVED = [
  "source",
  "version",
  "providers",
  "count",
  "for_each",
  "depends_on",
  "lifecycle",
  "locals",
  "provider",
  "_",
];

export function decodeVariable({ block, overrides }: Declaration, diagnostics: Diagnostic[]): Variable {
  const [name = ""] = block.labels;
  const [nameRange] = block.labelRanges;
  checkName(name, nameRange, "variable name", diagnostics);
  if (RESERVED.includes(name)) {
    const detail = `"${name}" has a meaning of its own in module blocks, so it cannot name a variable.`;
    diagnostics.push(errorAt(nameRange, "invalid_name", "Invalid variable name", detail));
  }
  let variable = bareVariable(name, block.range);
  // Layer by layer, because each one converts the default that the one before it left.
  for (const layer of [block, ...overrides]) variable = applyLayer(variable, layer, diagnostics);

  if (variable.const && (variable.sensitive || variable.ephemeral)) {
    const detail = "A const variable can end up in a module's source, so it cannot be sensitive or ephemeral.";
    diagnostics.push(errorAt(block.range, "invalid_const_variable", "Invalid const variable", detail));
  }
  for (const { condition } of variable.validations) {
    if (references(condition).traversals.some(({ traversal }) => isVariable(traversal, name))) continue;
    const detail = `The condition must test the variable that it belongs to, var.${name}.`;
    diagnostics.push(errorAt(condition.range, "constant_condition", "Invalid variable validation condition", detail));
  }
  return variable;
}

function isVariable({ root, steps: [step] }: Traversal, name: string): boolean {
  return root === "var" && step?.kind === "attribute" && step.name === name;
}

function applyLayer(base: Variable, block: Block, diagnostics: Diagnostic[]): Variable {
  const content = readBody(block.body, VARIABLE, diagnostics);
  const { attributes } = content;
  const variable: Variable = {
    ...base,
    description: constantString(attributes.get("description"), diagnostics) ?? base.description,
    constraint: readConstraint(attributes.get("type"), diagnostics) ?? base.constraint,
    nullable: constantBool(attributes.get("nullable"), diagnostics) ?? base.nullable,
    sensitive: constantBool(attributes.get("sensitive"), diagnostics) ?? base.sensitive,
    ephemeral: constantBool(attributes.get("ephemeral"), diagnostics) ?? base.ephemeral,
    const: constantBool(attributes.get("const"), diagnostics) ?? base.const,
    deprecated: readDeprecation(attributes.get("deprecated"), block, diagnostics) ?? base.deprecated,
    validations: base.validations.concat(readConditions(content, "validation", diagnostics)),
  };
  const problems: Diagnostic[] = [];
  const converted = readDefault(variable, block, attributes.get("default"), problems);
  const written = attributes.get("default");
  if (written) appendDiagnostics(diagnostics, ignoredAttributes(variable, written.expression));
  const secret = variable.sensitive || variable.ephemeral;
  for (const problem of problems) diagnostics.push(secret ? withoutSnippet(problem) : problem);
  return { ...variable, default: converted };
}

export function readConstraint(type: Attribute | undefined, diagnostics: Diagnostic[]): TypeConstraint | undefined {
  if (type?.expression.kind !== "string") return type && parseTypeConstraint(type.expression, diagnostics);
  const detail = "A type is written without quotes, as in string, list(string) or map(string).";
  diagnostics.push(errorAt(type.expression.range, "invalid_type", "Invalid quoted type", detail));
  return anyConstraint;
}

function readDefault(
  variable: Variable,
  block: Block,
  written: Attribute | undefined,
  diagnostics: Diagnostic[],
): Value | undefined {
  const value = written ? constantValue(written.expression, diagnostics) : variable.default;
  if (!value) return undefined;
  const subject = written && block.range === variable.range ? written.expression.range : block.range;
  const result = convertToConstraint(value, variable.constraint ?? anyConstraint);
  if (result.ok && (variable.nullable || result.value.kind !== "null")) return result.value;
  const detail = result.ok
    ? "The default cannot be null, since the variable sets nullable = false."
    : `The default does not fit the variable's type: ${result.error.message}.`;
  diagnostics.push(errorAt(subject, "invalid_default", "Invalid default value for variable", detail));
  return value;
}

function withoutSnippet(diagnostic: Diagnostic): Diagnostic {
  const { subject } = diagnostic;
  return { ...diagnostic, subject: subject && { ...subject, file: { ...subject.file, confidential: true } } };
}

/** What a `variable` block without arguments declares. */
export function bareVariable(name: string, range: Range): Variable {
  return {
    name,
    description: undefined,
    constraint: undefined,
    default: undefined,
    nullable: true,
    sensitive: false,
    ephemeral: false,
    const: undefined,
    deprecated: undefined,
    validations: [],
    range,
  };
}

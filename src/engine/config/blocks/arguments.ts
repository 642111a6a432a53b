import { evaluate } from "../../../language/expressions/evaluate.js";
import { references } from "../../../language/expressions/references.js";
import { constantScope } from "../../../language/expressions/scope.js";
import type { Attribute, Block, Body, Expression, Traversal } from "../../../language/syntax/ast.js";
import { type BodyContent, bodyShape, mergeBodies, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt, warningAt } from "../../../language/syntax/diagnostic.js";
import { parseEmbeddedExpression } from "../../../language/syntax/fragment.js";
import { repeatedArgument } from "../../../language/syntax/json-body.js";
import { isIdentifier } from "../../../language/syntax/scanner.js";
import { formatRange, type Range, rangeBetween } from "../../../language/syntax/source.js";
import { literalExpression, staticList, staticTraversal } from "../../../language/syntax/static.js";
import { convert } from "../../../language/values/convert.js";
import { types } from "../../../language/values/type.js";
import type { Value } from "../../../language/values/value.js";
import type { Condition, Repetition, VersionRequirement } from "../configuration.js";
import { parseVersionConstraint } from "../version-constraint.js";

/** Evaluates an expression that may use no references and no functions. It is unknown after an error. */
export function constantValue(expression: Expression, diagnostics: Diagnostic[]): Value {
  return evaluate(literalExpression(expression), constantScope, diagnostics);
}

/** Whether it refers to nothing and calls nothing. */
export function isConstant(expression: Expression): boolean {
  const { traversals, functions } = references(expression);
  return traversals.length + functions.length === 0;
}

type Named = Pick<Attribute, "name" | "expression">;

function constantOf(
  kind: "string" | "bool",
  argument: Named | undefined,
  diagnostics: Diagnostic[],
): Value | undefined {
  if (!argument) return undefined;
  const result = convert(constantValue(argument.expression, diagnostics), types[kind]);
  if (result.ok && result.value.kind !== "null") return result.value;
  const detail = `"${argument.name}" must be ${kind === "bool" ? "true or false" : "a string"}.`;
  diagnostics.push(errorAt(argument.expression.range, "unsuitable_type", "Unsuitable value type", detail));
  return undefined;
}

export function constantString(argument: Named | undefined, diagnostics: Diagnostic[]): string | undefined {
  const value = constantOf("string", argument, diagnostics);
  return value?.kind === "string" ? value.value : undefined;
}

export function constantBool(argument: Named | undefined, diagnostics: Diagnostic[]): boolean | undefined {
  const value = constantOf("bool", argument, diagnostics);
  return value?.kind === "bool" ? value.value : undefined;
}

export function readDeprecation(
  argument: Attribute | undefined,
  block: Block,
  diagnostics: Diagnostic[],
): string | undefined {
  const message = constantString(argument, diagnostics);
  if (!argument || message?.trim() !== "") return message;
  const detail = `"deprecated" needs a message that says what to use instead of this ${block.type}.`;
  diagnostics.push(
    errorAt(spanning(block.range, argument.range), "empty_deprecation_message", "Empty deprecation message", detail),
  );
  return undefined;
}

export function readVersion(argument: Named | undefined, diagnostics: Diagnostic[]): VersionRequirement | undefined {
  const text = constantString(argument, diagnostics);
  if (!argument || text === undefined) return undefined;
  const { range } = argument.expression;
  if (parseVersionConstraint(text)) return { text, range };
  diagnostics.push(invalidVersionConstraint(range));
  return undefined;
}

export function invalidVersionConstraint(range: Range): Diagnostic {
  return errorAt(
    range,
    "invalid_version_constraint",
    "Invalid version constraint",
    'A constraint looks like "1.2.3", "~> 1.2" or ">= 1.2, < 2.0".',
  );
}

/** Covers both ranges if they are in one file, and otherwise only the second. */
export function spanning(first: Range, second: Range): Range {
  if (first.file !== second.file) return second;
  return first.start <= second.start ? rangeBetween(first, second) : rangeBetween(second, first);
}

/** Old configurations put references and keywords in quotes. That still works, with a warning. */
export function unquoted(expression: Expression, diagnostics: Diagnostic[]): Expression {
  if (expression.kind !== "string") return expression;
  const inner = parseEmbeddedExpression(expression.value, expression.range);
  if (!staticTraversal(inner)) return expression;
  const detail = "A reference or a keyword is written without quotes here. Remove them.";
  diagnostics.push(warningAt(expression.range, "quoted_reference", "Quoted references are deprecated", detail));
  return inner;
}

export function readList(argument: Named | undefined, diagnostics: Diagnostic[]): readonly Expression[] {
  if (!argument) return [];
  const items = staticList(argument.expression);
  if (items) return items;
  const detail = `"${argument.name}" is a list written out in brackets. It cannot be computed.`;
  diagnostics.push(errorAt(argument.expression.range, "invalid_expression", "Invalid expression", detail));
  return [];
}

export function readTraversal(expression: Expression, diagnostics: Diagnostic[]): Traversal | undefined {
  const traversal = staticTraversal(expression);
  if (traversal) return traversal;
  const detail =
    "A plain reference belongs here: names, dots and constant indexes, with no quotes, calls or templates.";
  diagnostics.push(errorAt(expression.range, "invalid_expression", "Invalid expression", detail));
  return undefined;
}

export function readTraversalList(argument: Named | undefined, diagnostics: Diagnostic[]): Traversal[] {
  return readList(argument, diagnostics).flatMap(
    (item) => readTraversal(unquoted(item, diagnostics), diagnostics) ?? [],
  );
}

/** `overriding` is the `enabled` of the last override file that has one. */
export function readRepetition(
  { attributes }: BodyContent,
  enabled: Attribute | undefined,
  diagnostics: Diagnostic[],
  overriding?: Attribute,
): Repetition {
  const choices = [
    ["count", attributes.get("count")],
    ["for_each", attributes.get("for_each")],
    ["enabled", enabled],
  ] as const;
  let chosen: { kind: (typeof choices)[number][0]; argument: Attribute } | undefined;
  for (const [kind, argument] of choices) {
    if (!argument) continue;
    // An override file cannot remove an argument, so between two files `count` simply wins.
    if (chosen && (chosen.kind !== "count" || chosen.argument.range.file === argument.range.file)) {
      const summary = `Invalid combination of "${chosen.kind}" and "${kind}"`;
      const subject = spanning(chosen.argument.nameRange, argument.nameRange);
      diagnostics.push(
        errorAt(subject, "conflicting_repetition", summary, "Each decides how many instances there are. Keep one."),
      );
    }
    chosen ??= { kind, argument };
  }
  if (!chosen) return { kind: "single" };
  const mayEnable = chosen.kind === "enabled" && overriding && constantBool(overriding, []) !== false;
  return {
    kind: chosen.kind,
    expression: chosen.argument.expression,
    ...(mayEnable && { ignoredOverride: overriding.range }),
  };
}

const CONDITION = bodyShape({ required: ["condition", "error_message"] });

export function readConditions(content: BodyContent, type: string, diagnostics: Diagnostic[]): Condition[] {
  return blocksOf(content, type).flatMap(({ body, range }) => {
    const { attributes } = readBody(body, CONDITION, diagnostics);
    const condition = attributes.get("condition")?.expression;
    const errorMessage = attributes.get("error_message")?.expression;
    if (!condition || !errorMessage) return [];
    const { traversals, providerCalls } = references(condition);
    if (traversals.length + providerCalls.length === 0) {
      const detail = "The condition refers to nothing, so its result never changes and it checks nothing.";
      diagnostics.push(errorAt(condition.range, "constant_condition", `Invalid ${type} expression`, detail));
    }
    return { condition, errorMessage, range };
  });
}

export function blocksOf({ blocks }: Pick<BodyContent, "blocks">, type: string): Block[] {
  return blocks.filter((block) => block.type === type);
}

/** The first block of a type that may appear only once. */
export function onlyBlock(
  content: Pick<BodyContent, "blocks">,
  type: string,
  diagnostics: Diagnostic[],
): Block | undefined {
  const [first, ...others] = blocksOf(content, type);
  if (!first) return undefined;
  for (const { range } of others) {
    const detail = `Only one "${type}" block is allowed here, and there is one at ${formatRange(first.range)}.`;
    diagnostics.push(errorAt(range, "duplicate_block", `Duplicate ${type} block`, detail));
  }
  return first;
}

export function refuseBlocks(
  content: BodyContent,
  refused: readonly string[],
  where: string,
  diagnostics: Diagnostic[],
): void {
  for (const { type, typeRange } of content.blocks) {
    if (!refused.includes(type)) continue;
    diagnostics.push(
      errorAt(
        typeRange,
        "unexpected_block",
        `Unexpected "${type}" block`,
        `"${type}" blocks are not allowed in ${where}.`,
      ),
    );
  }
}

export function unsupportedFeature(range: Range | undefined, feature: string, advice: string): Diagnostic {
  return errorAt(
    range,
    "unsupported_feature",
    `Unsupported feature: ${feature}`,
    `Plinth does not support ${feature}. ${advice}`,
  );
}

export function checkName(name: string, range: Range | undefined, what: string, diagnostics: Diagnostic[]): void {
  if (isIdentifier(name)) return;
  const detail =
    "A name starts with a letter or an underscore, and holds only letters, digits, underscores and dashes.";
  diagnostics.push(errorAt(range, "invalid_name", `Invalid ${what}`, detail));
}

/** The remainder, with the content of the `_` block: the way to set an argument whose name the language reserves. */
export function remainderWithEscapes(content: BodyContent, diagnostics: Diagnostic[]): Body {
  const { remainder } = content;
  const escaped = onlyBlock(content, "_", diagnostics)?.body;
  if (!escaped) return remainder;
  if (remainder.kind !== "native" || escaped.kind !== "native") return mergeBodies(remainder, escaped);
  for (const [name, again] of escaped.attributes) {
    const first = remainder.attributes.get(name);
    if (first) diagnostics.push(repeatedArgument(first, again));
  }
  const attributes = new Map([...remainder.attributes, ...escaped.attributes]);
  return { ...remainder, attributes, blocks: remainder.blocks.concat(escaped.blocks) };
}

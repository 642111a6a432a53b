import type { Expression, Literal, ObjectExpression, Traversal } from "../syntax/ast.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../syntax/diagnostic.js";
import { noMarks, unionMarks, withMarks } from "../values/marks.js";
import { parseNumber } from "../values/number.js";
import { types } from "../values/type.js";
import {
  boolValue,
  dynamicNull,
  dynamicValue,
  emptyObject,
  emptyTuple,
  numberValue,
  objectValue,
  stringValue,
  tupleValue,
  type Value,
} from "../values/value.js";
import { applyIndex, applySteps } from "./access.js";
import { evaluateCall } from "./call.js";
import { coerce, type Role } from "./coerce.js";
import { evaluateConditional } from "./conditional.js";
import { evaluateFor } from "./for.js";
import { boundValue, type Frame, failedSince, removeRepeats, rootFrame } from "./frame.js";
import { evaluateBinary, evaluateUnary } from "./operators.js";
import type { Scope } from "./scope.js";
import { evaluateSplat, splatItem } from "./splat.js";
import { evaluateTemplate, evaluateTemplateJoin } from "./template.js";

/** The value of an expression. If it adds an error to `diagnostics`, the value is an unknown of no type. */
export function evaluate(expression: Expression, scope: Scope, diagnostics: Diagnostic[]): Value {
  const start = diagnostics.length;
  const own: Diagnostic[] = [];
  const value = evaluateWhole(expression, rootFrame(scope, diagnostics), own);
  appendDiagnostics(diagnostics, own);
  removeRepeats(diagnostics, start);
  return failedSince(diagnostics, start) ? dynamicValue : value;
}

/** For an expression that is not part of another, such as an argument's. */
export function evaluateWhole(expression: Expression, frame: Frame, diagnostics: Diagnostic[]): Value {
  frame.scope.checkNames?.(expression, frame.scopeDiagnostics);
  return evaluateIn(expression, frame, diagnostics);
}

/**
 * The step that each form takes for its parts. After an error the result has as much of its type as is certain,
 * because the branch that a conditional does not take may fail and still decides the type.
 */
export function evaluateIn(expression: Expression, frame: Frame, diagnostics: Diagnostic[]): Value {
  switch (expression.kind) {
    case "string":
    case "number":
    case "bool":
    case "null":
      return evaluateLiteral(expression, diagnostics);
    case "traversal":
      return evaluateTraversal(expression, frame, diagnostics);
    case "template":
      return evaluateTemplate(expression, frame, diagnostics);
    case "template-join":
      return evaluateTemplateJoin(expression, frame, diagnostics);
    case "parentheses":
    case "interpolation":
    case "json-string":
      return evaluateIn(expression.inner, frame, diagnostics);
    case "tuple":
      if (expression.items.length === 0) return emptyTuple;
      return tupleValue(expression.items.map((item) => evaluateIn(item, frame, diagnostics)));
    case "object":
      return evaluateObject(expression, frame, diagnostics);
    case "bare-key":
      return evaluateBareKey(expression.traversal, diagnostics);
    case "access":
      return applySteps(evaluateIn(expression.source, frame, diagnostics), expression.steps, 0, frame, diagnostics);
    case "index": {
      const collection = evaluateIn(expression.collection, frame, diagnostics);
      const key = evaluateIn(expression.key, frame, diagnostics);
      return applyIndex(collection, key, expression.bracketRange, frame, diagnostics);
    }
    case "splat":
      return evaluateSplat(expression, frame, diagnostics);
    case "splat-item":
      return splatItem(frame);
    case "call":
      return evaluateCall(expression, frame, diagnostics);
    case "unary":
      return evaluateUnary(expression, frame, diagnostics);
    case "binary":
      return evaluateBinary(expression, frame, diagnostics);
    case "conditional":
      return evaluateConditional(expression, frame, diagnostics);
    case "for":
      return evaluateFor(expression, frame, diagnostics);
    case "invalid":
      appendDiagnostics(diagnostics, expression.diagnostics);
      return dynamicValue;
  }
}

const numberLiterals = new WeakMap<Literal, Value>();

function evaluateLiteral(literal: Literal, diagnostics: Diagnostic[]): Value {
  if (literal.kind === "string") return stringValue(literal.value);
  if (literal.kind === "bool") return boolValue(literal.value);
  if (literal.kind === "null") return dynamicNull;
  const known = numberLiterals.get(literal);
  if (known !== undefined) return known;
  const number = parseNumber(literal.text);
  if (number === undefined) {
    diagnostics.push(
      errorAt(literal.range, "number_out_of_range", "Invalid number", "This number is too large or too small."),
    );
    return dynamicValue;
  }
  const value = numberValue(number);
  numberLiterals.set(literal, value);
  return value;
}

function evaluateTraversal(traversal: Traversal, frame: Frame, diagnostics: Diagnostic[]): Value {
  const bound = boundValue(frame, traversal.root);
  if (bound !== undefined) return applySteps(bound, traversal.steps, 0, frame, diagnostics);
  const { value, stepsUsed } = frame.scope.resolve(traversal, frame.scopeDiagnostics);
  return applySteps(value, traversal.steps, stepsUsed, frame, diagnostics);
}

function evaluateBareKey(traversal: Traversal, diagnostics: Diagnostic[]): Value {
  if (traversal.steps.length === 0) return stringValue(traversal.root);
  const detail = "Put this in parentheses if it is a reference, or in quotes if it is the key itself.";
  diagnostics.push(errorAt(traversal.range, "invalid_object_key", "Ambiguous attribute key", detail));
  return dynamicValue;
}

const objectKey: Role = {
  type: types.string,
  code: "invalid_object_key",
  summary: "Invalid object key",
  noun: "The key",
};

function evaluateObject({ items, uniqueKeys }: ObjectExpression, frame: Frame, diagnostics: Diagnostic[]): Value {
  if (items.length === 0) return emptyObject;
  const entries = new Map<string, Value>();
  let marks = noMarks;
  let known = true;
  for (const item of items) {
    const start = diagnostics.length;
    const given = evaluateIn(item.key, frame, diagnostics);
    const key = failedSince(diagnostics, start) ? undefined : coerce(given, objectKey, item.key.range, diagnostics);
    const value = evaluateIn(item.value, frame, diagnostics);
    marks = unionMarks(marks, given.marks);
    if (key?.kind !== "string") {
      known = false;
    } else if (uniqueKeys && entries.has(key.value)) {
      diagnostics.push(
        errorAt(
          item.key.range,
          "duplicate_object_key",
          "Duplicate object key",
          "An earlier property has the same name.",
        ),
      );
    } else {
      entries.set(key.value, value);
    }
  }
  return known ? withMarks(objectValue(entries), marks) : dynamicValue;
}

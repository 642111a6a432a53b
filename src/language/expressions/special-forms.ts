import type { CallExpression } from "../syntax/ast.js";
import { appendDiagnostics, type Diagnostic, errorAt, hasErrors } from "../syntax/diagnostic.js";
import { types } from "../values/type.js";
import { boolValue, dynamicValue, isWhollyKnown, unknownValue, type Value } from "../values/value.js";
import { conversionProblem } from "./coerce.js";
import { evaluateIn } from "./evaluate.js";
import { type Frame, failedSince, removeRepeats } from "./frame.js";
import { convertToConstraint, parseTypeExpression } from "./type-constraint.js";

type SpecialForm = (call: CallExpression, frame: Frame, diagnostics: Diagnostic[]) => Value;

/** The functions that take expressions, where all others take values. */
export const specialForms: ReadonlyMap<string, SpecialForm> = new Map([
  ["try", evaluateTry],
  ["can", evaluateCan],
  ["convert", evaluateConvert],
]);

function misuse(call: CallExpression, wanted: string, diagnostics: Diagnostic[]): Value {
  const detail = `This function takes ${wanted}${call.expandFinal ? ', written out without "..."' : ""}.`;
  diagnostics.push(errorAt(call.range, `Error in call to ${call.name}`, detail));
  return dynamicValue;
}

const maxListedFailures = 10;

function evaluateTry(call: CallExpression, frame: Frame, diagnostics: Diagnostic[]): Value {
  if (call.args.length === 0 || call.expandFinal) return misuse(call, "at least one argument", diagnostics);
  const failures: Diagnostic[] = [];
  for (const arg of call.args) {
    const own: Diagnostic[] = [];
    const value = evaluateIn(arg, frame, own);
    // What is unknown may yet fail, and then a later argument of any type is the result.
    if (!hasErrors(own)) return isWhollyKnown(value) ? value : dynamicValue;
    appendDiagnostics(failures, own);
  }
  removeRepeats(failures, 0);
  const list = failures.slice(0, maxListedFailures).map(({ summary, detail }) => `\n- ${summary}: ${detail}`);
  diagnostics.push(errorAt(call.range, `Error in call to ${call.name}`, `Every argument failed:${list.join("")}`));
  return dynamicValue;
}

function evaluateCan(call: CallExpression, frame: Frame, diagnostics: Diagnostic[]): Value {
  const [arg, ...extra] = call.args;
  if (arg === undefined || extra.length > 0 || call.expandFinal) return misuse(call, "one argument", diagnostics);
  const own: Diagnostic[] = [];
  const value = evaluateIn(arg, frame, own);
  if (hasErrors(own)) return boolValue(false);
  return isWhollyKnown(value) ? boolValue(true) : unknownValue(types.bool);
}

function evaluateConvert(call: CallExpression, frame: Frame, diagnostics: Diagnostic[]): Value {
  const [arg, type, ...extra] = call.args;
  if (arg === undefined || type === undefined || extra.length > 0 || call.expandFinal) {
    return misuse(call, "a value and a type", diagnostics);
  }
  const start = diagnostics.length;
  const value = evaluateIn(arg, frame, diagnostics);
  const constraint = parseTypeExpression(type, diagnostics);
  if (failedSince(diagnostics, start)) return dynamicValue;
  const result = convertToConstraint(value, constraint);
  if (result.ok) return result.value;
  const detail = `The value does not fit the type: ${conversionProblem(result.error, frame)}.`;
  diagnostics.push({ ...errorAt(arg.range, `Invalid argument to ${call.name}`, detail), context: call.range });
  return dynamicValue;
}

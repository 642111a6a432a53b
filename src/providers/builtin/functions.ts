import { evaluate } from "../../language/expressions/evaluate.js";
import { constantScope } from "../../language/expressions/scope.js";
import { readAttributes } from "../../language/syntax/body.js";
import { parseFile } from "../../language/syntax/parse.js";
import { isIdentifier } from "../../language/syntax/scanner.js";
import { type Type, types } from "../../language/values/type.js";
import {
  isMapping,
  isWhollyKnown,
  objectValue,
  stringValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import type { FunctionReply, ProviderFunctionSchema } from "../provider.js";
import { argumentsText, expressionText } from "./source-text.js";

interface BuiltinFunction {
  readonly schema: ProviderFunctionSchema;
  call(argument: Value): FunctionReply;
}

export const builtinFunctions: ReadonlyMap<string, BuiltinFunction> = new Map([
  ["decode_tfvars", unary("content", types.string, types.dynamic, decodeTfvars)],
  [
    "encode_expr",
    unary("expr", types.dynamic, types.string, (value) => ({ result: stringValue(expressionText(value)) })),
  ],
  ["encode_tfvars", unary("input", types.dynamic, types.string, encodeTfvars)],
]);

function unary(name: string, type: Type, returns: Type, run: (argument: Value) => FunctionReply): BuiltinFunction {
  return {
    schema: { parameters: [{ name, type, allowNull: false, allowUnknown: false }], variadic: undefined, returns },
    call: (argument) => (isWhollyKnown(argument) ? run(argument) : { result: unknownValue(returns) }),
  };
}

function encodeTfvars(value: Value): FunctionReply {
  if (!isMapping(value)) return { error: "an object or a map is required", argument: 0 };
  const invalid = [...value.entries.keys()].find((name) => !isIdentifier(name));
  if (invalid !== undefined) return { error: `${JSON.stringify(invalid)} is not a valid variable name`, argument: 0 };
  return { result: stringValue(argumentsText(value.entries)) };
}

function decodeTfvars(content: Value): FunctionReply {
  const text = content.kind === "string" ? content.value : "";
  const parsed = parseFile({ name: "content.tfvars", text });
  const diagnostics = [...parsed.diagnostics];
  const entries = Array.from(
    readAttributes(parsed.body, diagnostics),
    ([name, { expression }]) => [name, evaluate(expression, constantScope, diagnostics)] as const,
  );
  const fault = diagnostics.find(({ severity }) => severity === "error");
  if (fault === undefined) return { result: objectValue(entries) };
  const line = text.slice(0, fault.subject?.start ?? 0).split("\n").length;
  return { error: `line ${line}: ${fault.summary}. ${fault.detail}`, argument: 0 };
}

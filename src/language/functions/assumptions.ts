// The `assume…` functions let a module promise something about a value that only the apply will tell:
//
//     assumenotnull(aws_vpc.main.id) != null      true in the plan, though the id is unknown
//
// While the value is unknown, the promise becomes a refinement of it. Once it is known, a broken promise is an error.

import { convert } from "../values/convert.js";
import { knownEquality } from "../values/equality.js";
import { markedPaths, markPaths, marksWithout, unmarkDeep, withMarks } from "../values/marks.js";
import { lengthRange, rangeOf, refine, safeKnownPrefix } from "../values/refinements.js";
import { types } from "../values/type.js";
import { unknownValue, type Value } from "../values/value.js";
import { outerMarks } from "./elements.js";
import { defineFunction, type FunctionDefinition, type FunctionTable } from "./function.js";
import { badArgument, type FunctionError } from "./function-error.js";
import { everything, type Param, param, readInteger } from "./parameter.js";

function broken(assumption: string): FunctionError {
  return badArgument(0, `it is assumed ${assumption}, and that does not hold`);
}

function assumeEqual(actual: Value, assumed: Value): Value {
  // The reason why a conversion fails could name the attributes of a secret.
  const conversion = convert(actual, assumed.type);
  if (!conversion.ok) throw broken("to convert to the type of the second argument");
  if (knownEquality(conversion.value, assumed) === false) throw broken("to equal the second argument");
  // The second argument alone says what is sensitive or ephemeral. Masks and deprecations carry over.
  return markedPaths(conversion.value).reduce(
    (result, { path, marks }) => markPaths(result, [path], marksWithout(marksWithout(marks, "sensitive"), "ephemeral")),
    assumed,
  );
}

const bound: Param<Value> = param.value(types.number, { allowUnknown: true, allowMarks: true });

/** Undefined while it is unknown. */
function readBound(value: Value, position: number): number | undefined {
  const length = value.kind === "unknown" ? undefined : readInteger(unmarkDeep(value), position);
  if (length !== undefined && length < 0) throw badArgument(position, "it must not be negative");
  return length;
}

function assumeLength(collection: Value, least: Value | undefined, most: Value | undefined): Value {
  const minLength = least ? readBound(least, 1) : 0;
  const maxLength = most ? readBound(most, least ? 2 : 1) : Number.POSITIVE_INFINITY;
  const marks = outerMarks([collection, least, most].filter((value) => value !== undefined));
  if (minLength === undefined || maxLength === undefined) return withMarks(unknownValue(collection.type), marks);
  if (minLength > maxLength) throw badArgument(2, "it must not be less than the least length");
  const possible = lengthRange(collection);
  if (possible.maxLength < minLength) throw broken("to have more elements");
  if (possible.minLength > maxLength) throw broken("to have fewer elements");
  return withMarks(refine(collection, { minLength, maxLength }), marks);
}

function lengthFunctions(kind: "list" | "set" | "map"): [string, FunctionDefinition][] {
  const value = param.value(types[kind](types.dynamic), everything);
  const common = {
    returns: (operands: { readonly value: Value }) => operands.value.type,
    mayReturnNull: true,
  } as const;
  return Object.entries({
    [`assume${kind}length`]: defineFunction({
      params: { value, min_length: bound, max_length: bound },
      ...common,
      run: (args) => assumeLength(args.value, args.min_length, args.max_length),
    }),
    [`assume${kind}lengthmin`]: defineFunction({
      params: { value, min_length: bound },
      ...common,
      run: (args) => assumeLength(args.value, args.min_length, undefined),
    }),
    [`assume${kind}lengthmax`]: defineFunction({
      params: { value, max_length: bound },
      ...common,
      run: (args) => assumeLength(args.value, undefined, args.max_length),
    }),
  });
}

export const assumptionFunctions = {
  assumeequal: defineFunction({
    params: { actual_value: param.any(everything), expected_value: param.any(everything) },
    returns: ({ expected_value }) => expected_value.type,
    mayReturnNull: true,
    run: ({ actual_value, expected_value }) => assumeEqual(actual_value, expected_value),
  }),

  // OpenTofu refuses an unknown of no type. Here it passes unrefined, since in a validation every resource is one.
  assumenotnull: defineFunction({
    params: { value: param.any(everything) },
    returns: ({ value }) => value.type,
    run({ value }) {
      if (value.kind === "null") throw broken("not to be null");
      return value;
    },
  }),

  assumestringprefix: defineFunction({
    params: { string: param.value(types.string, { ...everything, allowMarks: false }), expected_prefix: param.string },
    returns: types.string,
    mayReturnNull: true,
    run({ string, expected_prefix: prefix }) {
      if (string.kind === "null") return string;
      const known = rangeOf(string).prefix;
      const mayFit = known.startsWith(prefix) || (string.kind === "unknown" && prefix.startsWith(known));
      if (!mayFit) throw broken("to start with the prefix");
      return refine(string, { prefix: safeKnownPrefix(prefix) });
    },
  }),

  ...Object.fromEntries((["list", "set", "map"] as const).flatMap(lengthFunctions)),
} satisfies FunctionTable;

/** Whether a call by this name makes a promise, which the apply then has to check. */
export function isAssumption(name: string): boolean {
  return Object.hasOwn(assumptionFunctions, name.replace(/^core::/, ""));
}

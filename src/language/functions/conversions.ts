import { containsMark, marksWithout, sensitiveMark, withMarks, withoutMark } from "../values/marks.js";
import { type Type, types } from "../values/type.js";
import { typeMismatch } from "../values/unify.js";
import { isWhollyKnown, nullValue, unknownValue, type Value } from "../values/value.js";
import { mapChildren } from "../values/walk.js";
import { defineFunction, type FunctionDefinition, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { convertArgument, everything, param } from "./parameter.js";

function conversionTo(type: Type): FunctionDefinition {
  return defineFunction({
    params: { v: param.any({ allowNull: true, allowUntyped: true, allowMarks: true }) },
    returns({ v }) {
      const mismatch = v.kind === "unknown" ? typeMismatch(v.type, type) : undefined;
      if (mismatch !== undefined) throw badArgument(0, mismatch.reason);
      return type;
    },
    mayReturnNull: true,
    run: ({ v }) => convertArgument(v, type, 0),
  });
}

function markFunction(change: (value: Value) => Value): FunctionDefinition {
  return defineFunction({
    params: { value: param.any(everything) },
    returns: ({ value }) => value.type,
    mayReturnNull: true,
    run: ({ value }) => change(value),
  });
}

/** Unknown parts lose their refinements, since what they become may be ephemeral, and so null. */
function ephemeralAsNull(value: Value): Value {
  const marks = marksWithout(value.marks, "ephemeral");
  if (value.kind === "unknown") return withMarks(unknownValue(value.type), marks);
  if (value.marks.ephemeral) return withMarks(nullValue(value.type), marks);
  return containsMark(value, "ephemeral") || !isWhollyKnown(value) ? mapChildren(value, ephemeralAsNull) : value;
}

export const conversionFunctions = {
  tobool: conversionTo(types.bool),
  tonumber: conversionTo(types.number),
  tostring: conversionTo(types.string),
  tolist: conversionTo(types.list(types.dynamic)),
  toset: conversionTo(types.set(types.dynamic)),
  tomap: conversionTo(types.map(types.dynamic)),

  sensitive: markFunction((value) => withMarks(value, sensitiveMark)),
  nonsensitive: markFunction((value) => withoutMark(value, "sensitive")),
  ephemeralasnull: markFunction(ephemeralAsNull),

  issensitive: defineFunction({
    params: { value: param.any(everything) },
    returns: types.bool,
    run({ value }, { context }) {
      const isKnown = value.kind !== "unknown" || (value.marks.sensitive && context.knowsSensitiveUnknowns);
      return isKnown ? value.marks.sensitive : unknownValue(types.bool);
    },
  }),
} satisfies FunctionTable;

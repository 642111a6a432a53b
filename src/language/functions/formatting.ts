import { lengthRange, refine, safeKnownPrefix, unknownNotNull } from "../values/refinements.js";
import { types } from "../values/type.js";
import { isSequence, isWhollyKnown, listValue, stringValue, unknownValue, type Value } from "../values/value.js";
import { hasKnownLength, isSequenceType } from "./elements.js";
import { printf } from "./formats/printf.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { param } from "./parameter.js";

const printable = param.any({ allowNull: true, allowUnknown: true, allowUntyped: true });

/** The length that all the sequences share; undefined while one of them is unknown. */
function rowCount(args: readonly Value[]): number | undefined {
  let count: number | undefined;
  let known = true;
  for (const [i, arg] of args.entries()) {
    if (arg.kind === "null" || !(isSequenceType(arg.type) || arg.type.kind === "dynamic")) continue;
    known &&= arg.kind !== "unknown" && hasKnownLength(arg);
    if (!hasKnownLength(arg)) continue;
    const length = lengthRange(arg).maxLength;
    if (length !== (count ?? length)) throw badArgument(i + 1, "all the lists must have the same length");
    count = length;
  }
  return known ? (count ?? 1) : undefined;
}

export const formatFunctions = {
  format: defineFunction({
    params: { format: param.string },
    rest: { args: printable },
    returns: types.string,
    run({ format, args }) {
      if (args.every(isWhollyKnown)) return printf(format, args);
      const prefix = safeKnownPrefix(format.slice(0, Math.max(0, format.indexOf("%"))));
      return refine(unknownValue(types.string), { prefix });
    },
  }),

  formatlist: defineFunction({
    params: { format: param.string },
    rest: { args: printable },
    returns: types.list(types.string),
    run({ format, args }, { type }) {
      const length = rowCount(args);
      if (length === undefined) return unknownValue(type);
      const rows = Array.from({ length }, (_, row) => {
        const values = args.map((arg) => (isSequence(arg) ? (arg.elements[row] ?? arg) : arg));
        return values.every(isWhollyKnown) ? stringValue(printf(format, values)) : unknownNotNull(types.string);
      });
      return listValue(types.string, rows);
    },
  }),
} satisfies FunctionTable;

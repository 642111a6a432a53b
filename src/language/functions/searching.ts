import { withMarks } from "../values/marks.js";
import { fromBigInt } from "../values/number.js";
import { lengthRange, rangeOf, refine, unknownNotNull } from "../values/refinements.js";
import { graphemes } from "../values/text.js";
import { type Type, types } from "../values/type.js";
import { unify } from "../values/unify.js";
import { integerValue, isWhollyKnown, listValue, nullValue, unknownValue, type Value } from "../values/value.js";
import { elementTypeOf, hasKnownLength, search } from "./elements.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument, FunctionError } from "./function-error.js";
import { convertArgument, param, readInt64, readSequence, wrongType } from "./parameter.js";

const LONGEST_COLLECTION = fromBigInt(2n ** 63n - 1n);

function countBetween(least: number, most: number): Value {
  if (least === most) return integerValue(least);
  const upper = { value: Number.isFinite(most) ? most : LONGEST_COLLECTION, inclusive: true };
  return refine(unknownNotNull(types.number), { lower: { value: least, inclusive: true }, upper });
}

function lengthOf(value: Value): Value {
  if (value.type.kind === "dynamic") return unknownValue(types.number);
  if (value.type.kind !== "string") {
    const { minLength, maxLength } = lengthRange(value);
    return countBetween(minLength, maxLength);
  }
  const known = graphemes(rangeOf(value).prefix).length;
  if (value.kind !== "unknown") return integerValue(known);
  return refine(unknownValue(types.number), { lower: { value: known, inclusive: true } });
}

function wrapAround<T>(items: readonly T[], index: Value): T {
  const position = readInt64(index, 1);
  const item = items.length === 0 ? undefined : items.at(Number(position % BigInt(items.length)));
  if (item === undefined) throw badArgument(0, "it must not be empty");
  return item;
}

function commonType(values: readonly Value[]): Type {
  const type = values.length === 0 ? undefined : unify(values.map((value) => value.type));
  if (type === undefined) throw new FunctionError("the arguments must have types that convert to one type");
  return type;
}

const candidate = param.any({ allowNull: true, allowUnknown: true, allowUntyped: true });
const TOO_MANY = "it must have no more than one element";

export const searchFunctions = {
  length: defineFunction({
    params: { value: param.any({ allowUnknown: true, allowUntyped: true, allowMarks: true }) },
    returns({ value }) {
      const { kind } = value.type;
      if (kind === "number" || kind === "bool") throw wrongType(0, "a string, collection or structure", value);
      return types.number;
    },
    run: ({ value }) => withMarks(lengthOf(value), value.marks),
  }),

  element: defineFunction({
    params: { list: param.any({ allowMarks: true }), index: param.number },
    returns({ list, index }) {
      if (list.type.kind === "list") return list.type.element;
      if (list.type.kind !== "tuple") throw wrongType(0, "a list or tuple", list);
      return index.kind === "unknown" ? types.dynamic : wrapAround(list.type.elements, index);
    },
    mayReturnNull: true,
    run: ({ list, index }) => withMarks(wrapAround(readSequence(list, 0).elements, index), list.marks),
  }),

  one: defineFunction({
    params: { list: param.any() },
    returns({ list }) {
      if (list.type.kind === "list" || list.type.kind === "set") return list.type.element;
      if (list.type.kind !== "tuple") throw wrongType(0, "a list, set or tuple", list);
      if (list.type.elements.length > 1) throw badArgument(0, TOO_MANY);
      return list.type.elements[0] ?? types.dynamic;
    },
    mayReturnNull: true,
    run({ list }, { type }) {
      if (!hasKnownLength(list)) return unknownValue(type);
      const { elements } = readSequence(list, 0);
      if (elements.length > 1) throw badArgument(0, TOO_MANY);
      return elements[0] ?? nullValue(type);
    },
  }),

  contains: defineFunction({
    params: { list: param.any(), value: param.any({ allowNull: true, allowUntyped: true }) },
    returns: ({ value }) => (value.kind === "unknown" && value.type.kind === "dynamic" ? types.dynamic : types.bool),
    run({ list, value }) {
      const { found, uncertain } = search(readSequence(list, 0), value);
      return found === undefined && uncertain ? unknownValue(types.bool) : found !== undefined;
    },
  }),

  index: defineFunction({
    params: { list: param.any(), value: param.any() },
    returns: types.number,
    run({ list, value }) {
      if (list.kind !== "list" && list.kind !== "tuple") throw wrongType(0, "a list or tuple", list);
      const { found, uncertain } = search(list, value);
      if (uncertain) return unknownValue(types.number);
      if (found === undefined) throw badArgument(1, "the list has no such element");
      return integerValue(found);
    },
  }),

  matchkeys: defineFunction({
    params: {
      values: param.list(types.dynamic),
      keys: param.list(types.dynamic),
      searchset: param.list(types.dynamic),
    },
    returns({ values, keys, searchset }) {
      commonType([keys, searchset]);
      return values.type;
    },
    run({ values, keys, searchset }, { type }) {
      if (values.elements.length !== keys.elements.length) throw badArgument(1, "it must be as long as the values");
      const keyType = commonType([keys, searchset]);
      const wanted = readSequence(convertArgument(searchset, keyType, 2), 2);
      if (wanted.elements.length === 0) return listValue(elementTypeOf(type), []);
      if (!isWhollyKnown(values) || !isWhollyKnown(keys)) return unknownValue(type);
      const searches = readSequence(convertArgument(keys, keyType, 1), 1).elements.map((key) => search(wanted, key));
      // An unknown in the search set gives no matches at all, as it does in the references.
      const matched = searches.some(({ uncertain }) => uncertain)
        ? []
        : values.elements.filter((_, i) => searches[i]?.found !== undefined);
      return listValue(elementTypeOf(type), matched);
    },
  }),

  alltrue: defineFunction({
    params: { list: param.list(types.bool) },
    returns: types.bool,
    run({ list }) {
      const notTrue = list.elements.find((element) => element.kind !== "bool" || !element.value);
      return notTrue?.kind === "unknown" ? unknownValue(types.bool) : notTrue === undefined;
    },
  }),

  anytrue: defineFunction({
    params: { list: param.list(types.bool) },
    returns: types.bool,
    run({ list }) {
      if (list.elements.some((element) => element.kind === "bool" && element.value)) return true;
      return isWhollyKnown(list) ? false : unknownValue(types.bool);
    },
  }),

  coalesce: defineFunction({
    rest: { vals: candidate },
    returns: ({ vals }) => commonType(vals),
    run({ vals }, { type }) {
      for (const [position, given] of vals.entries()) {
        const value = convertArgument(given, type, position);
        if (value.kind === "unknown") return unknownValue(type);
        const isEmpty = value.kind === "string" && value.value === "" && type.kind === "string";
        if (value.kind !== "null" && !isEmpty) return value;
      }
      throw new FunctionError("every argument is null or an empty string");
    },
  }),

  coalescelist: defineFunction({
    rest: { vals: candidate },
    returns({ vals }) {
      for (const [position, value] of vals.entries()) {
        if (value.kind === "unknown") return types.dynamic;
        if (value.type.kind !== "list" && value.type.kind !== "tuple") {
          throw wrongType(position, "a list or tuple", value);
        }
      }
      if (vals.length === 0) throw new FunctionError("at least one list is required");
      return types.dynamic;
    },
    run({ vals }) {
      for (const [position, value] of vals.entries()) {
        if (value.kind === "unknown") return unknownValue(types.dynamic);
        if (value.kind !== "null" && readSequence(value, position).elements.length > 0) return value;
      }
      throw new FunctionError("every argument is null or empty");
    },
  }),
} satisfies FunctionTable;

import { withMarks } from "../values/marks.js";
import { type Type, typeEquals, types } from "../values/type.js";
import {
  isMapping,
  isWhollyKnown,
  listValue,
  type MappingValue,
  mapValue,
  objectValue,
  stringValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../values/value.js";
import { outerMarks } from "./elements.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument, type FunctionError } from "./function-error.js";
import { convertArgument, everything, param, readSequence, readString, wrongType } from "./parameter.js";
import { stringList } from "./strings.js";

function notMapping(position: number, given: Value): FunctionError {
  return wrongType(position, "a map or object", given);
}

export function readMapping(value: Value, position: number): MappingValue {
  if (!isMapping(value)) throw notMapping(position, value);
  return value;
}

function mappingOf(type: Type, entries: Iterable<readonly [string, Value]>): Value {
  return type.kind === "map" ? mapValue(type.element, entries) : objectValue(entries);
}

function missingKey(key: string): FunctionError {
  return badArgument(1, "there is no such key, and no default was given", key);
}

function mergedType(maps: readonly Value[]): Type {
  for (const [position, map] of maps.entries()) {
    if (map.type.kind === "dynamic") return types.dynamic;
    if (map.type.kind !== "map" && map.type.kind !== "object") throw notMapping(position, map);
  }
  const [first] = maps;
  if (first !== undefined && maps.every(({ type }) => typeEquals(type, first.type))) return first.type;
  // When all are known, the result shows its type by itself.
  const unknowns = maps.filter(({ kind }) => kind === "unknown");
  if (unknowns.length === 0 || unknowns.some(({ type }) => type.kind === "map")) return types.dynamic;
  return types.object(maps.flatMap(attributeTypes));
}

function attributeTypes(map: Value): (readonly [string, Type])[] {
  if (isMapping(map)) return Array.from(map.entries, ([key, { type }]) => [key, type]);
  return map.kind === "unknown" && map.type.kind === "object" ? [...map.type.attributes] : [];
}

/** After a bare `null` the references check no types, and modules have come to rely on `merge(null, [])`. */
function mergedEntries(map: Value, position: number): Iterable<readonly [string, Value]> {
  if (map.kind === "set") return map.elements.map((element) => [readString(element, position), element]);
  if ((map.kind === "list" || map.kind === "tuple") && map.elements.length === 0) return [];
  return readMapping(map, position).entries;
}

function zip<T>(keys: Value, items: readonly T[]): [string, T][] {
  const { elements } = readSequence(keys, 0);
  if (elements.length !== items.length) throw badArgument(1, "there must be as many values as keys");
  return items.map((item, i) => [readString(elements[i] ?? keys, 0), item]);
}

const marked = param.any({ allowMarks: true });

export const mapFunctions = {
  keys: defineFunction({
    params: { inputMap: param.any({ allowUnknown: true, allowMarks: true }) },
    returns({ inputMap }) {
      if (inputMap.type.kind !== "map" && inputMap.type.kind !== "object") throw notMapping(0, inputMap);
      return inputMap.type.kind === "map" ? types.list(types.string) : types.dynamic;
    },
    run({ inputMap }, { type }) {
      const { marks } = inputMap;
      if (inputMap.type.kind === "object") {
        return withMarks(tupleValue(Array.from(inputMap.type.attributes.keys(), stringValue)), marks);
      }
      return withMarks(inputMap.kind === "map" ? stringList([...inputMap.entries.keys()]) : unknownValue(type), marks);
    },
  }),

  values: defineFunction({
    params: { mapping: marked },
    returns({ mapping }) {
      if (mapping.type.kind === "map") return types.list(mapping.type.element);
      if (mapping.type.kind !== "object") throw notMapping(0, mapping);
      return types.tuple([...mapping.type.attributes.values()]);
    },
    run({ mapping }, { type }) {
      const values = [...readMapping(mapping, 0).entries.values()];
      return withMarks(type.kind === "list" ? listValue(type.element, values) : tupleValue(values), mapping.marks);
    },
  }),

  lookup: defineFunction({
    params: { inputMap: marked, key: param.value(types.string, { allowMarks: true }) },
    rest: { default: param.any(everything) },
    returns({ inputMap, key, default: [fallback, surplus] }) {
      if (surplus !== undefined) throw badArgument(3, "there can be only one default");
      if (inputMap.type.kind === "map") {
        if (fallback !== undefined) convertArgument(fallback, inputMap.type.element, 2);
        return inputMap.type.element;
      }
      if (inputMap.type.kind !== "object") throw notMapping(0, inputMap);
      if (key.kind !== "string") return types.dynamic;
      const type = inputMap.type.attributes.get(key.value) ?? fallback?.type;
      if (type === undefined) throw missingKey(key.value);
      return type;
    },
    mayReturnNull: true,
    run({ inputMap, key, default: [fallback] }, { type }) {
      const name = readString(key, 1);
      const found = readMapping(inputMap, 0).entries.get(name) ?? (fallback && convertArgument(fallback, type, 2));
      if (found === undefined) throw missingKey(name);
      return withMarks(found, outerMarks([inputMap, key]));
    },
  }),

  merge: defineFunction({
    rest: { maps: param.any({ allowNull: true, allowUntyped: true, allowMarks: true }) },
    returns: ({ maps }) => mergedType(maps),
    run({ maps }, { type }) {
      const merged = new Map<string, Value>();
      for (const [position, map] of maps.entries()) {
        if (map.kind !== "null") for (const [key, value] of mergedEntries(map, position)) merged.set(key, value);
      }
      return withMarks(mappingOf(type, merged), outerMarks(maps.filter(({ kind }) => kind !== "null")));
    },
  }),

  transpose: defineFunction({
    params: { values: param.value(types.map(types.list(types.string))) },
    returns: types.map(types.list(types.string)),
    run({ values }, { type }) {
      if (!isWhollyKnown(values)) return unknownValue(type);
      const transposed = new Map<string, string[]>();
      for (const [key, list] of readMapping(values, 0).entries) {
        for (const element of readSequence(list, 0).elements) {
          const name = readString(element, 0);
          const keys = transposed.get(name);
          if (keys === undefined) transposed.set(name, [key]);
          else keys.push(key);
        }
      }
      return mappingOf(
        type,
        Array.from(transposed, ([name, keys]) => [name, stringList(keys)]),
      );
    },
  }),

  zipmap: defineFunction({
    params: { keys: param.list(types.string, { allowMarks: true }), values: marked },
    returns({ keys, values }) {
      if (values.type.kind === "list") return types.map(values.type.element);
      if (values.type.kind !== "tuple") throw wrongType(1, "a list or tuple", values);
      return isWhollyKnown(keys) ? types.object(zip(keys, values.type.elements)) : types.dynamic;
    },
    run({ keys, values }, { type }) {
      const marks = outerMarks([keys, values]);
      if (!isWhollyKnown(keys)) return withMarks(unknownValue(type), marks);
      const zipped = mappingOf(type, zip(keys, readSequence(values, 1).elements));
      return withMarks(withMarks(zipped, marks), outerMarks(keys.elements));
    },
  }),
} satisfies FunctionTable;

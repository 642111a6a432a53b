import { type Type, types } from "../values/type.js";
import { listValue, nullValue, objectValue, stringValue, tupleValue, type Value } from "../values/value.js";
import { elementTypeOf } from "./elements.js";
import { compilePattern, type Match, matchesOf, type Pattern, replaceMatches } from "./formats/regexp.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { param } from "./parameter.js";

function matchType(pattern: Value): Type {
  if (pattern.kind !== "string") return types.dynamic;
  const { groupNames } = compilePattern(pattern.value, 0);
  if (groupNames.length === 0) return types.string;
  if (groupNames.every((name) => name === "")) return types.tuple(groupNames.map(() => types.string));
  if (groupNames.includes("")) throw badArgument(0, "either all of its groups have names, or none has");
  return types.object(groupNames.map((name) => [name, types.string]));
}

function matchValue({ groupNames }: Pattern, { groups }: Match): Value {
  const groupAt = (position: number): Value => {
    const text = groups[position];
    return typeof text === "string" ? stringValue(text) : nullValue(types.string);
  };
  if (groupNames.length === 0) return groupAt(0);
  if (groupNames[0] === "") return tupleValue(groupNames.map((_, i) => groupAt(i + 1)));
  return objectValue(groupNames.map((name, i) => [name, groupAt(i + 1)]));
}

export const regexpFunctions = {
  regex: defineFunction({
    params: { pattern: param.string, string: param.string },
    returns: ({ pattern }) => matchType(pattern),
    run({ pattern, string }) {
      const compiled = compilePattern(pattern, 0);
      const [match] = matchesOf(compiled, string);
      if (match === undefined) throw badArgument(1, "the pattern matches no part of it", string);
      return matchValue(compiled, match);
    },
  }),

  regexall: defineFunction({
    params: { pattern: param.string, string: param.string },
    returns: ({ pattern }) => types.list(matchType(pattern)),
    run({ pattern, string }, { type }) {
      const compiled = compilePattern(pattern, 0);
      const matches = Array.from(matchesOf(compiled, string), (match) => matchValue(compiled, match));
      return listValue(elementTypeOf(type), matches);
    },
  }),

  replace: defineFunction({
    params: { str: param.string, substr: param.string, replace: param.string },
    returns: types.string,
    run({ str, substr, replace }) {
      if (substr.length > 1 && substr.startsWith("/") && substr.endsWith("/")) {
        return replaceMatches(compilePattern(substr.slice(1, -1), 1), str, replace);
      }
      return (substr === "" ? ["", ...str, ""] : str.split(substr)).join(replace);
    },
  }),
} satisfies FunctionTable;

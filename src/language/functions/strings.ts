import { rangeOf } from "../values/refinements.js";
import { graphemes } from "../values/text.js";
import { types } from "../values/type.js";
import { isWhollyKnown, listValue, stringValue, unknownValue, type Value } from "../values/value.js";
import { lowerCase, titleCase, upperCase } from "./formats/letter-case.js";
import { defineFunction, type FunctionDefinition, type FunctionTable } from "./function.js";
import { badArgument, FunctionError } from "./function-error.js";
import { type Param, param, readString } from "./parameter.js";

export function textFunction(change: (text: string) => string, text: Param<string> = param.string): FunctionDefinition {
  return defineFunction({ params: { str: text }, returns: types.string, run: ({ str }) => change(str) });
}

export function stringList(texts: readonly string[]): Value {
  return listValue(types.string, texts.map(stringValue));
}

function trimWhile(text: string, isCut: (character: string) => boolean): string {
  const characters = Array.from(text);
  const isKept = (character: string): boolean => !isCut(character);
  return characters.slice(characters.findIndex(isKept), characters.findLastIndex(isKept) + 1).join("");
}

function chomp(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n" || text[end - 1] === "\r") end--;
  return text.slice(0, end);
}

export const stringFunctions = {
  chomp: textFunction(chomp),
  lower: textFunction(lowerCase),
  upper: textFunction(upperCase),
  title: textFunction(titleCase),
  strrev: textFunction((text) => graphemes(text).reverse().join("")),
  trimspace: textFunction((text) => trimWhile(text, (character) => /\p{White_Space}/u.test(character))),

  trim: defineFunction({
    params: { str: param.string, cutset: param.string },
    returns: types.string,
    run({ str, cutset }) {
      const cut = new Set(cutset);
      return trimWhile(str, (character) => cut.has(character));
    },
  }),

  trimprefix: defineFunction({
    params: { str: param.string, prefix: param.string },
    returns: types.string,
    run: ({ str, prefix }) => (str.startsWith(prefix) ? str.slice(prefix.length) : str),
  }),

  trimsuffix: defineFunction({
    params: { str: param.string, suffix: param.string },
    returns: types.string,
    run: ({ str, suffix }) => (str.endsWith(suffix) ? str.slice(0, str.length - suffix.length) : str),
  }),

  startswith: defineFunction({
    params: { str: param.value(types.string, { allowUnknown: true }), prefix: param.string },
    returns: types.bool,
    run({ str, prefix }) {
      const known = rangeOf(str).prefix;
      const undecided = str.kind === "unknown" && Buffer.byteLength(known) < Buffer.byteLength(prefix);
      return undecided ? unknownValue(types.bool) : known.startsWith(prefix);
    },
  }),

  endswith: defineFunction({
    params: { str: param.string, suffix: param.string },
    returns: types.bool,
    run: ({ str, suffix }) => str.endsWith(suffix),
  }),

  strcontains: defineFunction({
    params: { str: param.string, substr: param.string },
    returns: types.bool,
    mayReturnNull: true,
    run: ({ str, substr }) => str.includes(substr),
  }),

  indent: defineFunction({
    params: { spaces: param.integer, str: param.string },
    returns: types.string,
    run({ spaces, str }) {
      if (spaces < 0) throw badArgument(0, "it must not be negative");
      return str.replaceAll("\n", `\n${" ".repeat(spaces)}`);
    },
  }),

  substr: defineFunction({
    params: { str: param.string, offset: param.integer, length: param.integer },
    returns: types.string,
    run({ str, offset, length }) {
      const rest = graphemes(str).slice(offset);
      const toTheEnd = length < 0 || (length === 0 && offset < 0);
      return (toTheEnd ? rest : rest.slice(0, length)).join("");
    },
  }),

  split: defineFunction({
    params: { separator: param.string, str: param.string },
    returns: types.list(types.string),
    run: ({ separator, str }) => stringList(separator === "" ? Array.from(str) : str.split(separator)),
  }),

  join: defineFunction({
    params: { separator: param.string },
    rest: { lists: param.list(types.string) },
    returns: types.string,
    run({ separator, lists }) {
      if (lists.length === 0) throw new FunctionError("at least one list is required");
      if (!lists.every(isWhollyKnown)) return unknownValue(types.string);
      return lists.flatMap((list, i) => list.elements.map((element) => readString(element, i + 1))).join(separator);
    },
  }),
} satisfies FunctionTable;

import { type Json, JsonSyntaxError, JsonTooDeepError, parseJson } from "../values/json.js";
import { impliedValue } from "../values/json-value.js";
import { rangeOf, refine } from "../values/refinements.js";
import { normalizeText } from "../values/text.js";
import { type Type, typeEquals, types } from "../values/type.js";
import { isWhollyKnown, listValue, objectValue, stringValue, unknownValue, type Value } from "../values/value.js";
import { isSequenceType } from "./elements.js";
import { parseCsv } from "./formats/csv.js";
import { encodeJson } from "./formats/printf.js";
import { decodeYaml } from "./formats/yaml/reader.js";
import { encodeYaml } from "./formats/yaml/writer.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument, beyondLimit } from "./function-error.js";
import { param } from "./parameter.js";

function jsonOpening(value: Value): string {
  const { kind } = value.type;
  if (!rangeOf(value).notNull) return "";
  if (kind === "object" || kind === "map") return "{";
  if (kind === "string") return '"';
  return isSequenceType(value.type) ? "[" : "";
}

/** What the first character of an unknown text tells about the value in it. */
function announcedType(text: Value): Type {
  const [first] = text.kind === "unknown" ? text.refinements.prefix.trimStart() : "";
  if (first === undefined || "{[n".includes(first)) return types.dynamic;
  if (first === '"') return types.string;
  if ("tf".includes(first)) return types.bool;
  if (/[-\d.]/.test(first)) return types.number;
  throw badArgument(0, "no JSON text begins as it does");
}

function checkMember(key: string, member: Json, earlier: Json | undefined): void {
  if (key !== normalizeText(key)) throw badArgument(0, "a key is not in Unicode normal form C", key);
  if (earlier === undefined || typeEquals(impliedValue(earlier).type, impliedValue(member).type)) return;
  throw badArgument(0, "an object has the same key twice, with values of different types");
}

function decodeJson(text: string): Value {
  try {
    return impliedValue(parseJson(text, checkMember));
  } catch (error) {
    if (error instanceof JsonTooDeepError) throw beyondLimit(0, `it is ${error.reason}`);
    throw error instanceof JsonSyntaxError ? badArgument(0, `it is not JSON: ${error.message}`) : error;
  }
}

function decodeCsv(text: string): Value {
  const [header, ...records] = parseCsv(text);
  if (header === undefined) throw badArgument(0, "it has no header line");
  if (header.indexOf("") !== header.lastIndexOf("")) {
    throw badArgument(0, "the first line must be the header, and several of its columns have no name");
  }
  if (new Set(header.map(normalizeText)).size < header.length) throw badArgument(0, "two columns have the same name");
  const rows = records.map((record) => objectValue(header.map((name, i) => [name, stringValue(record[i] ?? "")])));
  return listValue(types.object(header.map((name) => [name, types.string])), rows);
}

export const serializationFunctions = {
  jsonencode: defineFunction({
    params: { val: param.any({ allowNull: true, allowUnknown: true, allowUntyped: true }) },
    returns: types.string,
    run: ({ val }) =>
      isWhollyKnown(val) ? encodeJson(val) : refine(unknownValue(types.string), { prefix: jsonOpening(val) }),
  }),

  jsondecode: defineFunction({
    params: { str: param.string },
    returns: ({ str }) => announcedType(str),
    mayReturnNull: true,
    run: ({ str }) => decodeJson(str),
  }),

  yamlencode: defineFunction({
    params: { value: param.any({ allowNull: true, allowUntyped: true }) },
    returns: types.string,
    mayReturnNull: true,
    run: ({ value }) => (isWhollyKnown(value) ? encodeYaml(value) : unknownValue(types.string)),
  }),

  yamldecode: defineFunction({
    params: { src: param.string },
    returns: types.dynamic,
    mayReturnNull: true,
    run: ({ src }) => decodeYaml(src),
  }),

  csvdecode: defineFunction({
    params: { str: param.string },
    returns: types.dynamic,
    run: ({ str }) => decodeCsv(str),
  }),
} satisfies FunctionTable;

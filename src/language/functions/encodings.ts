import { isUtf8 } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { types } from "../values/type.js";
import { decodeBase64 } from "./formats/base64.js";
import { type Charset, findCharset, isLackingCharset } from "./formats/charset.js";
import { gzip } from "./formats/gzip/gzip.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument, beyondLimit } from "./function-error.js";
import { type Param, param, readString } from "./parameter.js";
import { textFunction } from "./strings.js";

const LONGEST_UNZIPPED = 256 << 20;

export function readBase64(text: string): Buffer {
  const bytes = decodeBase64(text);
  if (bytes === undefined) throw badArgument(0, "it is not Base64 with the standard alphabet and padding");
  return bytes;
}

const charset: Param<Charset> = {
  type: types.string,
  read(value, position) {
    const name = readString(value, position);
    const found = findCharset(name);
    if (isLackingCharset(name)) {
      throw badArgument(position, "Plinth does not have this encoding", name, "unsupported_encoding");
    }
    if (found === undefined) throw badArgument(position, "it is not the IANA name of a supported encoding", name);
    return found;
  },
};

function gunzip(bytes: Buffer): string {
  if (bytes.length === 0) throw badArgument(0, "it is empty");
  try {
    return gunzipSync(bytes, { maxOutputLength: LONGEST_UNZIPPED }).toString();
  } catch (error) {
    if (error instanceof RangeError) throw beyondLimit(0, `it holds more than ${LONGEST_UNZIPPED >> 20} MiB`);
    throw badArgument(0, "it does not hold gzip data");
  }
}

function encodeQuery(text: string): string {
  const hexOf = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text)
    .replace(/[!'()*]/g, hexOf)
    .replaceAll("%20", "+");
}

function decodeQuery(text: string): string {
  if (/%(?![0-9a-f]{2})/i.test(text)) throw badArgument(0, 'each "%" must be followed by two hexadecimal digits', text);
  const bytesOf = (escapes: string): string => Buffer.from(escapes.replaceAll("%", ""), "hex").toString();
  return text.replaceAll("+", " ").replace(/(?:%..)+/g, bytesOf);
}

export const encodingFunctions = {
  base64encode: textFunction((text) => Buffer.from(text).toString("base64")),
  base64decode: textFunction((text) => {
    const bytes = readBase64(text);
    if (!isUtf8(bytes)) throw badArgument(0, "the bytes that it stands for are not UTF-8 text");
    return bytes.toString();
  }, param.lateMarkedString),
  base64gzip: defineFunction({
    params: { str: param.string },
    returns: types.string,
    run({ str }, { context }) {
      const own = gzip(Buffer.from(str)).toString("base64");
      return context.chooseGzip?.(own) ?? own;
    },
  }),
  base64gunzip: textFunction((text) => gunzip(readBase64(text)), param.lateMarkedString),
  urlencode: textFunction(encodeQuery),
  urldecode: textFunction(decodeQuery),

  textencodebase64: defineFunction({
    params: { string: param.string, encoding: charset },
    returns: types.string,
    run({ string, encoding }) {
      const bytes = encoding.encode(string);
      if (bytes === undefined) throw badArgument(0, "it has a character that the encoding lacks");
      return bytes.toString("base64");
    },
  }),

  textdecodebase64: defineFunction({
    params: { source: param.string, encoding: charset },
    returns: types.string,
    run({ source, encoding }) {
      const text = encoding.decode(readBase64(source));
      if (text === undefined) throw badArgument(0, "it has bytes that mean nothing in the encoding");
      return text;
    },
  }),
} satisfies FunctionTable;

import { fromBigInt, parseNumber } from "../../../values/number.js";
import { types } from "../../../values/type.js";
import { boolValue, dynamicNull, numberValue, stringValue, type Value } from "../../../values/value.js";
import { convertArgument } from "../../parameter.js";
import { decodeBase64 } from "../base64.js";
import { formatTimestamp, timestampOf } from "../timestamp.js";
import type { ScalarStyle } from "./scanner.js";

export const STANDARD_TAG = "tag:yaml.org,2002:";

function spelled(words: string, value: Value | undefined): [string, Value | undefined][] {
  return words.split(" ").map((word) => [word, value]);
}

/** The booleans are those of YAML 1.1. The language has no NaN. */
const WORDS: ReadonlyMap<string, Value | undefined> = new Map([
  ...spelled("y Y yes Yes YES on On ON true True TRUE", boolValue(true)),
  ...spelled("n N no No NO off Off OFF false False FALSE", boolValue(false)),
  ...spelled(" ~ null Null NULL", dynamicNull),
  ...spelled(".inf .Inf .INF +.inf +.Inf +.INF", numberValue(Number.POSITIVE_INFINITY, 53)),
  ...spelled("-.inf -.Inf -.INF", numberValue(Number.NEGATIVE_INFINITY, 53)),
  ...spelled(".nan .NaN .NAN", undefined),
]);

const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;
const OCTAL_OR_HEX = /^0(?:o[0-7]+|x[0-9a-fA-F]+)$/;
const DATE = String.raw`(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?)(?:[.,]\d+)?`;
const ZONE = String.raw`(?:Z|(?<sign>[+-])(?<zoneHour>\d\d):(?<zoneMinute>\d\d))`;
const TIMESTAMPS = [new RegExp(`^${DATE}[Tt]${CLOCK}${ZONE}$`), new RegExp(`^${DATE}(?: +${CLOCK})?$`)];

function readTimestamp(text: string): Value | undefined {
  const fields = TIMESTAMPS.map((form) => form.exec(text)?.groups).find((groups) => groups !== undefined);
  const timestamp = fields && timestampOf(fields);
  return timestamp && stringValue(formatTimestamp(timestamp));
}

function readNumber(text: string): Value | undefined {
  if (OCTAL_OR_HEX.test(text) || /^0b[01]+$/.test(text)) {
    const integer = BigInt(text);
    return integer >> 64n === 0n ? numberValue(fromBigInt(integer, 64), 64) : undefined;
  }
  const number = DECIMAL.test(text) ? parseNumber(text) : undefined;
  return number === undefined ? undefined : numberValue(number);
}

function readUntagged(text: string): Value | undefined {
  if (WORDS.has(text)) return WORDS.get(text);
  if (DECIMAL.test(text) || OCTAL_OR_HEX.test(text)) return readNumber(text);
  return (/^\d{4}-/.test(text) ? readTimestamp(text) : undefined) ?? stringValue(text);
}

/** The references read a block such as `|- yes` as they would the bare word, and then turn that into a string. */
function readUntaggedBlock(text: string): Value | undefined {
  const value = readUntagged(text);
  return value && convertArgument(value, types.string, 0);
}

/** What a scalar stands for; undefined if it does not fit its tag, or the tag is not supported. */
export function resolveScalar(text: string, style: ScalarStyle, tag: string | undefined): Value | undefined {
  if (tag === undefined) return { plain: readUntagged, block: readUntaggedBlock, quoted: stringValue }[style](text);
  const name = tag.startsWith(STANDARD_TAG) ? tag.slice(STANDARD_TAG.length) : "";
  if (name === "binary") return decodeBase64(text) && stringValue(text);
  if (!["str", "bool", "int", "float", "null", "timestamp"].includes(name)) return undefined;
  if (name === "str" || style === "quoted") return stringValue(text);
  if (WORDS.has(text)) return WORDS.get(text);
  const number = readNumber(text.replaceAll("_", ""));
  if (number !== undefined || name === "null") return number ?? dynamicNull;
  return name === "timestamp" ? readTimestamp(text) : undefined;
}

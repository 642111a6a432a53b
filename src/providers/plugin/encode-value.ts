import { stringifyJson } from "../../language/values/json.js";
import { typeToJson } from "../../language/values/json-value.js";
import {
  formatNumber,
  isExactDouble,
  isInteger,
  type Numeric,
  toBigInt,
  toDouble,
} from "../../language/values/number.js";
import { safeKnownPrefix } from "../../language/values/refinements.js";
import { type Type, types } from "../../language/values/type.js";
import type { Bound, Refinements, Value } from "../../language/values/value.js";
import { innerType } from "../../language/values/walk.js";
import { MsgpackWriter } from "./msgpack.js";

export const REFINED_UNKNOWN = 12;
export const REFINEMENT = { isNull: 1, prefix: 2, lower: 3, upper: 4, minLength: 5, maxLength: 6 } as const;

// Providers refuse refinements of more than 1 KiB. Saying less about an unknown value is always safe.
const LARGEST_REFINEMENTS = 1024;
const LONGEST_PREFIX = 255;
const PLAIN_UNKNOWN = Buffer.of(0);

const encodings = new WeakMap<Value, { readonly type: Type; readonly bytes: Buffer }>();

/** The MessagePack form of a value that conforms to the type. Remembered, since one value goes into several calls. */
export function encodeValue(value: Value, type: Type): Buffer {
  const known = encodings.get(value);
  if (known?.type === type) return known.bytes;
  const writer = new MsgpackWriter();
  writeValue(writer, value, type);
  const bytes = writer.finish();
  encodings.set(value, { type, bytes });
  return bytes;
}

function writeValue(writer: MsgpackWriter, value: Value, wanted: Type): void {
  let type = wanted;
  if (type.kind === "dynamic" && value.type.kind !== "dynamic") {
    type = value.type;
    writer.arrayHeader(2);
    writer.binary(Buffer.from(stringifyJson(typeToJson(type))));
  }
  switch (value.kind) {
    case "null":
      writer.nil();
      return;
    case "unknown":
      writeUnknown(writer, value.refinements);
      return;
    case "string":
      writer.string(value.value);
      return;
    case "number":
      writeNumber(writer, value.value);
      return;
    case "bool":
      writer.bool(value.value);
      return;
    case "list":
    case "set":
    case "tuple":
      writer.arrayHeader(value.elements.length);
      for (const [index, element] of value.elements.entries())
        writeValue(writer, element, innerType(type, index) ?? types.dynamic);
      return;
    case "map":
    case "object":
      writer.mapHeader(value.entries.size);
      for (const [key, element] of value.entries) {
        writer.string(key);
        writeValue(writer, element, innerType(type, key) ?? types.dynamic);
      }
      return;
  }
}

function writeNumber(writer: MsgpackWriter, number: Numeric): void {
  if (typeof number === "number") {
    if (Number.isFinite(number)) writer.integer(number);
    else writer.float(number);
  } else if (isInteger(number)) {
    const integer = toBigInt(number);
    if (BigInt.asIntN(64, integer) === integer) writer.integer(integer);
    else writer.string(formatNumber(number));
  } else if (isExactDouble(number)) {
    writer.float(toDouble(number));
  } else {
    writer.string(formatNumber(number));
  }
}

function writeUnknown(writer: MsgpackWriter, refinements: Refinements): void {
  const { notNull, prefix, lower, upper, minLength, maxLength } = refinements;
  const content = new MsgpackWriter();
  const writeBound = ({ value, inclusive }: Bound): void => {
    content.arrayHeader(2);
    writeNumber(content, value);
    content.bool(inclusive);
  };
  const entries: (readonly [key: number, write: () => void])[] = [];
  if (notNull) entries.push([REFINEMENT.isNull, () => content.bool(false)]);
  if (prefix !== "") entries.push([REFINEMENT.prefix, () => content.string(shorten(prefix))]);
  if (lower !== undefined) entries.push([REFINEMENT.lower, () => writeBound(lower)]);
  if (upper !== undefined) entries.push([REFINEMENT.upper, () => writeBound(upper)]);
  if (minLength > 0) entries.push([REFINEMENT.minLength, () => content.integer(minLength)]);
  if (Number.isSafeInteger(maxLength)) entries.push([REFINEMENT.maxLength, () => content.integer(maxLength)]);
  content.mapHeader(entries.length);
  for (const [key, write] of entries) {
    content.integer(key);
    write();
  }
  const bytes = content.finish();
  if (entries.length === 0 || bytes.length > LARGEST_REFINEMENTS) writer.extension(0, PLAIN_UNKNOWN);
  else writer.extension(REFINED_UNKNOWN, bytes);
}

function shorten(prefix: string): string {
  return prefix.length > LONGEST_PREFIX ? safeKnownPrefix(prefix.slice(0, LONGEST_PREFIX)) : prefix;
}

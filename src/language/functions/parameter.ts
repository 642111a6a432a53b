import { convert } from "../values/convert.js";
import { isInteger, toBigInt } from "../values/number.js";
import { formatPath } from "../values/path.js";
import { friendlyTypeName, type Type, types } from "../values/type.js";
import { isSequence, type NumberValue, type SequenceValue, type Value } from "../values/value.js";
import { badArgument, FunctionError } from "./function-error.js";

/** What reaches a function's body only if the parameter asks for it. */
export interface Accepts {
  /** Otherwise a null is an error. */
  readonly allowNull?: boolean;
  /** Otherwise the result is unknown. A known value with unknown parts always gets through. */
  readonly allowUnknown?: boolean;
  /** A null or unknown of no type. Otherwise not even the result's type is known. */
  readonly allowUntyped?: boolean;
  /** Otherwise the marks at every depth move to the result. */
  readonly allowMarks?: boolean;
  /** For the few functions whose result the references mark only once all their arguments are known. */
  readonly marksWaitUntilKnown?: boolean;
}

export interface Param<T> extends Accepts {
  readonly type: Type;
  /** Turns the converted argument into what the body works with. */
  readonly read: (value: Value, position: number) => T;
}

export const everything: Accepts = { allowNull: true, allowUnknown: true, allowUntyped: true, allowMarks: true };

export function convertArgument(value: Value, type: Type, position: number): Value {
  const result = convert(value, type);
  if (result.ok) return result.value;
  const { path, reason } = result.error;
  // The path holds map keys, which are part of the value.
  const particulars = path.length === 0 ? undefined : `The part at fault is ${formatPath(path)}.`;
  throw new FunctionError(reason, { argument: position, particulars });
}

export function wrongType(position: number, wanted: string, given: Value): FunctionError {
  return badArgument(position, `${wanted} is required, not ${friendlyTypeName(given.type)}`);
}

export function readString(value: Value, position: number): string {
  if (value.kind === "string") return value.value;
  throw value.kind === "null"
    ? badArgument(position, "it must not hold a null")
    : wrongType(position, "a string", value);
}

export function readNumber(value: Value, position: number): NumberValue {
  if (value.kind === "number") return value;
  throw value.kind === "null"
    ? badArgument(position, "it must not hold a null")
    : wrongType(position, "a number", value);
}

export function readSequence(value: Value, position: number): SequenceValue {
  if (isSequence(value)) return value;
  if (value.kind === "null") throw badArgument(position, "it must not hold a null");
  throw wrongType(position, "a list, set or tuple", value);
}

function readBigInt(value: Value, position: number): bigint {
  const number = readNumber(value, position).value;
  if (!isInteger(number)) throw badArgument(position, "a whole number is required");
  return toBigInt(number);
}

export function readInt64(value: Value, position: number): bigint {
  const integer = readBigInt(value, position);
  if (BigInt.asIntN(64, integer) !== integer) throw badArgument(position, "it must fit in 64 bits");
  return integer;
}

/** Rounded beyond 2^53, where no count or position is meaningful. */
export function readInteger(value: Value, position: number): number {
  return Number(readInt64(value, position));
}

function asValue(value: Value): Value {
  return value;
}

export const param = {
  string: { type: types.string, read: readString } satisfies Param<string>,
  lateMarkedString: { type: types.string, read: readString, marksWaitUntilKnown: true } satisfies Param<string>,
  number: { type: types.number, read: readNumber } satisfies Param<NumberValue>,
  integer: { type: types.number, read: readInteger } satisfies Param<number>,
  bigInteger: { type: types.number, read: readBigInt } satisfies Param<bigint>,
  list: (element: Type, accepts?: Accepts): Param<SequenceValue> => ({
    ...accepts,
    type: types.list(element),
    read: readSequence,
  }),
  value: (type: Type, accepts?: Accepts): Param<Value> => ({ ...accepts, type, read: asValue }),
  any: (accepts?: Accepts): Param<Value> => param.value(types.dynamic, accepts),
};

import {
  absolute,
  add,
  ceil,
  compareNumbers,
  floor,
  fromBigInt,
  isInfinite,
  type Numeric,
  numbersEqual,
  toDouble,
} from "../values/number.js";
import { types } from "../values/type.js";
import {
  integerValue,
  isWhollyKnown,
  listValue,
  type NumberValue,
  numberValue,
  unknownValue,
} from "../values/value.js";
import { logarithm, power } from "./formats/float-math.js";
import { type Call, defineFunction, type FunctionDefinition, type FunctionTable } from "./function.js";
import { badArgument, FunctionError } from "./function-error.js";
import {
  type Accepts,
  convertArgument,
  type Param,
  param,
  readNumber,
  readSequence,
  readString,
  wrongType,
} from "./parameter.js";

const DOUBLE_PRECISION = 53;
const LONGEST_RANGE = 1024;
const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

const double: Param<number> = {
  type: types.number,
  read(value, position) {
    const number = readNumber(value, position).value;
    const nearest = toDouble(number);
    if (!Number.isFinite(nearest) && !isInfinite(number)) throw badArgument(position, "it must fit in a 64-bit float");
    return nearest;
  },
};

function doubleValue(number: number): NumberValue {
  if (Number.isNaN(number)) throw new FunctionError("the result is not a real number");
  return numberValue(number, DOUBLE_PRECISION);
}

function realResult(number: number, { context }: Call): NumberValue {
  if (context.refusesInfiniteResults && Math.abs(number) === Number.POSITIVE_INFINITY) {
    throw new FunctionError("the result is infinite");
  }
  return doubleValue(number);
}

function plus(a: NumberValue, b: NumberValue): NumberValue {
  const precision = Math.max(a.precision, b.precision);
  return numberValue(add(a.value, b.value, precision), precision);
}

function unary(change: (number: Numeric) => Numeric, accepts?: Accepts): FunctionDefinition {
  return defineFunction({
    params: { num: { ...param.number, ...accepts } },
    returns: types.number,
    run: ({ num }) => numberValue(num.value === 0 ? 0 : change(num.value), num.precision),
  });
}

function extreme(direction: 1 | -1): FunctionDefinition {
  return defineFunction({
    rest: { numbers: param.number },
    returns: types.number,
    run({ numbers }) {
      if (numbers.length === 0) throw new FunctionError("at least one number is required");
      return numbers.reduce((best, next) => (compareNumbers(next.value, best.value) * direction > 0 ? next : best));
    },
  });
}

function parseInteger(text: string, base: number): NumberValue {
  if (base < 2 || base > DIGITS.length) throw badArgument(1, `it must be between 2 and ${DIGITS.length}`);
  const digits = Array.from(text.replace(/^[+-]/, ""), (character) => {
    const digit = DIGITS.indexOf(character);
    return base <= 36 && digit >= 36 ? digit - 26 : digit;
  });
  if (digits.length === 0 || digits.some((digit) => digit < 0 || digit >= base)) {
    throw badArgument(0, "it is not a whole number in that base", text);
  }
  const magnitude = digits.reduce((sum, digit) => sum * BigInt(base) + BigInt(digit), 0n);
  return numberValue(fromBigInt(text.startsWith("-") ? -magnitude : magnitude, 64), 64);
}

function range(params: readonly NumberValue[]): NumberValue[] {
  const [start, end, given, surplus] = params.length === 1 ? [doubleValue(0), ...params] : params;
  if (start === undefined || end === undefined || surplus !== undefined) {
    throw new FunctionError("the function takes one, two or three arguments");
  }
  const step = given ?? integerValue(compareNumbers(end.value, start.value) < 0 ? -1 : 1);
  const direction = compareNumbers(step.value, 0) < 0 ? -1 : 1;
  const remaining = ({ value }: NumberValue): number =>
    numbersEqual(end.value, value) ? 0 : compareNumbers(end.value, value) * direction;
  if (compareNumbers(end.value, start.value) * direction < 0) throw badArgument(2, "the step leads away from the end");
  const numbers: NumberValue[] = [];
  for (let next = start; remaining(next) > 0; next = plus(next, step)) {
    if (numbers.length === LONGEST_RANGE) throw new FunctionError(`a range has at most ${LONGEST_RANGE} elements`);
    numbers.push(next);
  }
  return numbers;
}

export const numberFunctions = {
  abs: unary(absolute, { marksWaitUntilKnown: true }),
  ceil: unary(ceil),
  floor: unary(floor),
  max: extreme(1),
  min: extreme(-1),

  signum: defineFunction({
    params: { num: param.integer },
    returns: types.number,
    run: ({ num }) => integerValue(Math.sign(num)),
  }),

  log: defineFunction({
    params: { num: double, base: double },
    returns: types.number,
    run: ({ num, base }, call) => realResult(logarithm(num) / logarithm(base), call),
  }),

  pow: defineFunction({
    params: { num: double, power: double },
    returns: types.number,
    run: ({ num, power: exponent }, call) => realResult(power(num, exponent), call),
  }),

  parseint: defineFunction({
    params: { number: param.any(), base: param.integer },
    returns({ number }) {
      if (number.type.kind !== "string") throw wrongType(0, "a string", number);
      return types.number;
    },
    run: ({ number, base }) => parseInteger(readString(number, 0), base),
  }),

  range: defineFunction({
    rest: { params: param.number },
    returns: types.list(types.number),
    run: ({ params }) => listValue(types.number, range(params)),
  }),

  sum: defineFunction({
    params: { list: param.any() },
    returns: types.number,
    run({ list }) {
      const { elements } = readSequence(list, 0);
      if (elements.length === 0) throw badArgument(0, "it must not be empty");
      if (!isWhollyKnown(list)) return unknownValue(types.number);
      return elements.map((element) => readNumber(convertArgument(element, types.number, 0), 0)).reduce(plus);
    },
  }),
} satisfies FunctionTable;

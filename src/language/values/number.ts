import {
  ArithmeticError,
  bitLength,
  exactParts,
  exactProduct,
  exactSum,
  fromExact,
  fullPrecision,
  type Numeric,
  quotientForRounding,
  roundToBits,
} from "./big-float.js";
import { formatNumber, isNegative } from "./number-text.js";

export { ArithmeticError, type BigFloat, exactParts, fullPrecision, type Numeric } from "./big-float.js";
export * from "./number-text.js";

const doublePrecision = 53;

export function isInfinite(number: Numeric): boolean {
  return number === Number.POSITIVE_INFINITY || number === Number.NEGATIVE_INFINITY;
}

export function isInteger(number: Numeric): boolean {
  return typeof number === "number" ? Number.isFinite(number) : number.exponent >= 0;
}

/** The number as a JavaScript safe integer, if it is one. */
export function toSafeInteger(number: Numeric): number | undefined {
  return typeof number === "number" && Number.isFinite(number) ? number + 0 : undefined;
}

/** Exact, however many bits it takes. */
export function fromBigInt(integer: bigint, precision: number = fullPrecision): Numeric {
  return fromExact({ mantissa: integer, exponent: 0 }, Math.max(precision, bitLength(integer)));
}

/** The whole part of a finite number. */
export function toBigInt(number: Numeric): bigint {
  const { mantissa, exponent } = exactParts(number);
  return exponent >= 0 ? mantissa << BigInt(exponent) : mantissa / (1n << BigInt(-exponent));
}

const doubleBits = new DataView(new ArrayBuffer(8));

/** Keeps the float's 53 bits of precision, so that 0.1 is still written "0.1". */
export function fromDouble(double: number): Numeric {
  if (Number.isSafeInteger(double) || isInfinite(double)) return double;
  if (Number.isNaN(double)) throw new ArithmeticError("the result is not a number");
  doubleBits.setFloat64(0, Math.abs(double));
  const bits = doubleBits.getBigUint64(0);
  const biased = Number(bits >> 52n);
  const magnitude = BigInt.asUintN(52, bits) | (biased === 0 ? 0n : 1n << 52n);
  const exponent = Math.max(biased, 1) - 1075;
  return fromExact({ mantissa: double < 0 ? -magnitude : magnitude, exponent }, doublePrecision);
}

/** The nearest 64-bit float. */
export function toDouble(number: Numeric): number {
  if (typeof number === "number") return number;
  const bitsAboveSmallest = bitLength(number.mantissa) + number.exponent + 1074;
  if (bitsAboveSmallest < 0) return isNegative(number) ? -0 : 0;
  const { mantissa, exponent } = roundToBits(number, Math.min(doublePrecision, bitsAboveSmallest));
  return Number(mantissa) * 2 ** exponent;
}

/** Whether `toDouble` loses nothing. */
export function isExactDouble(number: Numeric): boolean {
  return compareNumbers(fromDouble(toDouble(number)), number) === 0;
}

/** Stands in for a number where only its sign matters: beside a zero or an infinity. */
function signOrSelf(number: Numeric): number {
  if (typeof number === "number") return number;
  return number.mantissa < 0n ? -1 : 1;
}

/** Negative, zero or positive, by exact value. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  if ((typeof a === "number" && typeof b === "number") || isInfinite(a) || isInfinite(b)) {
    return a === b ? 0 : Math.sign(signOrSelf(a) - signOrSelf(b));
  }
  const { mantissa } = exactSum(exactParts(a), exactParts(negate(b)));
  return Number(mantissa > 0n) - Number(mantissa < 0n);
}

/** The language's `==`. Fractions are equal if they are written alike, so a provider's 0.1 equals a literal 0.1. */
export function numbersEqual(a: Numeric, b: Numeric): boolean {
  if (typeof a === "number" || typeof b === "number") return a === b;
  if (isInteger(a) || isInteger(b)) return a.mantissa === b.mantissa && a.exponent === b.exponent;
  return formatNumber(a) === formatNumber(b);
}

function precisionOf(number: Numeric): number {
  return typeof number === "number" ? fullPrecision : number.precision;
}

function widerPrecision(a: Numeric, b: Numeric): number {
  return Math.max(precisionOf(a), precisionOf(b));
}

function definedOr(result: number, problem: string): number {
  if (Number.isNaN(result)) throw new ArithmeticError(problem);
  return result;
}

export function negate(number: Numeric): Numeric {
  return typeof number === "number" ? -number : { ...number, mantissa: -number.mantissa };
}

export function absolute(number: Numeric): Numeric {
  return isNegative(number) ? negate(number) : number;
}

/** Like the other operations, throws `ArithmeticError` if there is no result. */
export function add(a: Numeric, b: Numeric, precision: number = widerPrecision(a, b)): Numeric {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  if (isInfinite(a) || isInfinite(b)) {
    return definedOr(signOrSelf(a) + signOrSelf(b), "opposite infinities have no sum");
  }
  return fromExact(exactSum(exactParts(a), exactParts(b)), precision);
}

export function subtract(a: Numeric, b: Numeric, precision: number = widerPrecision(a, b)): Numeric {
  return add(a, negate(b), precision);
}

/** A product keeps up to the full precision if it needs it, however little its factors have. */
export function multiply(a: Numeric, b: Numeric, precision: number = widerPrecision(a, b)): Numeric {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a * b)) return a * b;
  if (isInfinite(a) || isInfinite(b) || a === 0 || b === 0) {
    return definedOr(signOrSelf(a) * signOrSelf(b), "zero cannot be multiplied by infinity");
  }
  const product = fromExact(exactProduct(exactParts(a), exactParts(b)), fullPrecision);
  if (typeof product === "number") return product;
  return { ...product, precision: Math.max(precision, bitLength(product.mantissa)) };
}

/** Dividing by zero gives an infinity. */
export function divide(a: Numeric, b: Numeric, precision: number = widerPrecision(a, b)): Numeric {
  if (isInfinite(a) || isInfinite(b) || a === 0 || b === 0) {
    return definedOr(signOrSelf(a) / signOrSelf(b), "zero cannot be divided by zero, nor infinity by infinity");
  }
  if (typeof a === "number" && typeof b === "number" && a % b === 0) return a / b;
  return fromExact(quotientForRounding(exactParts(a), exactParts(b), precision), precision);
}

/** The remainder has the sign of `a` and its `own` precision, and is `a` itself when `b` is zero. */
export function modulo(
  a: Numeric,
  b: Numeric,
  precision: number = widerPrecision(a, b),
  own: number = precisionOf(a),
): Numeric {
  if (isInfinite(a) || isInfinite(b)) throw new ArithmeticError("a remainder needs finite numbers");
  if (b === 0) return a;
  if (typeof a === "number" && typeof b === "number") return a === 0 ? a : (a % b) + 0;
  const times = roundToBits({ mantissa: toBigInt(divide(a, b, precision)), exponent: 0 }, own);
  return subtract(a, fromExact(exactProduct(exactParts(b), times), own), own);
}

export function floor(number: Numeric): Numeric {
  if (typeof number === "number" || isInteger(number)) return number;
  return fromBigInt(number.mantissa >> BigInt(-number.exponent), number.precision);
}

export function ceil(number: Numeric): Numeric {
  if (typeof number === "number" || isInteger(number)) return number;
  return fromBigInt((number.mantissa >> BigInt(-number.exponent)) + 1n, number.precision);
}

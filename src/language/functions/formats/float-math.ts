import { exactParts, exactProduct, exactSum, fromExact } from "../../values/big-float.js";
import { fromDouble, toDouble } from "../../values/number.js";

// `Math.pow` and `Math.log` differ from the references in the last digit, which would show as a change in a plan.
// These round in the same places as the references do on x86-64.

function scale(fraction: number, exponent: number): number {
  const half = Math.trunc(Math.max(-2100, Math.min(2040, exponent)) / 2);
  return fraction * 2 ** half * 2 ** (exponent - half);
}

/** A positive, finite number as a fraction from 0.5 up to 1, and a power of two. */
function decompose(x: number): [fraction: number, exponent: number] {
  let exponent = Math.floor(Math.log2(x));
  while (scale(x, -exponent) >= 1) exponent++;
  return [scale(x, -exponent), exponent];
}

/** `a × b + c`, rounded once. */
function fused(a: number, b: number, c: number): number {
  const product = exactProduct(exactParts(fromDouble(a)), exactParts(fromDouble(b)));
  return toDouble(fromExact(exactSum(product, exactParts(fromDouble(c))), 53));
}

// The minimax polynomial of fdlibm, split by parity, highest power first.
const LOG_ODD = [0.14798198605116586, 0.1818357216161805, 0.2857142874366239, 0.6666666666666735];
const LOG_EVEN = [0.15313837699209373, 0.22222198432149784, 0.3999999999940942];

export function logarithm(x: number): number {
  if (!(x > 0 && Number.isFinite(x))) return Math.log(x);
  const [fraction, exponent] = decompose(x);
  const [f, k] = fraction < Math.SQRT1_2 ? [2 * fraction - 1, exponent - 1] : [fraction - 1, exponent];
  const s = f / (2 + f);
  const square = s * s;
  const horner = (terms: readonly number[]): number => terms.reduce((sum, term) => term + square * square * sum);
  const remainder = square * horner(LOG_ODD) + square * square * horner(LOG_EVEN);
  const half = 0.5 * f * f;
  return k * 0.6931471803691238 - (half - (s * (half + remainder) + k * 1.9082149292705877e-10) - f);
}

/** Ties go to the even one. */
function nearestInteger(x: number): number {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

const FACTORIALS = [40320, 5040, 720, 120, 24, 6, 2, 1];

/** A Taylor series for a sixteenth of the reduced argument, then four doublings. */
function exponential(x: number): number {
  const k = nearestInteger(x * Math.LOG2E);
  const r = fused(-k, 2.8235290563031577e-13, fused(-k, 0.693147180559663, x)) / 16;
  let lessOne = r * FACTORIALS.map((factorial) => 1 / factorial).reduce((sum, term) => fused(sum, r, term));
  for (let doubling = 0; doubling < 3; doubling++) lessOne *= lessOne + 2;
  return scale(fused(lessOne, lessOne + 2, 1), k);
}

export function power(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) >= 2 ** 63)) return 1;
  const isOrdinary = base !== 0 && Number.isFinite(base) && Math.abs(exponent) < 2 ** 63;
  if (!isOrdinary || (base < 0 && !Number.isInteger(exponent))) return base ** exponent;
  if (Math.abs(exponent) === 0.5) return exponent > 0 ? Math.sqrt(base) : 1 / Math.sqrt(base);

  const size = Math.abs(exponent);
  const whole = Math.trunc(size) + (size % 1 > 0.5 ? 1 : 0);
  let result = size === whole ? 1 : exponential((size - whole) * logarithm(base));
  let resultExponent = 0;
  let [square, squareExponent] = decompose(Math.abs(base));
  for (let bits = whole; bits > 0; bits = Math.floor(bits / 2)) {
    if (bits % 2 === 1) [result, resultExponent] = [result * square, resultExponent + squareExponent];
    const [fraction, shift] = decompose(square * square);
    [square, squareExponent] = [fraction, 2 * squareExponent + shift];
  }
  const magnitude = exponent < 0 ? scale(1 / result, -resultExponent) : scale(result, resultExponent);
  return base < 0 && whole % 2 === 1 ? -magnitude : magnitude;
}

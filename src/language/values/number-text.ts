import {
  ArithmeticError,
  type BigFloat,
  bitLength,
  type Exact,
  exactParts,
  exactProduct,
  fromExact,
  fullPrecision,
  magnitudeOf,
  type Numeric,
  quotientForRounding,
} from "./big-float.js";

const smallInteger = /^-?\d{1,15}$/;
const infinity = /^[+-]?[Ii]nf$/;
const decimal = /^([+-]?)(\d*)(?:\.(\d*))?(?:([eEpP])([+-]?\d+))?$/;
const maxDecimalExponent = 100_000;

/** Reads decimal text, with an optional sign and exponent. Undefined if it is no number, or is out of range. */
export function parseNumber(text: string): Numeric | undefined {
  if (smallInteger.test(text)) return Number(text);
  if (infinity.test(text)) return text.startsWith("-") ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  const [, sign, whole = "", fraction = "", marker = "e", power = "0"] = decimal.exec(text) ?? [];
  const digits = whole + fraction;
  if (digits === "" || digits.length > maxDecimalExponent) return undefined;
  const magnitude = BigInt(digits);
  if (magnitude === 0n) return sign === "-" ? -0 : 0;

  // 10^n is 2^n × 5^n; an exponent after "p" is a power of two only.
  const twos = Number(power) - fraction.length;
  const fives = marker.toLowerCase() === "p" ? -fraction.length : twos;
  if (Math.abs(fives) > maxDecimalExponent) return undefined;
  const scaled = { mantissa: sign === "-" ? -magnitude : magnitude, exponent: twos };
  const factor = { mantissa: 5n ** BigInt(Math.abs(fives)), exponent: 0 };
  try {
    const exact = fives < 0 ? quotientForRounding(scaled, factor, fullPrecision) : exactProduct(scaled, factor);
    return fromExact(exact, fullPrecision);
  } catch (error) {
    if (error instanceof ArithmeticError) return undefined;
    throw error;
  }
}

/** The magnitude `0.digits × 10^point`. The digits have no zero at either end, so zero has none. */
export interface Decimal {
  readonly digits: string;
  readonly point: number;
}

function trimmed(digits: string, point: number): Decimal {
  let end = digits.length;
  while (end > 0 && digits[end - 1] === "0") end--;
  return { digits: digits.slice(0, end), point: end === 0 ? 0 : point };
}

function expand({ mantissa, exponent }: Exact): Decimal {
  const magnitude = magnitudeOf(mantissa);
  const digits = String(exponent >= 0 ? magnitude << BigInt(exponent) : magnitude * 5n ** BigInt(-exponent));
  return trimmed(digits, digits.length + Math.min(exponent, 0));
}

/** Every digit of a finite number's magnitude. */
export function exactDecimal(number: Numeric): Decimal {
  return expand(exactParts(number));
}

/** Keeps so many leading digits, rounding to nearest with ties to even. */
export function roundDecimal(number: Decimal, count: number): Decimal {
  const { digits, point } = number;
  if (count >= digits.length) return number;
  if (count < 0) return { digits: "", point: 0 };
  const rest = digits.slice(count);
  const up = rest === "5" ? Number(digits.charAt(count - 1)) % 2 === 1 : rest > "5";
  return up ? roundUp(number, count) : trimmed(digits.slice(0, count), point);
}

function roundUp({ digits, point }: Decimal, count: number): Decimal {
  const next = String(BigInt(digits.slice(0, count)) + 1n);
  return trimmed(next, point + next.length - count);
}

/** The fewest digits of a finite number's magnitude that tell it from its neighbours at its precision. */
export function shortestDecimal(number: Numeric): Decimal {
  const exact = exactDecimal(number);
  if (typeof number === "number") return exact;
  const shift = number.precision + 1 - bitLength(number.mantissa);
  const halfSteps = magnitudeOf(number.mantissa) << BigInt(shift);
  const below = expand({ mantissa: halfSteps - 1n, exponent: number.exponent - shift }).digits;
  const above = expand({ mantissa: halfSteps + 1n, exponent: number.exponent - shift }).digits;
  // A midpoint reads back as this number only if ties round towards it.
  const midpointsCount = (halfSteps & 2n) === 0n;
  for (let count = 1; count <= exact.digits.length; count++) {
    const own = Number(exact.digits.charAt(count - 1));
    const low = Number(below.charAt(count - 1));
    const high = Number(above.charAt(count - 1));
    const mayCut = low !== own || (midpointsCount && count === below.length);
    const mayRaise = high !== own && (midpointsCount || own + 1 < high || count < above.length);
    if (mayCut && mayRaise) return roundDecimal(exact, count);
    if (mayCut) return trimmed(exact.digits.slice(0, count), exact.point);
    if (mayRaise) return count < exact.digits.length ? roundUp(exact, count) : exact;
  }
  return exact;
}

function positional({ digits, point }: Decimal): string {
  if (point >= digits.length) return digits.padEnd(Math.max(point, 1), "0");
  return point > 0 ? `${digits.slice(0, point)}.${digits.slice(point)}` : `0.${"0".repeat(-point)}${digits}`;
}

/** True of -0 too. */
export function isNegative(number: Numeric): boolean {
  return typeof number === "number" ? number < 0 || Object.is(number, -0) : number.mantissa < 0n;
}

const formatted = new WeakMap<BigFloat, string>();

/** The number as the language converts it to a string: the shortest exact form, never with an exponent. */
export function formatNumber(number: Numeric): string {
  if (typeof number === "number") {
    if (Number.isFinite(number)) return Object.is(number, -0) ? "-0" : String(number);
    return number > 0 ? "+Inf" : "-Inf";
  }
  let text = formatted.get(number);
  if (text === undefined) {
    text = (isNegative(number) ? "-" : "") + positional(shortestDecimal(number));
    formatted.set(number, text);
  }
  return text;
}

/** As C's `%.Ng`: rounded to so many digits, with an exponent if the number is very small or needs more. */
export function formatSignificant(number: Numeric, count: number): string {
  if (typeof number === "number" && (Math.abs(number) < 10 ** count || !Number.isFinite(number))) {
    return formatNumber(number);
  }
  const sign = isNegative(number) ? "-" : "";
  const rounded = roundDecimal(exactDecimal(number), count);
  const power = rounded.point - 1;
  if (power >= -4 && power < count) return sign + positional(rounded);
  const suffix = `e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
  return sign + positional({ digits: rounded.digits, point: 1 }) + suffix;
}

/** The number `mantissa × 2^exponent`. The mantissa is odd and has at most `precision` bits. */
export interface BigFloat {
  readonly mantissa: bigint;
  readonly exponent: number;
  readonly precision: number;
}

/** A JavaScript number is always a safe integer (or -0) or an infinity; a `BigFloat` is never one of those. */
export type Numeric = number | BigFloat;

/** A finite number, not yet rounded or reduced. */
export interface Exact {
  readonly mantissa: bigint;
  readonly exponent: number;
}

export const fullPrecision = 512;

/** About 10^±39456. Beyond it, merely writing a number down would take unreasonable time and memory. */
const maxMagnitude = 1 << 17;

/** An operation whose result is not a number, or is out of range. The message quotes no operand. */
export class ArithmeticError extends Error {
  override readonly name = "ArithmeticError";
}

export function magnitudeOf(integer: bigint): bigint {
  return integer < 0n ? -integer : integer;
}

export function bitLength(integer: bigint): number {
  const hex = magnitudeOf(integer).toString(16);
  return hex.length * 4 + 28 - Math.clz32(Number.parseInt(hex.charAt(0), 16));
}

/** The exact mantissa and binary exponent of a finite number. */
export function exactParts(number: Numeric): Exact {
  return typeof number === "number" ? { mantissa: BigInt(number), exponent: 0 } : number;
}

/** Rounds to so many bits, to nearest with ties to even. */
export function roundToBits({ mantissa, exponent }: Exact, bits: number): Exact {
  const excess = bitLength(mantissa) - bits;
  if (excess <= 0) return { mantissa, exponent };
  const shift = BigInt(excess);
  const magnitude = magnitudeOf(mantissa);
  let kept = magnitude >> shift;
  const rest = magnitude - (kept << shift);
  const half = 1n << (shift - 1n);
  if (rest > half || (rest === half && (kept & 1n) === 1n)) kept += 1n;
  return { mantissa: mantissa < 0n ? -kept : kept, exponent: exponent + excess };
}

/** Rounds to the precision, and picks the representation. */
export function fromExact(exact: Exact, precision: number): Numeric {
  if (exact.mantissa === 0n) return 0;
  const rounded = roundToBits(exact, precision);
  const zeros = bitLength(rounded.mantissa & -rounded.mantissa) - 1;
  const mantissa = rounded.mantissa >> BigInt(zeros);
  const exponent = rounded.exponent + zeros;
  const magnitude = bitLength(mantissa) + exponent;
  if (exponent >= 0 && magnitude <= 53) return Number(mantissa << BigInt(exponent));
  if (!(Math.abs(magnitude) <= maxMagnitude)) throw new ArithmeticError("the number is too large or too small");
  return { mantissa, exponent, precision };
}

export function exactSum(a: Exact, b: Exact): Exact {
  const exponent = Math.min(a.exponent, b.exponent);
  return {
    mantissa: (a.mantissa << BigInt(a.exponent - exponent)) + (b.mantissa << BigInt(b.exponent - exponent)),
    exponent,
  };
}

export function exactProduct(a: Exact, b: Exact): Exact {
  return { mantissa: a.mantissa * b.mantissa, exponent: a.exponent + b.exponent };
}

/** A quotient that rounds to `precision` bits as the true one does: its last bit stands for any remainder. */
export function quotientForRounding(a: Exact, b: Exact, precision: number): Exact {
  const shift = Math.max(0, precision + 2 + bitLength(b.mantissa) - bitLength(a.mantissa));
  const dividend = magnitudeOf(a.mantissa) << BigInt(shift);
  const divisor = magnitudeOf(b.mantissa);
  const quotient = ((dividend / divisor) << 1n) | (dividend % divisor === 0n ? 0n : 1n);
  const negative = a.mantissa < 0n !== b.mantissa < 0n;
  return { mantissa: negative ? -quotient : quotient, exponent: a.exponent - b.exponent - shift - 1 };
}

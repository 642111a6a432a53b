import fc from "fast-check";
import { expect, test } from "vitest";
import {
  ArithmeticError,
  add,
  ceil,
  compareNumbers,
  divide,
  floor,
  formatNumber,
  formatSignificant,
  fromBigInt,
  fromDouble,
  isExactDouble,
  modulo,
  multiply,
  numbersEqual,
  parseNumber,
  subtract,
  toBigInt,
  toDouble,
} from "../../../src/language/values/number.js";
import { numberOf, numbers, seeded } from "./arbitraries.js";

const doubles = fc.double({ noNaN: true, noDefaultInfinity: true });
const moderateDoubles = fc.double({ min: 1e-100, max: 1e100, noNaN: true });
const integers = fc.bigInt(-(2n ** 200n), 2n ** 200n);

test.each([
  { name: "a small integer", text: "42", want: 42 },
  { name: "an integer written with an exponent", text: "1.5e3", want: 1500 },
  { name: "the largest safe integer", text: "9007199254740991", want: Number.MAX_SAFE_INTEGER },
  { name: "a huge exponent", text: "1e999999999999", want: undefined },
  { name: "a huge negative exponent", text: "1e-999999999", want: undefined },
  { name: "a huge binary exponent", text: "1p999999999999", want: undefined },
  { name: "zero with a huge exponent", text: "0e999999999", want: 0 },
])("parsing $name", ({ text, want }) => {
  expect(parseNumber(text)).toBe(want);
});

test.each([
  { text: "1234567890", want: "1234567890" },
  { text: "12345678905", want: "1.23456789e+10" },
  { text: "0.0001", want: "0.0001" },
  { text: "-0.00001", want: "-1e-05" },
  { text: "9999999999.9", want: "1e+10" },
])("$text to ten significant digits", ({ text, want }) => {
  expect(formatSignificant(numberOf(text), 10)).toBe(want);
});

test("a result beyond the range is refused", () => {
  expect(() => multiply(numberOf("1e30000"), numberOf("1e30000"))).toThrow(ArithmeticError);
});

test("a float equals the literal that is written alike", () => {
  expect(numbersEqual(fromDouble(0.1), numberOf("0.1"))).toBe(true);
  expect(isExactDouble(numberOf("0.1"))).toBe(false);
  expect(isExactDouble(numberOf("0.125"))).toBe(true);
});

test("a number's text reads back as the same number", () => {
  const roundTrips = fc.property(numbers, (number) => {
    expect(numberOf(formatNumber(number))).toEqual(number);
  });
  fc.assert(roundTrips, seeded);
});

test("a float survives conversion both ways, and by way of its digits", () => {
  const survives = fc.property(doubles, (double) => {
    expect(toDouble(fromDouble(double))).toBe(double);
    expect(toDouble(numberOf(String(double)))).toBe(double + 0);
  });
  fc.assert(survives, seeded);
});

test("arithmetic at 53 bits rounds as the hardware does", () => {
  const agrees = fc.property(moderateDoubles, moderateDoubles, (a, b) => {
    const [x, y] = [fromDouble(a), fromDouble(b)];
    expect([add, subtract, divide].map((operation) => toDouble(operation(x, y, 53)))).toEqual([a + b, a - b, a / b]);
    expect(compareNumbers(x, y)).toBe(Math.sign(a - b));
    expect([toDouble(floor(x)), toDouble(ceil(x))]).toEqual([Math.floor(a), Math.ceil(a)]);
  });
  fc.assert(agrees, seeded);
});

test("arithmetic on large integers is exact", () => {
  const exact = fc.property(integers, integers, (a, b) => {
    const results = [add, subtract, multiply, modulo].map((operation) => operation(fromBigInt(a), fromBigInt(b)));
    expect(results.map(toBigInt)).toEqual([a + b, a - b, a * b, b === 0n ? a : a % b]);
  });
  fc.assert(exact, seeded);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { compareText, graphemes } from "../../../src/language/values/text.js";
import { seeded } from "./arbitraries.js";

test("strings sort as their UTF-8 bytes do", () => {
  const strings = fc.string({ unit: fc.constantFrom("a", "é", "\ud7ff", "\ue000", "\uffff", "😀"), maxLength: 3 });
  const agrees = fc.property(strings, strings, (a, b) => {
    expect(Math.sign(compareText(a, b))).toBe(Buffer.compare(Buffer.from(a), Buffer.from(b)));
  });
  fc.assert(agrees, seeded);
});

test("a long text splits into the same characters piece by piece as at once", () => {
  const unit = fc.constantFrom("a", "\r", "\n", "\u0301", "\u200d", "👩", "🏽", "🇩", "🇪", "\u0301".repeat(300));
  const agrees = fc.property(fc.string({ unit, minLength: 200, maxLength: 400 }), (text) => {
    expect(graphemes(text)).toEqual(Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment));
  });
  fc.assert(agrees, { ...seeded, numRuns: 20 });
});

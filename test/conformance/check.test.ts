// A judge that passes everything would make all the other conformance tests worthless.
import { expect, test } from "vitest";
import { common, stepDifferences } from "./differences.js";
import { brokenPromises } from "./digest.js";
import { parseExactJson } from "./workspace.js";

const at = (line: number) => ({ file: "main.tf", line, endLine: line });

test.each([
  { name: "equal digests", expected: { outputs: { a: [1] } }, actual: { outputs: { a: [1] } }, problems: 0 },
  { name: "another value", expected: { outputs: { a: 1 } }, actual: { outputs: { a: "1" } }, problems: 1 },
  { name: "an extra member", expected: { outputs: {} }, actual: { outputs: { a: 1 } }, problems: 1 },
  { name: "a longer list", expected: { list: [1] }, actual: { list: [1, 2] }, problems: 1 },
  { name: "a value that varies", expected: { id: { $varies: "string" } }, actual: { id: "x" }, problems: 0 },
  { name: "a kind that may not vary", expected: { id: { $varies: "string" } }, actual: { id: null }, problems: 1 },
  { name: "an extra error", expected: { errors: [at(1)] }, actual: { errors: [at(1), at(2)] }, problems: 0 },
  { name: "an error on another line", expected: { errors: [at(1)] }, actual: { errors: [at(2)] }, problems: 1 },
  { name: "an unexpected error", expected: {}, actual: { errors: [at(2)] }, problems: 1 },
  {
    name: "numbers that differ in their last digit",
    expected: { n: parseExactJson("12345678901234567890") },
    actual: { n: parseExactJson("12345678901234567891") },
    problems: 1,
  },
])("stepDifferences on $name", ({ expected, actual, problems }) => {
  expect(stepDifferences(expected, actual)).toHaveLength(problems);
});

test("common keeps what two recordings share", () => {
  const samples = ["a", "b"].map((id) => ({ id, size: 1 }));
  expect(common(samples)).toEqual({ id: { $varies: "string" }, size: 1 });
});

test("brokenPromises notices operations that overlap, a missing message and a leak", () => {
  const events = ["apply_start a", "apply_start b", "apply_complete a", "apply_complete b"].map((text) => {
    const [type = "", address] = text.split(" ");
    return { type, address, action: "create" };
  });
  const options = { order: [["create a", "create b"]], message: "boom", absent: ["apply_start"] };
  expect(brokenPromises(options, { events })).toHaveLength(3);
});

import { expect, test } from "vitest";
import {
  type DiagnosticDocument,
  formatDiagnostic,
  toDocument,
} from "../../../src/language/syntax/diagnostic-document.js";
import { parseFile } from "../../../src/language/syntax/parse.js";
import { didYouMean } from "../../../src/language/syntax/suggest.js";

function firstError(text: string, confidential = false): DiagnosticDocument {
  const [diagnostic] = parseFile({ name: "main.tf", text, confidential }).diagnostics;
  if (!diagnostic) throw new Error("The text parsed.");
  return toDocument(diagnostic);
}

const BROKEN = 'output "é" {\r\n  é = 1 +* 2\r\n}\r\n';

test("a document counts columns in characters and offsets in bytes", () => {
  expect(firstError(BROKEN)).toMatchObject({
    range: { filename: "main.tf", start: { line: 2, column: 10, byte: 25 }, end: { line: 2, column: 11, byte: 26 } },
    snippet: { context: 'output "é"', code: "  é = 1 +* 2", start_line: 2, highlight_start_offset: 10, values: [] },
  });
});

test("the text form shows the place and the line", () => {
  expect(formatDiagnostic(firstError(BROKEN)).split("\n")).toEqual([
    "Error: Invalid expression",
    "",
    '  on main.tf line 2, in output "é":',
    "   2:   é = 1 +* 2",
    "",
    'Expected an expression, but found "*".',
  ]);
});

test("a confidential file has no snippet", () => {
  expect(firstError(BROKEN, true).snippet).toBeUndefined();
});

test("a huge line is cut", () => {
  expect(firstError(`a = [${"1,".repeat(50_000)};${"1,".repeat(50_000)}]`).snippet?.code).toHaveLength(2000);
});

test.each([
  { given: "regoin", want: ' Did you mean "region"?' },
  { given: "zone", want: "" },
  { given: "x", want: "" },
])("suggests for $given", ({ given, want }) => {
  expect(didYouMean(given, ["y", "region", "account"])).toBe(want);
});

import { expect, test } from "vitest";
import { ChangeList } from "../../../src/engine/render/change-list.js";
import { formatLine } from "../../../src/engine/render/lines.js";
import { formatValue } from "../../../src/engine/render/output-text.js";
import { storedLines } from "../../../src/engine/render/stored-lines.js";
import { parseJson } from "../../../src/language/values/json.js";
import { markPaths, sensitiveMark } from "../../../src/language/values/marks.js";
import type { Value } from "../../../src/language/values/value.js";
import { path } from "../state/fixtures.js";
import { changeOf, literal, planOf } from "./fixtures.js";

const SYMBOLS = { add: "+", remove: "-", change: "~", same: " ", note: " " };

function plannedLines(before: Value, after: Value, reveal = false) {
  const list = new ChangeList(planOf([changeOf("t.a", { before, after })]));
  return list.page({ reveal, diff: true, skip: 0, limit: 1 }).items[0]?.lines.slice(1, -1) ?? [];
}

test.each([
  { name: "a line added after the last", from: "a\r\nb\r\n", to: "a\r\nb\r\nc\r\n", want: [" a", " b", "+c"] },
  { name: "the last line removed", from: "a\r\nb\r\nc\r\n", to: "a\r\nb\r\n", want: [" a", " b", "-c"] },
  { name: "a line added after one with no ending", from: "a\r\nb", to: "a\r\nb\r\nc", want: [" a", " b", "+c"] },
  { name: "a changed line", from: "a\r\nb\r\nc\r\n", to: "a\r\nB\r\nc\r\n", want: [" a", "-b", "+B", " c"] },
  { name: "a last line that ends in CR alone", from: "a\r\nb\r", to: "a\r\nc\r", want: [" a", "-b\\r", "+c\\r"] },
  { name: "a CR added to the last line", from: "a\nb", to: "a\nb\r", want: [" a", "-b", "+b\\r"] },
  { name: "a CR added to a repeated last line", from: "b\r\nb", to: "b\r\nb\r", want: [" b", "-b", "+b\\r"] },
  { name: "a CRLF added to the last line", from: "a\nb", to: "a\nb\r\n", want: [" a", "-b", "+b\\r"] },
  { name: "a last ending that loses its CR", from: "a\r\nb\r\n", to: "a\r\nb\n", want: [" a\\r", "-b\\r", "+b"] },
  { name: "the only line that ends in CRLF", from: "a\nb\r\n", to: "a\nc\r\n", want: [" a", "-b\\r", "+c\\r"] },
  {
    name: "several lines of each ending",
    from: "h\r\n\r\na\nb\n",
    to: "h\r\n\r\na\nc\n",
    want: [" h", " ", " a", "-b", "+c"],
  },
  { name: "one line that becomes two", from: "a", to: "a\r\nb", want: [" a", "+b"] },
  { name: "a CR within a line", from: "a\rb\nc", to: "a\rB\nc", want: ["-a\\rb", "+a\\rB", " c"] },
  { name: "endings that change", from: "a\r\nb\r\n", to: "a\nb\n", want: ["-a\\r", "-b\\r", "+a", "+b"] },
  {
    name: "endings that change along with every line",
    from: "a\r\n",
    to: "b\n",
    remark: " # line endings change from CRLF to LF",
    want: ["-a", "+b"],
  },
  {
    name: "a new last ending",
    from: "a\nb",
    to: "a\nb\n",
    remark: " # gains a line break at its end",
    want: [" a", " b"],
  },
  {
    name: "a lost last ending",
    from: "a\r\nb\r\n",
    to: "a\r\nb",
    remark: " # loses the line break at its end",
    want: [" a", " b"],
  },
])("a plan and a state show $name alike", ({ from, to, want, remark = "" }) => {
  const expected = [`~text = <<-EOT${remark}`, ...want, " EOT"];
  const planned = plannedLines(literal({ text: from }), literal({ text: to }));
  expect(planned.map(({ kind, text }) => SYMBOLS[kind] + text.trimStart())).toEqual(expected);
  expect(planned[0]?.texts).toEqual({ before: from, after: to });
  const stored = storedLines("text", from, to);
  expect(stored.map((line) => formatLine({ ...line, depth: 0 }).replace(/^ {2}(.) /, "$1"))).toEqual(expected);
});

test("a new value shows a stray CR on its last line", () => {
  for (const text of ["a\nb\r", "a\nb\r\n"])
    expect(storedLines("text", null, text).map(formatLine)[2]).toMatch(/ b\\r$/);
});

test("the text of a sensitive value comes with its diff only when it is revealed", () => {
  const before = literal({ key: "hunter2\nold" });
  const after = markPaths(literal({ key: "hunter2\nnew" }), [path("key")], sensitiveMark);
  expect(JSON.stringify(plannedLines(before, after))).not.toContain("hunter2");
  expect(plannedLines(before, after, true).flatMap(({ texts }) => texts?.after ?? [])).toEqual(["hunter2\nnew"]);
});

test("a stored value shows the lines of the strings within it", () => {
  const lines = storedLines(
    "files",
    null,
    parseJson('[{"body": "a\\nb\\n", "mode": 12345678901234567890, "on": [1]}]'),
  );
  expect(lines.map(formatLine).join("\n")).toBe(`  + files = [
      + {
          + body = <<-EOT
                a
                b
            EOT
          + mode = 12345678901234567890
          + on   = [1]
        },
    ]`);
});

test("an output shows no line's ending", () => {
  expect(formatValue("a\r\nb\r\n", {})).toBe("<<EOT\na\nb\n\nEOT");
});

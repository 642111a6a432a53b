import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { toDocument } from "../../../src/language/syntax/diagnostic-document.js";
import { load, report } from "./helpers.js";

const cases = readFileSync(new URL("static-checks.txt", import.meta.url), "utf8")
  .split(/^## /m)
  .slice(1)
  .map((text) => {
    const [, name = "", expected = "", content = ""] = /^(.*) => (.*)\n([\s\S]*)$/.exec(text) ?? [];
    const sections = `-- main.tf\n${content}`.split(/^-- /m).slice(1);
    const files = sections.map((section) => [section.split("\n", 1)[0], section.slice(section.indexOf("\n") + 1)]);
    return { name, lines: expected === "loads" ? [] : expected.split(" "), files: Object.fromEntries(files) };
  });

test.each(cases)("$name", async ({ lines, files }) => {
  const result = await load(files);
  const covered = result.diagnostics.flatMap((diagnostic) => {
    const { severity, range } = toDocument(diagnostic);
    if (severity !== "error" || !range) return [];
    const length = range.end.line - range.start.line + 1;
    return Array.from({ length }, (_, offset) => `${range.filename}:${range.start.line + offset}`);
  });
  expect(covered, report(result)).toEqual(expect.arrayContaining(lines));
  expect(result.configuration !== undefined, report(result)).toBe(lines.length === 0);
});

import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { casesDirectory, findCases, readCase } from "../../conformance/case-file.js";
import { outcomeOf, readRecording } from "./recorded.js";

const cases = findCases(join(casesDirectory, "expressions"))
  .filter((path) => !basename(path).startsWith("functions-"))
  .map((path) => ({ name: basename(path, ".txtar"), recording: readRecording(readCase(path).recordingPath) }));

describe.each(cases)("$name", ({ recording }) => {
  test.each(recording)("$expression", ({ expression, ...recorded }) => {
    expect(outcomeOf(expression)).toEqual(recorded);
  });
});

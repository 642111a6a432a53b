// A state's diff as text: in the lines that the dashboard and an object's history show, and in `plinth state diff`.
import { expect, test } from "vitest";
import { diffLines } from "../../../src/cli/show/state.js";
import { describeObjectChange } from "../../../src/engine/render/state-changes.js";
import { writeStateDiff } from "../../../src/engine/state/diff.js";
import type { StoredObject } from "../../../src/engine/state/state.js";
import { parseJson } from "../../../src/language/values/json.js";
import { joined, path, stateOf, stored } from "../state/fixtures.js";

function shown(before: StoredObject | undefined, after: StoredObject, reveal = false): [page: string, command: string] {
  const { lines, reasons } = describeObjectChange({ before, after }, { reveal, diff: true });
  const diff = parseJson(joined(writeStateDiff(stateOf(before ? [before] : []), stateOf([after]), { reveal })));
  return [
    [...lines.map(({ text }) => text), ...reasons].join("\n"),
    diffLines(diff, { masked: !reveal })
      .map(({ text }) => text)
      .join("\n"),
  ];
}

const holding = (v: unknown, ...steps: (string | number)[]): StoredObject =>
  stored("t.a", { v }, { sensitivePaths: [path("v", ...steps)] });

test.each([
  {
    name: "an object's member, beside a real null",
    after: holding({ none: null, password: "hunter2" }, "password"),
    want: /v = {"none":null,"password":\(sensitive value\)}$/,
  },
  {
    name: "an element of a list that grows",
    before: holding(["hunter2"], 0),
    after: holding(["hunter2", null], 0),
    want: /\[\(sensitive value\)\].*\[\(sensitive value\),null\]$/s,
  },
  {
    name: "a member beside lines",
    after: holding({ password: "hunter2", script: "a\nb" }, "password"),
    want: /password = \(sensitive value\)\n.*<<-EOT/,
  },
  {
    name: "an element that changes unseen beside lines",
    before: holding(["hunter2", "a\nb"], 0),
    after: holding(["hunter3", "a\nb", "c"], 0),
    want: /sensitive parts may have changed too$/,
  },
  {
    name: "a whole value",
    before: holding({ hunter2: "a\nb" }),
    after: holding({ hunter3: "a\nb" }),
    want: /v = \(sensitive value\)$/,
  },
])("names what it hides: $name", ({ before, after, want }) => {
  for (const text of shown(before, after)) {
    expect(text).toMatch(want);
    expect(text).not.toContain("hunter");
  }
  for (const text of shown(before, after, true)) {
    expect(text).toContain("hunter");
    expect(text).not.toContain("sensitive");
  }
});

test("says which way an object's status went", () => {
  const [sound, tainted] = [stored("t.a"), stored("t.a", {}, { tainted: true })];
  expect(shown(sound, tainted)).toEqual(["became tainted", "~ t.a (tainted)\n    (became tainted)"]);
  expect(shown(tainted, sound)).toEqual(["no longer tainted", "~ t.a\n    (no longer tainted)"]);
  expect(shown(undefined, tainted)[1]).toBe("+ t.a (tainted)");
});

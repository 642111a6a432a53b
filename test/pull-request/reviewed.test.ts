import { expect, test } from "vitest";
import { byStanding } from "../../src/cli/pull-request/reviewed.js";
import type { Changeset } from "../../src/client/schema.js";

/** A preview with these numbers of approvals. Only `prod` is under a rule, which demands one. */
function preview([dev, prod]: readonly number[], id: number): Changeset {
  const runs = [
    { role: "chosen", approvals: Array(dev).fill({}), gates: [] },
    { role: "chosen", approvals: Array(prod).fill({}), gates: [{ approvals: { required: 1, given: prod } }] },
  ];
  return { id: String(id), runs } as unknown as Changeset;
}

test.each([
  {
    name: "the last shown, if none is approved",
    shown: [
      [0, 0],
      [0, 0],
    ],
    want: "1",
  },
  {
    name: "the last shown of two that are approved alike",
    shown: [
      [0, 1],
      [0, 1],
      [0, 0],
    ],
    want: "1",
  },
  {
    name: "an approved one, though no rule asks for that",
    shown: [
      [1, 0],
      [0, 0],
    ],
    want: "0",
  },
  {
    name: "the one whose approval a rule demands",
    shown: [
      [0, 1],
      [3, 0],
    ],
    want: "0",
  },
])("the reviewed preview is $name", ({ shown, want }) => {
  expect(byStanding(shown.map(preview)).at(-1)?.id).toBe(want);
});

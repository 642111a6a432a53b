import { expect, test } from "vitest";
import { InFlight } from "../../src/cli/show/in-flight.js";
import type { RunEvent } from "../../src/client/operations.js";

function event(type: RunEvent["type"], action: string, message: string, second = 0): RunEvent {
  return { seq: 1, time: new Date(second * 1000).toISOString(), type, address: "a.b", action, message };
}

test("an operation is recalled every ten seconds, until it ends", () => {
  const inFlight = new InFlight();
  inFlight.note(event("apply_start", "create", "a.b: Creating..."), 0);
  const at = (second: number): string[] => inFlight.reminders(second * 1000);
  expect([9, 10.9, 19, 20, 75].map(at)).toEqual([
    [],
    ["a.b: Still creating... [10s elapsed]"],
    [],
    ["a.b: Still creating... [20s elapsed]"],
    ["a.b: Still creating... [1m15s elapsed]"],
  ]);
  inFlight.note(event("apply_errored", "create", "a.b: Creation errored after 76s"));
  expect(at(100)).toEqual([]);
});

test("deposed objects are told apart, and an operation that began before the command counts from then", () => {
  const inFlight = new InFlight();
  for (const key of ["1", "2"]) inFlight.note(event("apply_start", "delete", `a.b (${key}): Destroying...`), 600_000);
  inFlight.note(event("apply_complete", "delete", "a.b (2): Destruction complete after 600s"));
  expect(inFlight.reminders(610_000)).toEqual(["a.b (1): Still destroying... [10m10s elapsed]"]);
});

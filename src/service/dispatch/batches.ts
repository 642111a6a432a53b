import type { StateEdit } from "../../engine/state/state.js";
import type { Batch } from "../../protocol/messages.js";
import type { BatchItem } from "../../protocol/phase.js";
import { Refusal } from "../refusal.js";
import { testEvent } from "../runs/tests.js";
import type { StoredEvent } from "../store/events.js";
import type { Intent, JournalBatch } from "../store/journal.js";
import type { RunStatus } from "../store/run-record.js";

/** Sorts what an agent reports into the rows that it becomes. Refuses what a run with this status may not write. */
export function toJournalBatch({ number, items }: Batch, status: RunStatus): JournalBatch {
  const events: StoredEvent[] = [];
  const edits: (readonly StateEdit[])[] = [];
  const intents = new Map<number, Intent>();
  const finished: number[] = [];
  for (const item of items) {
    requirePhase(item, status);
    if (item.kind === "event") events.push({ ...item.event, time: item.time });
    if (item.kind === "test") events.push(testEvent(item));
    if (item.kind !== "journal") continue;
    const { entry } = item;
    if (entry.kind === "intent") {
      intents.set(entry.operation, entry);
      continue;
    }
    edits.push(entry.edits);
    // An operation that begins and ends in one commit can never be in doubt, and needs no row.
    if (entry.kind === "result" && !intents.delete(entry.operation)) finished.push(entry.operation);
  }
  const scratch = items.flatMap((item) => (item.kind === "scratch" ? item.entries : []));
  const progress = items.flatMap((item) => (item.kind === "journal" && item.entry.progress) || []);
  return { number, events, scratch, progress, edits: edits.flat(), intents: [...intents.values()], finished };
}

function requirePhase({ kind }: BatchItem, status: RunStatus): void {
  if (kind === "journal" && status !== "applying") {
    throw new Refusal("forbidden", "Only an apply may write to the journal.");
  }
  if ((kind === "test" || kind === "scratch") && status !== "testing") {
    throw new Refusal("forbidden", "Only a test has results and a scratch state.");
  }
}

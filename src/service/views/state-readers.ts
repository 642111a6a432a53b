import { createHash } from "node:crypto";
import { formatModule } from "../../engine/state/address.js";
import { carryMasks, storesProviderPaths } from "../../engine/state/carry-masks.js";
import { writeStateDiff } from "../../engine/state/diff.js";
import { readStateDocument, type StateDocument } from "../../engine/state/document-reader.js";
import { type DocumentOptions, writeStateDocument } from "../../engine/state/document-writer.js";
import { moveEdits, removeEdits, taintEdits } from "../../engine/state/edits.js";
import type { View } from "../../engine/state/masking.js";
import { writeOutputs, writeSnapshot } from "../../engine/state/snapshot.js";
import {
  emptyState,
  type State,
  type StateEdit,
  type StoredObject,
  type StoredOutput,
} from "../../engine/state/state.js";
import { describeUnknownParts } from "../../engine/state/unknown-fields.js";
import { decodeState } from "../../protocol/state-transfer.js";
import type { StackAddress } from "../../stacks/address.js";
import { Placement, splitState } from "../../stacks/component-state.js";
import { Refusal } from "../refusal.js";
import { keyOf } from "../store/revision-codec.js";
import type { StateHeader } from "../store/state-versions.js";
import { type ImportLimits, refuseDenseText, refuseLargeParts } from "./import-limits.js";
import { listRelations, type RelationPage, type RelationQuery } from "./object-relations.js";
import { quotedByState } from "./quoted-secrets.js";

// All that the service asks of whole states. Each takes the parts that `readStateParts` gives.

export interface ExportOptions extends DocumentOptions {
  readonly component?: StackAddress | undefined;
}

export type StateCommand =
  | { readonly cause: "move"; readonly from: string; readonly to: string }
  | { readonly cause: "remove"; readonly addresses: readonly string[] }
  | { readonly cause: "taint" | "untaint"; readonly address: string };

/** Few enough for the main thread to encrypt in one go. */
const editsPerBatch = 250;

export class StateReader {
  readonly #state: State;

  constructor(parts: readonly Buffer[]) {
    this.#state = joinParts(parts);
  }

  document({ lineage, serial }: StateHeader, { component, registry }: ExportOptions): Iterable<string> {
    const state = component ? componentState(this.#state, component) : this.#state;
    return writeStateDocument({ lineage, serial, state }, { registry });
  }

  snapshot(view: View): Iterable<string> {
    return writeSnapshot(this.#state, view);
  }

  quoted(secrets: readonly string[]): string[] {
    return quotedByState(this.#state, secrets);
  }

  relations(query: RelationQuery, view: View): RelationPage {
    return listRelations(this.#state, query, view);
  }

  /** Throws StateError if the command does not fit the state. */
  edits(command: StateCommand): Iterable<StateEdit[]> {
    switch (command.cause) {
      case "move":
        return inBatches(moveEdits(this.#state, command.from, command.to));
      case "remove":
        return inBatches(removeEdits(this.#state, command.addresses));
      case "taint":
      case "untaint":
        return inBatches(taintEdits(this.#state, command.address, command.cause === "taint"));
    }
  }
}

/** To mask an output is to parse its value, which can be as large as a state. */
export class OutputsReader {
  readonly #outputs: readonly StoredOutput[];

  /** Takes what `readOutputsJson` gives. */
  constructor(json: Buffer) {
    this.#outputs = JSON.parse(json.toString());
  }

  document(view: View): Iterable<string> {
    return writeOutputs(this.#outputs, view);
  }
}

export class StatePair {
  readonly #before: State;
  readonly #after: State;

  constructor(before: readonly Buffer[], after: readonly Buffer[]) {
    this.#before = joinParts(before);
    this.#after = joinParts(after);
  }

  diff(view: View): Iterable<string> {
    return writeStateDiff(this.#before, this.#after, view);
  }

  /** From the first state to the second. */
  edits(): Iterable<StateEdit[]> {
    return inBatches(replacement(this.#before, this.#after));
  }
}

export class StateImport {
  readonly #current: State;
  readonly #sent: StateDocument;

  /** Throws StateError for a file that is not a state, and a Refusal for one that is past the limits. */
  constructor(current: readonly Buffer[], file: Buffer, limits: ImportLimits) {
    this.#sent = readStateDocument(file, (text) => refuseDenseText(text, limits));
    refuseLargeParts(this.#sent, limits);
    this.#current = joinParts(current);
  }

  header(): StateHeader {
    return { lineage: this.#sent.lineage, serial: this.#sent.serial };
  }

  exportsAlike(): boolean {
    return fingerprint(this.#current) === fingerprint(this.#sent.state);
  }

  /** `fromApply` says that a CLI sent the file in the course of an apply. */
  edits(fromApply: boolean): Iterable<StateEdit[]> {
    const { state, cliVersion = "" } = this.#sent;
    const wanted = carryMasks(this.#current, state, fromApply && storesProviderPaths(cliVersion));
    return inBatches(replacement(this.#current, wanted));
  }

  /** Replaces one component's objects with the file's. */
  componentEdits(component: StackAddress, force: boolean): Iterable<StateEdit[]> {
    const { unknownParts } = this.#sent.state;
    if (unknownParts) {
      throw new Refusal(
        "invalid_state",
        `A component keeps only its objects, so it has no place for ${describeUnknownParts(unknownParts)}. Remove that from the file.`,
      );
    }
    const current = splitState(this.#current).get(formatModule(component));
    if (current !== undefined && !force) {
      throw new Refusal(
        "state_conflict",
        `The deployment already has objects for ${formatModule(component)}. To replace them, add force=true; the history keeps the old ones.`,
      );
    }
    const placement = new Placement(component, [...(current?.dependencies ?? [])].sort());
    const keys = current?.state.objects.keys() ?? [];
    const objects = carryMasks(current?.state ?? emptyState, this.#sent.state, false).objects.values();
    const edits = [
      ...Array.from(keys, (key): StateEdit => ({ kind: "remove", key: placement.name(key) })),
      ...Array.from(objects, (object): StateEdit => ({ kind: "put", object: placement.object(object) })),
    ];
    if (edits.length === 0) {
      throw new Refusal("invalid_state", "The file holds no objects, so there is nothing to import.");
    }
    return inBatches(edits);
  }
}

export function joinParts(parts: readonly Buffer[]): State {
  const objects = new Map<string, StoredObject>();
  let state: State = { objects, outputs: [], checks: [] };
  for (const bytes of parts) {
    const part = decodeState(bytes);
    for (const [key, object] of part.objects) objects.set(key, object);
    if (part.outputs.length > 0) state = { ...state, outputs: part.outputs };
    if (part.checks.length > 0) state = { ...state, checks: part.checks };
    if (part.unknownParts) state = { ...state, unknownParts: part.unknownParts };
  }
  return state;
}

function componentState(state: State, component: StackAddress): State {
  const parts = splitState(state);
  const found = parts.get(formatModule(component));
  if (found !== undefined) return found.state;
  const others = [...parts.keys()].sort().slice(0, 20).join(", ") || "none";
  throw new Refusal(
    "state_not_found",
    `The deployment has no objects for ${formatModule(component)}. It has some for: ${others}.`,
  );
}

function* replacement(current: State, wanted: State): Generator<StateEdit> {
  for (const key of current.objects.keys()) if (!wanted.objects.has(key)) yield { kind: "remove", key };
  for (const [key, object] of wanted.objects) {
    if (JSON.stringify(object) !== JSON.stringify(current.objects.get(key))) yield { kind: "put", object };
  }
  // Rows that the two states share may have been left out, so two empty lists say nothing.
  const { outputs, checks, unknownParts } = wanted;
  if (outputs.length + current.outputs.length > 0) yield { kind: "outputs", outputs };
  if (checks.length + current.checks.length > 0) yield { kind: "checks", checks };
  if (unknownParts || current.unknownParts) yield { kind: "unknown parts", unknownParts };
}

/** Only the last edit of each key, so that an object which is removed and put back as it was counts as unchanged. */
function inBatches(edits: Iterable<StateEdit>): StateEdit[][] {
  const lastEdits = [...new Map(Array.from(edits, (edit) => [keyOf(edit), edit])).values()];
  return Array.from({ length: Math.ceil(lastEdits.length / editsPerBatch) }, (_, batch) =>
    lastEdits.slice(batch * editsPerBatch, (batch + 1) * editsPerBatch),
  );
}

/** Equal for states that export alike. */
function fingerprint(state: State): string {
  const hash = createHash("sha256");
  for (const chunk of writeStateDocument({ lineage: "", serial: 0, state })) hash.update(chunk);
  return hash.digest("hex");
}

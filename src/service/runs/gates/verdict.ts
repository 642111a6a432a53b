import type { BackendAddress } from "../../../providers/backends/address.js";
import type { Settings } from "../../settings.js";
import type { RunRecord } from "../../store/run-record.js";
import type { Store } from "../../store/store.js";
import type { Verdict } from "../../store/verdicts.js";
import type { Decoded } from "../../views/decoded.js";
import type { SavedPlanReader } from "../../views/plan-reader.js";

/** What a gate is asked about. No lock is held meanwhile, so a gate may take its time. */
export interface Subject {
  readonly store: Store;
  readonly settings: Settings;
  readonly run: RunRecord;
  readonly hasChanges: boolean;
  /** What the plan's `backend` or `cloud` block names. */
  readonly backend: BackendAddress | undefined;
  /** The saved plan. It is decoded when the first gate asks for it, so most plans without changes never are. */
  plan(): Promise<Decoded<SavedPlanReader>>;
}

export type Answer = Pick<Verdict, "status" | "message">;

export interface Gate {
  readonly name: string;
  /** Without it, the gate judges every plan. */
  concerns?(run: RunRecord): boolean;
  ask(subject: Subject): Promise<Answer>;
}

export const passed: Answer = { status: "passed", message: "" };

/** `message` says what is wrong and what to do about it. Whoever may read the run sees it, so it quotes no secret. */
export function held(message: string): Answer {
  return { status: "held", message };
}

const mostNamed = 20;

/** Such as "a, b, and 3 more". */
export function listed(names: readonly string[]): string {
  const rest = names.length > mostNamed ? [`and ${names.length - mostNamed} more`] : [];
  return [...names.slice(0, mostNamed), ...rest].join(", ");
}

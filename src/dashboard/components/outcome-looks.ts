import type { Item } from "../../index.js";
import type { Look } from "./badge.js";

export type Outcome = NonNullable<Item<"listChanges">["outcome"]>;

/** In the order of the list of changes. */
export const outcomeLooks = {
  partly: { label: "Partly done", tone: "warn", icon: "pause" },
  in_doubt: { label: "In doubt", tone: "swap", icon: "warning" },
  tainted: { label: "Tainted", tone: "bad", icon: "warning" },
  failed: { label: "Failed", tone: "bad", icon: "cross" },
  done: { label: "Done", tone: "good", icon: "check" },
  not_started: { label: "Not started", tone: "plain", icon: "dash" },
} as const satisfies Record<Outcome, Look>;

export const runningLook = { label: "In progress", tone: "busy", icon: "clock" } as const satisfies Look;

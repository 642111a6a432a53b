/**
 * An event as a message for one of Slack's incoming webhooks:
 *
 *     web-prod: a plan needs approval
 *     Changes: 1 to add, 0 to change, 0 to destroy
 *     Waits for: two-eyes (pending)
 *     Verified source: acme/infra refs/heads/main 4e1f0a9…
 *     Message: Add the queue
 *     Open in Plinth
 *
 * Whoever may plan chooses a run's message and labels, and in Slack's markup `<!channel>` would alert everybody. So the
 * message is a `rich_text` block, whose text elements have no markup.
 */

import { type Applied, describeResult } from "../../base/apply-result.js";
import type { PlanSummary } from "../../protocol/phase.js";
import type { VerifiedSource } from "../principal.js";
import type { EventType, testEventType } from "../store/outbox.js";

/** The fields of an event that a message shows. */
export interface WebhookEvent {
  readonly type: EventType | typeof testEventType;
  readonly data: {
    readonly workspace?: string;
    readonly deployment?: string | null;
    readonly run?: RunData;
    readonly gates?: readonly { readonly name: string; readonly status: string }[];
    readonly state?: { readonly version: number; readonly cause: string; readonly createdBy: string };
    readonly drift?: { readonly run: string; readonly summary: PlanSummary };
  };
}

interface RunData extends Applied {
  readonly id: string;
  readonly mode: string;
  readonly speculative: boolean;
  readonly hasChanges: boolean;
  readonly summary: PlanSummary;
  readonly inDoubt: number;
  readonly message: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly source?: VerifiedSource | null;
  readonly createdBy: string;
  readonly approvedBy: string | null;
  readonly canceledBy?: string | null;
}

const headlines: Readonly<Record<WebhookEvent["type"], string>> = {
  "run.planned": "a plan is ready",
  "run.needs_approval": "a plan needs approval",
  "run.gate_failed": "a plan has failed a gate",
  "run.applied": "a plan was applied",
  "run.failed": "a run failed",
  "run.interrupted": "a run was interrupted",
  "run.canceled": "a run was canceled",
  "run.discarded": "a run was discarded",
  "run.stale": "a plan went stale, since the state has changed",
  "run.validated": "the configuration is valid",
  "run.tests_passed": "the tests passed",
  "run.tests_failed": "the tests failed",
  "state.version_created": "the state has a new version",
  "drift.detected": "drift was detected",
  "drift.clean": "there is no drift",
  "drift.failed": "a drift check failed",
  "webhook.test": "this webhook works",
};

/** With this, all the fields together stay far below the size at which Slack refuses or splits a message. */
const mostFieldCharacters = 400;

export function slackMessage(event: WebhookEvent, publicUrl: string): object {
  const { workspace = "Plinth", deployment } = event.data;
  // These names are letters, digits and "._-", so they can stand in `text`, which notifications show.
  const headline = `${workspace}${deployment ? `/${deployment}` : ""}: ${headlines[event.type]}`;
  const fields = Object.entries(fieldsOf(event)).flatMap(([name, value]) =>
    value ? [bold(`\n${name}: `), { type: "text", text: oneShortLine(value) }] : [],
  );
  const link = { type: "link", url: `${publicUrl}/#/${pageOf(event)}`, text: "Open in Plinth" };
  const elements = [bold(headline), ...fields, { type: "text", text: "\n" }, link];
  return { text: headline, blocks: [{ type: "rich_text", elements: [{ type: "rich_text_section", elements }] }] };
}

function fieldsOf({ type, data }: WebhookEvent): Record<string, string | false | null | undefined> {
  const { run, gates, state, drift } = data;
  if (state) return { Version: String(state.version), Cause: state.cause, By: state.createdBy };
  if (drift) return { Changes: type === "drift.detected" && changesOf(drift.summary) };
  if (run === undefined) return {};
  const { source } = run;
  const hasPlan = run.hasChanges || ["run.planned", "run.gate_failed", "run.applied"].includes(type);
  return {
    // A run that did not finish may have made any part of them.
    [type === "run.applied" ? "Changes" : "Planned"]:
      hasPlan && (run.hasChanges ? changesOf(run.summary) : "no changes"),
    Result: type !== "run.applied" && describeResult(run),
    Kind: [run.speculative && "speculative", run.mode !== "normal" && run.mode].filter(Boolean).join(", "),
    [type === "run.gate_failed" ? "Failed gates" : "Waits for"]: gates
      ?.map(({ name, status }) => (type === "run.gate_failed" ? name : `${name} (${status})`))
      .join(", "),
    "Operations in doubt": run.inDoubt > 0 && String(run.inDoubt),
    "Verified source": source && `${source.repository} ${source.ref} ${source.commit}`,
    By: run.createdBy,
    "Approved by": run.approvedBy,
    "Canceled by": type === "run.canceled" && run.canceledBy,
    Message: run.message,
    "Labels (not verified)": Object.entries(run.labels)
      .map((label) => label.join("="))
      .join(", "),
  };
}

function changesOf({ add, change, destroy, ...rare }: PlanSummary): string {
  const counts = [
    ...Object.entries({ add, change, destroy }),
    ...Object.entries(rare).filter(([, count]) => count > 0),
  ];
  return counts.map(([verb, count]) => `${count} to ${verb}`).join(", ");
}

function pageOf({ data: { workspace, run, drift } }: WebhookEvent): string {
  const runId = run?.id ?? drift?.run;
  if (runId !== undefined) return `runs/${runId}`;
  return workspace === undefined ? "workspaces" : `workspaces/${workspace}`;
}

function bold(text: string): object {
  return { type: "text", text, style: { bold: true } };
}

/** On a line of its own, a part of a user's text could pass for another field. */
function oneShortLine(text: string): string {
  const characters = [...text.slice(0, 2 * mostFieldCharacters + 2).replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_C}]/gu, " ")];
  const shown = characters.slice(0, mostFieldCharacters).join("");
  return characters.length > mostFieldCharacters ? `${shown}…` : shown;
}

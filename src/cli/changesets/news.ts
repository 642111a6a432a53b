// Fetches what has happened in each workspace of a changeset since it was last looked at.
import type { Client } from "../../client/client.js";
import type { RunEvent } from "../../client/operations.js";
import type { Changeset, Run } from "../../client/schema.js";
import { remember } from "../../engine/collections.js";
import { LARGEST_PAGE, take, unless } from "../client/replies.js";
import { whyWaiting } from "../client/waiting.js";

export type Row = Changeset["runs"][number];

export interface News {
  readonly row: Row;
  /** Given once for each run. */
  readonly plan: string | undefined;
  /** Those of its apply. */
  readonly events: readonly RunEvent[];
  /** A new reason why its run does not start. */
  readonly waiting: string | undefined;
  /** It has just come to rest. */
  readonly hasEnded: boolean;
  /** Given at the end of a run that has something to say, since a row's diagnostics are shortened. */
  readonly run: Run | undefined;
}

interface PlanChoice {
  readonly format: "text" | "json";
  wantsPlan(row: Row): boolean;
}

/** What has been told of one run. */
interface Told {
  status?: Row["status"];
  hasPlan?: boolean;
  lastEvent?: number;
  isApplying?: boolean;
  waiting?: string | undefined;
}

const WITH_PLAN: readonly Row["runStatus"][] = ["planned", "apply_queued", "applying", "applied"];
const BEFORE_APPLY: readonly Row["runStatus"][] = ["queued", "planning", "planned", "apply_queued"];
/** So many workspaces are asked about at once. */
const BATCH = 8;

export class NewsReader {
  private readonly told = new Map<string, Told>();
  private hasLooked = false;

  /** What had come to rest in the changeset `before` is no news. */
  constructor(
    private readonly client: Client,
    private readonly choice: PlanChoice,
    before: Changeset | undefined,
  ) {
    for (const { workspace, runId, status } of before?.runs ?? []) {
      this.told.set(runId ?? workspace, { status, hasPlan: status === "waiting" });
    }
  }

  /** Upstream first. */
  async *read({ operation, runs }: Changeset): AsyncGenerator<News> {
    // While a run of its own is at work, the others are most likely waiting for its slot.
    const isStuck =
      this.hasLooked && !runs.some(({ runStatus }) => runStatus === "planning" || runStatus === "applying");
    const stuck = isStuck ? runs.find(({ runStatus }) => runStatus?.endsWith("queued")) : undefined;
    this.hasLooked = true;
    for (let start = 0; start < runs.length; start += BATCH) {
      const rows = runs.slice(start, start + BATCH);
      yield* await Promise.all(rows.map((row) => this.newsOf(row, operation === "apply", row === stuck)));
    }
  }

  private async newsOf(row: Row, isApply: boolean, isStuck: boolean): Promise<News> {
    const { workspace, runId, runStatus, status } = row;
    const told = remember(this.told, runId ?? workspace, (): Told => ({}));
    const hasEnded = status !== told.status && status !== "pending" && status !== "running";
    told.status = status;
    const news: News = { row, plan: undefined, events: [], waiting: undefined, hasEnded, run: undefined };
    if (runId === null) return news;

    const mayHaveApplied = isApply && !BEFORE_APPLY.includes(runStatus) && (hasEnded || status === "running");
    const events = mayHaveApplied ? await this.applyEvents(runId, told) : [];
    const isPlanDue = hasEnded ? WITH_PLAN.includes(runStatus) || told.isApplying : events.length > 0;
    const hasTrouble = hasEnded && (row.diagnostics.length > 0 || !WITH_PLAN.includes(runStatus));
    return {
      ...news,
      events,
      plan: isPlanDue && !told.hasPlan && this.choice.wantsPlan(row) ? await this.planOf(runId, told) : undefined,
      waiting: isStuck ? await this.newReasonToWait(runId, told) : undefined,
      run: hasTrouble ? await this.client.call("getRun", { params: { runId } }) : undefined,
    };
  }

  private planOf(runId: string, told: Told): Promise<string | undefined> {
    told.hasPlan = true;
    const request = this.client.text("getPlan", { params: { runId }, query: { format: this.choice.format } });
    // The plan of an old run may have been dropped.
    return unless("plan_not_found", request);
  }

  /** The reads of many workspaces would bury their changes, so the events before the first change are left out. */
  private async applyEvents(runId: string, told: Told): Promise<RunEvent[]> {
    const query = { after: told.lastEvent, limit: LARGEST_PAGE };
    const events = await take(this.client.items("listEvents", { params: { runId }, query }));
    told.lastEvent = events.at(-1)?.seq ?? told.lastEvent;
    if (told.isApplying) return events;
    const first = events.findIndex(({ type, action }) => type === "apply_start" && action !== "read");
    told.isApplying = first >= 0;
    return first < 0 ? [] : events.slice(first);
  }

  private async newReasonToWait(runId: string, told: Told): Promise<string | undefined> {
    const before = told.waiting;
    told.waiting = await whyWaiting(this.client, await this.client.call("getRun", { params: { runId } }));
    return told.waiting === before ? undefined : told.waiting;
  }
}

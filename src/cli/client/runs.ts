import { randomUUID } from "node:crypto";
import type { Run, RunEvent, RunRequest } from "../../service/api/schemas/runs.js";
import { type Api, ApiError } from "./api.js";

export type { Run, RunEvent, RunRequest };

export function submitRun(api: Api, workspace: string, bundle: Buffer, options: RunRequest): Promise<Run> {
  const body = new FormData();
  body.set("options", JSON.stringify(options));
  body.set("bundle", new Blob([bundle]), "bundle.tar.gz");
  const headers = { "idempotency-key": randomUUID() };
  return api.json(`/v1/workspaces/${encodeURIComponent(workspace)}/runs`, { method: "POST", body, headers });
}

/** A run that has moved on is no error: the request may be a repeat, or somebody else may have been quicker. */
export async function moveRun(
  api: Api,
  id: string,
  move: "apply" | "discard" | "cancel",
  body: object = {},
): Promise<void> {
  try {
    await api.text(`/v1/runs/${id}/${move}`, { method: "POST", body });
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "wrong_run_status")) throw error;
  }
}

/** Hands over each event of one run once, however often the connection drops. */
export class RunFollower {
  private lastEvent = 0;

  constructor(
    private readonly api: Api,
    private readonly id: string,
    private readonly onEvent: (event: RunEvent) => Promise<void>,
  ) {}

  async untilSettled(): Promise<Run> {
    for (;;) {
      const run = await this.api.json<Run>(`/v1/runs/${this.id}?wait=1`);
      await this.drainEvents();
      if (run.settled) return run;
    }
  }

  private async drainEvents(): Promise<void> {
    for (;;) {
      const { items } = await this.api.json<{ items: RunEvent[] }>(
        `/v1/runs/${this.id}/events?after=${this.lastEvent}`,
      );
      if (items.length === 0) return;
      for (const event of items) {
        await this.onEvent(event);
        this.lastEvent = event.seq;
      }
    }
  }
}

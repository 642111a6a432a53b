import { useEffect, useRef, useState } from "preact/hooks";
import { sleep } from "../../client/transport.js";
import type { Run, RunEvent } from "../../index.js";
import { type Loading, pace, useLoad } from "../requests.js";
import { useSignedIn } from "../sign-in-context.js";
import { KeptEvents } from "./kept-events.js";

export interface Activity {
  readonly events: readonly RunEvent[];
  /** Every event up to the settled run is here. */
  readonly caughtUp: boolean;
}

const redrawMilliseconds = 150;

/** Keeps a run current. The events of a settled run are fetched only with `wantsEvents`. */
export function useLiveRun(runId: string, wantsEvents: boolean): { loading: Loading<Run>; activity: Activity } {
  const { client } = useSignedIn();
  const [refresh, setRefresh] = useState<number>(pace.calm);
  const loading = useLoad((signal) => client.call("getRun", { params: { runId }, signal }), [], { refresh });
  const moving = loading.value?.settled === false;
  // A plan that waits is read again too, since others approve it and its checks answer.
  const isDue = moving || loading.value?.checking === true;
  useEffect(() => setRefresh(isDue ? pace.live : pace.calm), [isDue]);

  const kept = useRef(new KeptEvents()).current;
  const activity = useRef({ events: kept.events, caughtUp: false }).current;
  const [, redraw] = useState({});
  const following = moving || (wantsEvents && loading.value !== undefined);
  useEffect(() => {
    if (!following) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    async function follow(): Promise<void> {
      for await (const update of client.follow(runId, { after: activity.events.at(-1)?.seq ?? 0, signal })) {
        if (signal.aborted) return;
        activity.caughtUp = "settled" in update;
        if ("settled" in update) loading.reload();
        for (const event of "events" in update ? update.events : []) kept.add(event);
        activity.events = kept.events;
        redraw({});
        // Events that arrive meanwhile come as one batch.
        await sleep(redrawMilliseconds);
      }
    }
    // Reading the run meets the same failure, and shows it.
    const keepFollowing = (): Promise<void> =>
      follow().catch(() => sleep(pace.calm).then(() => (signal.aborted ? undefined : keepFollowing())));
    void keepFollowing();
    return () => controller.abort();
  }, [following, moving, loading.value?.approvedBy]);

  return { loading, activity };
}

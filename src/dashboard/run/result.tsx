import type { VNode } from "preact";
import { type Applied, describeResult, fallsShort, type ResultPart, resultParts } from "../../base/apply-result.js";
import type { Run } from "../../index.js";
import type { Tone } from "../components/badge.js";
import { formatNumber } from "../format.js";
import { pace } from "../requests.js";
import { Counts, describeCounts } from "./status.js";

type Counted = Applied & Pick<Run, "summary">;

const tones: Readonly<Record<ResultPart["kind"], Tone>> = {
  create: "good",
  update: "warn",
  delete: "bad",
  forget: "plain",
  read: "plain",
  invoke: "warn",
  running: "busy",
  failed: "bad",
  inDoubt: "swap",
  notStarted: "plain",
};

/** How often to read outcomes again. They change while the apply runs, and afterwards as its doubts are resolved. */
export function paceOfOutcomes({ result }: Applied): number {
  if (result?.running !== undefined) return pace.live;
  return result?.inDoubt ? pace.calm : 0;
}

export function describeRunCounts(run: Counted): string {
  return fallsShort(run) ? describeResult(run) : describeCounts(run.summary);
}

/** For a list: the plan's counts, or what came of them. */
export function RunCounts({ run }: { run: Counted }): VNode {
  return fallsShort(run) ? <Result run={run} /> : <Counts summary={run.summary} />;
}

/** Such as "13 created, 388 not started". */
export function Result({ run }: { run: Applied }): VNode {
  return (
    <span class="result">
      {resultParts(run).map(({ kind, count, words }, index) => [
        index > 0 && ", ",
        <span key={kind} class="toned" data-tone={tones[kind]}>
          {formatNumber(count)} {words}
        </span>,
      ])}
    </span>
  );
}

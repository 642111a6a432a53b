import type { Client } from "../../client/client.js";
import { counted } from "../../engine/render/lines.js";
import { firstFew } from "../checkout/first-few.js";
import { ask } from "../questions.js";
import { briefReviewLines } from "../show/review.js";
import { printLines } from "../terminal.js";
import type { Row } from "./news.js";

/** Shows what a plan does not, such as its commands, and asks once for all. The plans have been shown. */
export async function askToApply(client: Client, rows: readonly Row[], verb: "Apply" | "Approve"): Promise<boolean> {
  for (const { workspace, runId } of rows) {
    if (runId === null) continue;
    const review = await client.call("getReview", { params: { runId }, query: { diff: false, reveal: false } });
    printLines([{ text: `\n── ${workspace} ──\n`, style: "bold" }, ...briefReviewLines(review, runId)]);
  }
  const destroyed = rows.reduce((sum, { summary }) => sum + summary.destroy, 0);
  const loss = destroyed > 0 ? `, which destroy${rows.length > 1 ? "" : "s"} ${counted(destroyed, "object")}` : "";
  const names = firstFew(rows.map(({ workspace }) => workspace));
  return ask(`${verb} the plan${rows.length > 1 ? "s" : ""} of ${names}${loss}?`);
}

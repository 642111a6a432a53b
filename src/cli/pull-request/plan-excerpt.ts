// The part of each workspace's plan that a comment could hold.
import { Limiter } from "../../base/limiter.js";
import type { Client } from "../../client/client.js";
import type { Changes, Changeset } from "../../client/schema.js";
import { LARGEST_PAGE, unless } from "../client/replies.js";

export type Change = Changes["items"][number];

export interface PlanExcerpt {
  /** The first entries, with their diffs. The service lists the destructive ones first. */
  readonly first: Changes;
  /** What is deleted, replaced or forgotten, also beyond `first`. */
  readonly losses: readonly Change[];
  readonly deferred: readonly Change[];
}

const MOST_DIFFS = 200;
const READS_AT_ONCE = 4;

/** By workspace. Always masked, whatever the token may reveal, and never of a reader outside the repository. */
export async function readExcerpts(client: Client, { runs }: Changeset): Promise<Map<string, PlanExcerpt>> {
  const excerpts = new Map<string, PlanExcerpt>();
  await new Limiter(READS_AT_ONCE).each(runs, async ({ workspace, runId, role, hasChanges, summary }) => {
    if (runId === null || role === "outside" || !(hasChanges || summary.defer > 0)) return;
    const excerpt = await unless("plan_not_found", readExcerpt(client, runId));
    if (excerpt) excerpts.set(workspace, excerpt);
  });
  return excerpts;
}

async function readExcerpt(client: Client, runId: string): Promise<PlanExcerpt> {
  const params = { runId };
  const first = await client.call("listChanges", { params, query: { reveal: false, limit: MOST_DIFFS } });
  async function all(action: Change["action"]): Promise<readonly Change[]> {
    const known = first.items.filter((change) => change.action === action);
    if (known.length === first.counts[action]) return known;
    const query = { reveal: false, action, diff: false, limit: LARGEST_PAGE };
    return (await client.call("listChanges", { params, query })).items;
  }
  const losses = [...(await all("delete")), ...(await all("replace")), ...(await all("forget"))];
  return { first, losses, deferred: await all("defer") };
}

/**
 * Which preview of a pull request is the reviewed one.
 *
 * Whoever may plan can post a changeset that claims any pull request, so the service's list cannot say. Only a preview
 * that Plinth's own comment has shown for the last commit counts. There are several after a job is run again, and an
 * approval is of one preview. So the one with the most approvals is taken, and among equals the one shown last.
 * An older preview is safe to take, since a plan that differs from it waits.
 */
import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import { unless } from "../client/replies.js";
import type { Job } from "./host.js";

export interface Claim {
  readonly repository: string;
  readonly number: number;
  readonly commit: string;
}

/** Of the previews that a comment names, those that the service has for this very commit. Keeps their order. */
export async function readPreviews(
  client: Client,
  job: Pick<Job, "path">,
  claim: Claim,
  ids: readonly string[],
): Promise<Changeset[]> {
  const found = await Promise.all(
    ids.map((changesetId) => unless("changeset_not_found", client.call("getChangeset", { params: { changesetId } }))),
  );
  return found
    .filter((changeset) => changeset !== undefined)
    .filter(isReviewable)
    .filter(
      ({ pullRequest: its }) =>
        its?.repository === claim.repository && its.number === claim.number && its.commit === claim.commit,
    )
    .filter(({ source }) => source === null || source.repository === job.path);
}

/** One that has failed in some workspace still covers the others. */
export function isReviewable({ operation, status }: Changeset): boolean {
  return operation === "plan" && (status === "planned" || status === "failed");
}

export function approvalsOf({ runs }: Changeset): number {
  return runs.reduce((sum, { approvals }) => sum + approvals.length, 0);
}

/** Those that a rule asks for. Any number of approvals in `dev` must not outweigh the one that `prod` needs. */
function demandedApprovalsOf({ runs }: Changeset): number {
  const counts = runs
    .filter(({ role }) => role !== "outside")
    .flatMap(({ gates }) => gates.flatMap(({ approvals }) => approvals ?? []));
  return counts.reduce((sum, { given, required }) => sum + Math.min(given, required), 0);
}

/** `previews` are in the order in which they were shown. The reviewed one comes last. */
export function byStanding(previews: readonly Changeset[]): Changeset[] {
  return previews.toSorted(
    (a, b) => demandedApprovalsOf(a) - demandedApprovalsOf(b) || approvalsOf(a) - approvalsOf(b),
  );
}

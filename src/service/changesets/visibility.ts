import { can } from "../access/can.js";
import type { Principal } from "../principal.js";
import type { ChangesetRecord, Member } from "../store/changeset-record.js";
import { changesetNotFound } from "../store/changesets.js";

export function isAffected({ status }: Member): boolean {
  return status !== "left_out";
}

/** A changeset none of whose workspaces the principal may read does not exist for it, unless it is the author. */
export function requireVisible(
  principal: Principal,
  id: string,
  changeset: ChangesetRecord | undefined,
): ChangesetRecord {
  if (changeset === undefined) throw changesetNotFound(id);
  const affected = changeset.members.filter(isAffected);
  const isReadable = affected.length === 0 || affected.some(({ workspace }) => can(principal, "read", workspace));
  if (isReadable || changeset.author.principal?.id === principal.id) return changeset;
  throw changesetNotFound(id);
}

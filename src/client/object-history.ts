// Words for an object's history, which the command and the dashboard share.
import { metadataRemarks } from "../base/metadata-remarks.js";
import type { Item } from "./operations.js";

type Entry = Item<"listObjectHistory">;

/** What an entry says besides its action and its attributes, as clauses. */
export function remarksOn({ action, movedFrom, address, deposed, tainted, metadata }: Entry): string[] {
  const isNew = action === "added" || action === "replaced";
  const remarks: string[] = [];
  if (movedFrom !== null) remarks.push(`from ${movedFrom} to ${address}`);
  else if (action === "moved") remarks.push("no longer deposed");
  if (action === "deposed") remarks.push(`as ${deposed}`);
  if (isNew) return tainted ? [...remarks, "tainted"] : remarks;
  return [...remarks, ...metadataRemarks(metadata, tainted)];
}

import type { StoredObject } from "../../engine/state/state.js";
import { likePatterns } from "../patterns.js";
import { invalidCursor, type Page, type PageRequest, readSizedPage } from "./page.js";
import type { Db } from "./store.js";

export interface ObjectFilter {
  /** Patterns of names. */
  readonly workspaces: readonly string[];
  readonly deployment?: string | undefined;
  readonly type?: string | undefined;
  /** A module instance's address; empty for the root module. */
  readonly module?: string | undefined;
  /** A source address, or its last one or two parts. */
  readonly provider?: string | undefined;
  readonly id?: string | undefined;
  /** Text in the address, in any letter case, or a whole id: ids are stored only as digests. */
  readonly search?: string | undefined;
}

interface FoundRow {
  readonly workspaceId: string;
  readonly workspace: string;
  readonly deployment: string;
  readonly key: string;
  readonly content: Buffer;
}

/** The objects of the published states, by workspace and address. */
export async function searchObjects(
  db: Db,
  filter: ObjectFilter,
  page: PageRequest,
): Promise<Page<{ workspaceId: string; workspace: string; deployment: string | undefined; object: StoredObject }>> {
  const digest = (id: string | undefined): Buffer | undefined => (id === undefined ? undefined : db.keyring.digest(id));
  const text = `select w.id as "workspaceId", w.name as workspace, s.deployment, r.key, r.content
     from workspaces w
     join states s on s.workspace_id = w.id
     join state_revisions r on r.state_id = s.id and r.to_version > s.version and r.from_version <= s.version
     where w.name like any($1) and r.type is not null
       and ($2::text is null or r.type = $2)
       and ($3::text is null or r.module = $3)
       and ($4::text is null or right('/' || r.provider, length($4) + 1) = '/' || $4)
       and ($5::bytea is null or r.id_digest = $5)
       and ($10::text is null or s.deployment = $10)
       and ($11::text is null or strpos(lower(r.key collate "default"), lower($11)) > 0 or r.id_digest = $12)
       and w.name >= $6 and (w.name, s.deployment, r.key) > ($6, $7, $8)
     order by w.name, s.deployment, r.key limit $9`;
  const values = [
    likePatterns(filter.workspaces),
    filter.type,
    filter.module,
    filter.provider,
    digest(filter.id),
    ...readCursor(page.after),
    page.limit + 1,
    filter.deployment,
    filter.search,
    digest(filter.search),
  ];
  return readSizedPage(
    db,
    { text, values, order: "workspace, deployment, key", content: "content" },
    page,
    (row: FoundRow) => Buffer.from(`${row.workspace} ${row.deployment} ${row.key}`).toString("base64url"),
    (row) => ({
      workspaceId: row.workspaceId,
      workspace: row.workspace,
      deployment: row.deployment || undefined,
      object: db.keyring.openJson<StoredObject>(row.content),
    }),
  );
}

function readCursor(cursor: string | undefined): [workspace: string, deployment: string, key: string] {
  if (cursor === undefined) return ["", "", ""];
  const text = Buffer.from(cursor, "base64url").toString();
  const [workspace = "", deployment = "", ...key] = text.split(" ");
  if (key.length === 0 || text.includes("\0")) throw invalidCursor();
  return [workspace, deployment, key.join(" ")];
}

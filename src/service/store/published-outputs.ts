import { isDeepStrictEqual } from "node:util";
import type { StoredOutput } from "../../engine/state/state.js";
import type { Publication } from "../../stacks/deployments/publication.js";
import { type Db, firstRow, rows, type Transaction } from "./store.js";

/** With the number of times that they have changed. */
export async function readPublication(
  db: Db,
  workspaceId: string,
): Promise<{ version: number; outputs: StoredOutput[] }> {
  // One statement, so that the version is that of these outputs.
  const found = await rows<{ version: number; content: Buffer | null }>(
    db,
    `select w.published_version as version, p.content
     from workspaces w left join published_outputs p on p.workspace_id = w.id where w.id = $1 order by p.name`,
    [workspaceId],
  );
  const outputs = found.flatMap(({ content }) => (content ? [db.keyring.openJson<StoredOutput>(content)] : []));
  return { version: found[0]?.version ?? 0, outputs };
}

export async function readPublishedVersion(db: Db, workspaceId: string): Promise<number> {
  const text = "select published_version as version from workspaces where id = $1";
  return (await firstRow<{ version: number }>(db, text, [workspaceId]))?.version ?? 0;
}

export async function readPublishedOutputs(db: Db, workspaceId: string): Promise<StoredOutput[]> {
  return (await readPublication(db, workspaceId)).outputs;
}

/** Makes the deployments of a stack take turns at publishing, so that each sees what the other did. */
export async function holdPublication(tx: Transaction, workspaceId: string): Promise<void> {
  await rows(tx, "select from workspaces where id = $1 for no key update", [workspaceId]);
}

/** Tells whether anything is different now. The caller holds the workspace's publication. */
export async function writePublication(
  tx: Transaction,
  workspaceId: string,
  { outputs, kept }: Publication,
  { byHand }: { readonly byHand: boolean },
): Promise<boolean> {
  const stored = new Map((await readPublishedOutputs(tx, workspaceId)).map((output) => [output.name, output]));
  const changed = outputs.filter((output) => !isDeepStrictEqual(output, stored.get(output.name)));
  for (const output of changed) {
    await rows(
      tx,
      `insert into published_outputs (workspace_id, name, content) values ($1, $2, $3)
       on conflict (workspace_id, name) do update set content = excluded.content`,
      [workspaceId, output.name, tx.keyring.sealJson(output)],
    );
  }
  const text = "delete from published_outputs where workspace_id = $1 and name <> all($2) returning 1";
  const withdrawn = await rows(tx, text, [workspaceId, kept.concat(outputs.map(({ name }) => name))]);
  if (changed.length + withdrawn.length === 0) return false;
  await rows(
    tx,
    `update workspaces set published_version = published_version + 1,
       published_by_hand = case when $2 then published_version + 1 else published_by_hand end
     where id = $1`,
    [workspaceId, byHand],
  );
  return true;
}

import { firstRow, rows, type Session, type Transaction } from "./store.js";

// Bundles and plans are stored in pieces, so that no statement or row is larger than a few megabytes.

const chunkBytes = 4 * 1024 * 1024;
const owners = { bundle_chunks: "bundle_id", plan_chunks: "run_id" } as const;
type ChunkTable = keyof typeof owners;

export async function writeChunks(tx: Transaction, table: ChunkTable, owner: string, content: Buffer): Promise<void> {
  // The last chunk is short, if need be empty, so a reader knows where to stop.
  for (let position = 0; position * chunkBytes <= content.length; position++) {
    const chunk = content.subarray(position * chunkBytes, (position + 1) * chunkBytes);
    await rows(tx, `insert into ${table} (${owners[table]}, position, content) values ($1, $2, $3)`, [
      owner,
      position,
      tx.keyring.seal(chunk),
    ]);
  }
}

export async function readChunks(session: Session, table: ChunkTable, owner: string): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  for (;;) {
    const row = await firstRow<{ content: Buffer }>(
      session,
      `select content from ${table} where ${owners[table]} = $1 and position = $2`,
      [owner, chunks.length],
    );
    if (row === undefined) return undefined;
    const chunk = session.keyring.open(row.content);
    chunks.push(chunk);
    if (chunk.length < chunkBytes) return Buffer.concat(chunks);
  }
}

import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { MaintenanceError } from "../maintenance-error.js";

// A backup is gzipped lines of JSON: a header, batches of rows, and an end. Values are in Postgres's text forms, so
// ciphertext stays ciphertext and any version of Postgres reads them.

export const backupFormat = 1;

export interface Header {
  readonly kind: "plinth-backup";
  readonly format: number;
  readonly createdAt: string;
  readonly migrations: readonly string[];
}

export interface Batch {
  readonly kind: "rows";
  readonly table: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | null)[])[];
}

export interface End {
  readonly kind: "end";
  readonly rows: number;
  readonly sequences: readonly (readonly [name: string, value: string])[];
}

export type Entry = Header | Batch | End;

export function writeEntries(entries: AsyncIterable<Entry>, output: Writable): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    for await (const entry of entries) yield `${JSON.stringify(entry)}\n`;
  }
  return pipeline(lines(), createGzip({ level: 1 }), output);
}

/** Ends only once the checksum has been found right. Throws MaintenanceError. */
export async function* readEntries(input: Readable): AsyncGenerator<Entry> {
  const text = createGunzip().setEncoding("utf8");
  // Its error reaches the loop.
  pipeline(input, text).catch(() => undefined);
  try {
    let unfinished = "";
    for await (const chunk of text) {
      const [first, ...others] = (chunk as string).split("\n");
      const lines = [unfinished + first, ...others];
      unfinished = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
  } catch (cause) {
    const reason = cause instanceof SyntaxError ? "it holds something else" : (cause as Error).message;
    throw new MaintenanceError(`The file is not a whole Plinth backup: ${reason}.`, { cause });
  }
}

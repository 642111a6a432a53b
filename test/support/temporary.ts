import { chmodSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { whenOrphaned } from "./process.js";

/** Relative paths to contents. */
export type Files = Readonly<Record<string, string | Uint8Array>>;

let root: string | undefined;

/** A new directory holding the files. It is removed when this process ends. */
export function temporaryDirectory(files: Files = {}): string {
  root ??= createRoot();
  const directory = mkdtempSync(`${root}/`);
  writeFiles(directory, files);
  return directory;
}

export function writeFiles(directory: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
}

function createRoot(): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "plinth-test-")));
  // Under root, Postgres and runners are other users, who must reach their own directories.
  chmodSync(directory, 0o711);
  // The pause lets the servers that are killed at the same moment stop writing.
  whenOrphaned(["sh", "-c", 'sleep 1; chmod -R u+w "$1"; rm -rf "$1"', "sh", directory]);
  return directory;
}

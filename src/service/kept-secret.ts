import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** The secret in `file`, which is generated on first use and readable only by its owner. */
export function keptSecret(file: string, generate: () => string): string {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, `${generate()}\n`, { mode: 0o600, flush: true });
    try {
      // A link never replaces a file, so processes that start together agree on one secret.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, "utf8").trim();
}

export function adminTokenFile(dataDirectory: string): string {
  return join(dataDirectory, "admin-token");
}

export function encryptionKeyFile(dataDirectory: string): string {
  return join(dataDirectory, "encryption-key");
}

import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { chmod, mkdir, mkdtemp, readdir, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ignoreMissing } from "./source-error.js";

export type Shelf = "digests" | "downloads" | "modules" | "lookups";

const abandonedAfterMs = 24 * 3600 * 1000;

export function sha256(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}

/** Callers that ask for the same key at the same time share one piece of work. */
export class SharedWork<Result> {
  private readonly running = new Map<string, Promise<Result>>();

  run(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = this.running.get(key) ?? work().finally(() => this.running.delete(key));
    this.running.set(key, result);
    return result;
  }
}

/** Files that any number of workers may share. An entry appears whole, by a rename, or not at all. */
export class Cache {
  /** The only part that runs can read. */
  readonly providerDirectory: string;
  private readonly work = new SharedWork<Buffer>();
  private readonly sharing = new SharedWork<void>();
  private readonly digests = new Map<string, string>();

  private constructor(private readonly directory: string) {
    this.providerDirectory = join(directory, "providers");
  }

  static async open(directory: string): Promise<Cache> {
    await mkdir(join(directory, "providers"), { recursive: true });
    const cache = new Cache(await realpath(directory));
    const staging = join(directory, "staging");
    await chmod(cache.providerDirectory, 0o755);
    await mkdir(staging, { recursive: true, mode: 0o700 });
    for (const name of await readdir(staging)) {
      const stats = await stat(join(staging, name)).catch(ignoreMissing);
      if (stats && Date.now() - stats.mtimeMs > abandonedAfterMs) await removeTree(join(staging, name));
    }
    return cache;
  }

  read(shelf: Shelf, key: string): Promise<Buffer | undefined> {
    return readFile(join(this.directory, shelf, sha256(key))).catch(ignoreMissing);
  }

  async write(shelf: Shelf, key: string, bytes: Buffer | string): Promise<void> {
    await mkdir(join(this.directory, shelf), { recursive: true, mode: 0o700 });
    await this.place(join(this.directory, shelf, sha256(key)), bytes, 0o644);
  }

  /** For what never changes under its key. */
  remember(shelf: Shelf, key: string, produce: () => Promise<Buffer>): Promise<Buffer> {
    return this.work.run(`${shelf} ${key}`, async () => {
      const known = await this.read(shelf, key);
      if (known) return known;
      const bytes = await produce();
      await this.write(shelf, key, bytes);
      return bytes;
    });
  }

  /** Like `remember`, but gives the path of a file that runs can read. */
  async share(key: string, produce: () => Promise<Buffer>): Promise<string> {
    const path = join(this.providerDirectory, `${sha256(key)}.entry`);
    if (!existsSync(path)) await this.sharing.run(path, async () => this.place(path, await produce(), 0o444));
    return path;
  }

  /** SHA-256 in hex. A provider can take a gigabyte, so a file is read again only if it seems to have changed. */
  async digestOf(path: string): Promise<string> {
    const { size, mtimeNs, ino } = await stat(path, { bigint: true });
    const key = `${path} ${size} ${mtimeNs} ${ino}`;
    const digest = this.digests.get(key) ?? (await this.remember("digests", key, () => hashFile(path))).toString("hex");
    this.digests.set(key, digest);
    return digest;
  }

  /** Lends a private directory on the cache's own file system. */
  async withScratch<Result>(use: (directory: string) => Promise<Result>): Promise<Result> {
    const scratch = await mkdtemp(`${join(this.directory, "staging")}/`);
    try {
      return await use(scratch);
    } finally {
      await removeTree(scratch);
    }
  }

  private place(path: string, bytes: Buffer | string, mode: number): Promise<void> {
    return this.withScratch(async (scratch) => {
      const staged = join(scratch, "entry");
      await writeFile(staged, bytes, { flush: true });
      await chmod(staged, mode);
      await rename(staged, path);
    });
  }
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

async function hashFile(path: string): Promise<Buffer> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) hash.update(chunk);
  return hash.digest();
}

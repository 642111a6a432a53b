import { randomBytes } from "node:crypto";
import { chownSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort, runChecked, TestProcess } from "./process.js";
import { temporaryDirectory } from "./temporary.js";
import { tool } from "./toolchain.js";

const NOBODY = 65534;

export interface Postgres {
  readonly port: number;
  /** Returns the URL, with its password, of a new and empty database. */
  createDatabase(): Promise<string>;
  /** Ends the server abruptly, as a crash would. */
  stop(): Promise<void>;
  /** Starts it again after `stop`, with the same data and port. */
  start(): Promise<void>;
}

/** A private server on loopback. Only a `durable` one syncs its commits to the disk. */
export async function startPostgres({ durable = false } = {}): Promise<Postgres> {
  const binaries = dirname(realpathSync(tool("postgres")));
  const password = randomBytes(16).toString("hex");
  const directory = temporaryDirectory({ password });
  // Postgres refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) for (const path of [directory, join(directory, "password")]) chownSync(path, NOBODY, NOBODY);
  const options = { cwd: directory, env: { LC_ALL: "C" }, ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
  const cluster = ["--pgdata=data", "--username=plinth", "--pwfile=password", "--auth=scram-sha-256"];
  await runChecked(join(binaries, "initdb"), [...cluster, "--encoding=UTF8", "--no-sync"], options);

  const port = await freePort();
  const urlOf = (database: string): string => `postgres://plinth:${password}@127.0.0.1:${port}/${database}`;
  let server: TestProcess;

  async function start(): Promise<void> {
    const flags = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", ...(durable ? [] : ["-F"])];
    server = new TestProcess(join(binaries, "postgres"), flags, { ...options, orphanSignal: "QUIT" });
    await server.until("Postgres is ready", () => server.output.includes("ready to accept connections"));
  }

  async function createDatabase(): Promise<string> {
    const name = `test_${randomBytes(6).toString("hex")}`;
    await query(urlOf("postgres"), `create database ${name}`);
    return urlOf(name);
  }

  async function stop(): Promise<void> {
    await server.stop("SIGQUIT");
  }

  await start();
  return { port, createDatabase, start, stop };
}

/** Runs one statement on a connection of its own. */
export async function query<Row = Record<string, unknown>>(
  url: string,
  text: string,
  values: unknown[] = [],
): Promise<Row[]> {
  const { default: pg } = await import("pg");
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

import { randomBytes } from "node:crypto";
import { freePort, TestProcess } from "./process.js";
import { temporaryDirectory } from "./temporary.js";
import { tool } from "./toolchain.js";

export interface Redis {
  /** With its password. */
  readonly url: string;
  stop(): Promise<void>;
  /** Starts it again after `stop`, empty, on the same port. */
  start(): Promise<void>;
}

/** A private server on loopback that keeps nothing on the disk. */
export async function startRedis(): Promise<Redis> {
  const program = tool("redis-server");
  const password = randomBytes(16).toString("hex");
  const port = await freePort();
  const cwd = temporaryDirectory({ "redis.conf": `bind 127.0.0.1\nport ${port}\nrequirepass ${password}\nsave ""\n` });
  let server: TestProcess;

  async function start(): Promise<void> {
    server = new TestProcess(program, ["redis.conf"], { cwd });
    await server.until("Redis is ready", () => server.output.includes("Ready to accept connections"));
  }

  async function stop(): Promise<void> {
    await server.stop("SIGKILL");
  }

  await start();
  return { url: `redis://:${password}@127.0.0.1:${port}`, start, stop };
}

import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface Pipe {
  readonly reader: Socket;
  /** A file descriptor to give to a child, and then to close. */
  readonly writer: number;
}

/**
 * A real pipe. Node gives a child sockets, one for each stream: scripts could not open `/dev/stderr`, and the order
 * between their output and their errors would be lost.
 */
export async function openPipe(): Promise<Pipe> {
  const directory = await mkdtemp(join(tmpdir(), "plinth-pipe-"));
  const path = join(directory, "output");
  try {
    await promisify(execFile)("/bin/sh", ["-c", 'command -p mkfifo "$0"', path], { env: {} });
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    return { reader: new Socket({ fd, readable: true, writable: false }), writer };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

import { accessSync, constants } from "node:fs";
import { Socket } from "node:net";
import { fetchSchemaBytes } from "../../providers/plugin/schema-bytes.js";
import { Channel } from "../channel.js";
import { channelDescriptor, type WorkerChannel } from "../protocol.js";
import { performPhase } from "./perform.js";
import { warmUp } from "./warm-up.js";

// The runner: it loads everything, waits for one task, and is killed when that is done.

// Without a listener, this signal would open a debugger on the network that all runs share.
process.on("SIGUSR1", () => {});
process.umask(0o022);

const channel: WorkerChannel = new Channel(new Socket({ fd: channelDescriptor }), Number.POSITIVE_INFINITY);
const cancellation = new AbortController();
const assigned = new AbortController();
let warming: Promise<void> | undefined;

channel.closed.then(() => process.exit(1));
channel.serve({
  greet: async ({ paths }) => ({ unreadable: paths.filter((path) => !isReadable(path)) }),
  warm: async () => {
    // Only speed depends on it.
    warming = warmUp(assigned.signal).catch(() => {});
    await warming;
    return {};
  },
  run: async (assignment) => {
    assigned.abort();
    await warming;
    process.env.TMPDIR = assignment.paths.temporary;
    return performPhase(assignment, channel, cancellation);
  },
  cancel: async () => {
    cancellation.abort();
    return {};
  },
  describe: async ({ executable, paths }) => {
    assigned.abort();
    await warming;
    process.env.TMPDIR = paths.temporary;
    return { schema: await fetchSchemaBytes(executable) };
  },
});

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

import { accessSync, constants, mkdirSync } from "node:fs";
import { Socket } from "node:net";
import { fetchSchemaBytes } from "../../providers/plugin/schema-bytes.js";
import { Channel } from "../channel.js";
import { channelDescriptor, type WorkerChannel } from "../protocol.js";
import { memoryInUse } from "../sandbox/memory.js";
import { performPhase } from "./perform.js";
import { Plugins } from "./plugins.js";
import { warmUp } from "./warm-up.js";

// The runner: it loads everything, waits for one task, and is killed when that is done.

// Without a listener, this signal would open a debugger on the network that all runs share.
process.on("SIGUSR1", () => {});
process.umask(0o022);

const channel: WorkerChannel = new Channel(new Socket({ fd: channelDescriptor }), Number.POSITIVE_INFINITY);
const plugins = new Plugins(channel);
const cancellation = new AbortController();
const assigned = new AbortController();
let warming: Promise<unknown> | undefined;

channel.closed.then(() => process.exit(1));
channel.serve({
  greet: async ({ paths }) => ({ unreadable: paths.filter((path) => !isReadable(path)) }),
  warm: async () => {
    // Only speed depends on it.
    warming = warmUp(assigned).catch(() => {});
    await warming;
    return {};
  },
  stock: async ({ plugins: wanted, paths, baseEnv }) => {
    mkdirSync(paths.bundle, { recursive: true });
    const pids = await plugins.stock(wanted, { workingDirectory: paths.bundle, env: baseEnv });
    return { sizes: await Promise.all(pids.map((pid) => (pid === undefined ? 0 : memoryInUse(pid)))) };
  },
  run: async (assignment) => {
    assigned.abort();
    await warming;
    process.env.TMPDIR = assignment.paths.temporary;
    return performPhase(assignment, channel, plugins, cancellation);
  },
  finish: async () => {
    await plugins.finish();
    return {};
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

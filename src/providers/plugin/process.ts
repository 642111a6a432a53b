import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve as resolvePath } from "node:path";
import type { Readable } from "node:stream";
import { messageOf } from "../../base/thrown.js";
import { withinTime } from "../../base/time-limit.js";
import { readLines } from "../lines.js";
import { ProcessGroup, prepareWatchdog } from "../process-group.js";
import { ProviderFailure, ProviderGone } from "../provider.js";
import type { RunContext } from "../run-context.js";
import { CrashOutput } from "./crash-output.js";
import { type Protocol, parseHandshake, pluginEnvironment } from "./handshake.js";
import { Http2Transport } from "./http2/client.js";
import { logLevel, logReader } from "./log.js";
import { encodeMessage, type Fields, Message } from "./protobuf.js";
import { CallError } from "./transport.js";

export interface LaunchOptions extends RunContext {
  /** The provider's source address, which failures name. */
  readonly address: string;
  readonly executable: string;
  /** Is given each line of its log, if `env` turns that on. */
  readonly log?: ((line: string) => void) | undefined;
}

const HANDSHAKE_LIMIT_MS = 60_000;
const EXIT_LIMIT_MS = 2_000;
// A socket's path must fit in 103 bytes on macOS, and 107 on Linux. A plugin's is `/plugin` and up to ten digits.
const LONGEST_SOCKET_DIRECTORY = 86;
const LONGEST_SOCKET_PARENT = 60;

const PROTOCOL_5_NAMES: ReadonlyMap<string, string> = new Map([
  ["GetProviderSchema", "GetSchema"],
  ["ValidateProviderConfig", "PrepareProviderConfig"],
  ["ValidateResourceConfig", "ValidateResourceTypeConfig"],
  ["ValidateDataResourceConfig", "ValidateDataSourceConfig"],
  ["ConfigureProvider", "Configure"],
  ["StopProvider", "Stop"],
]);

/** A running plugin. It knows nothing of schemas or runs, so it can be started before it is needed. */
export class PluginProcess {
  private closing: Promise<void> | undefined;
  private killedBecause: string | undefined;
  private callsInFlight = 0;

  private constructor(
    readonly address: string,
    readonly protocol: Protocol,
    private readonly child: PluginChild,
    private readonly socket: Socket,
    private readonly transport: Http2Transport,
  ) {}

  /**
   * Throws ProviderFailure, and leaves nothing running, if the plugin does not come up. The process exists when this
   * returns its promise, so it starts up while the caller computes.
   */
  static async launch(options: LaunchOptions): Promise<PluginProcess> {
    const parent = Buffer.byteLength(tmpdir()) > LONGEST_SOCKET_PARENT ? "/tmp" : tmpdir();
    const socketDirectory = mkdtempSync(join(parent, "plinth-plugin-"));
    let child: PluginChild | undefined;
    try {
      child = new PluginChild(withShortTemporary(options, socketDirectory), socketDirectory);
      const line = await withinTime(HANDSHAKE_LIMIT_MS, child.firstLine);
      if (line === undefined) throw new Error(`it gave no handshake within ${HANDSHAKE_LIMIT_MS / 1000} seconds`);
      const { protocol, endpoint } = parseHandshake(line);
      const socket = connect(endpoint);
      await once(socket, "connect");
      const transport = new Http2Transport(socket);
      // What a plugin prints goes to this stream, and blocks the plugin once nobody reads it.
      transport.drain("/plugin.GRPCStdio/StreamStdio");
      return new PluginProcess(options.address, protocol, child, socket, transport);
    } catch (error) {
      await (child?.kill() ?? rm(socketDirectory, { recursive: true, force: true }));
      throw new ProviderFailure(
        `Provider ${options.address} did not start: ${messageOf(error)}.${child?.lastWords() ?? ""}`,
        {
          cause: error,
        },
      );
    }
  }

  get pid(): number | undefined {
    return this.child.process.pid;
  }

  get isRunning(): boolean {
    return this.closing === undefined && !this.socket.destroyed;
  }

  get isBusy(): boolean {
    return this.callsInFlight > 0;
  }

  /** Calls a method by its name in protocol 6 and reads the reply. Throws ProviderFailure. */
  async call<T>(method: string, request: Fields, read: (reply: Message) => T): Promise<T> {
    const reply = await this.send(method, request, (path, bytes) => this.transport.call(path, bytes));
    try {
      return read(new Message(reply));
    } catch (error) {
      throw this.invalidReply(method, error);
    }
  }

  /** As `call`, for a method whose replies are a stream. `read` is given each as it comes, and returns whether it wants more. */
  async stream(method: string, request: Fields, read: (reply: Message) => boolean): Promise<void> {
    let failure: ProviderFailure | undefined;
    const receive = (reply: Buffer): boolean => {
      try {
        return read(new Message(reply));
      } catch (error) {
        failure = this.invalidReply(method, error);
        return false;
      }
    };
    await this.send(method, request, (path, bytes) => this.transport.stream(path, bytes, receive));
    if (failure) throw failure;
  }

  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  /** Ends it at once. The calls in flight fail, and give the reason, a clause. */
  kill(reason: string): Promise<void> {
    this.killedBecause = reason;
    this.closing ??= this.cutOff();
    return this.closing;
  }

  private async send<T>(
    method: string,
    request: Fields,
    begin: (path: string, bytes: Buffer) => Promise<T>,
  ): Promise<T> {
    const name = this.protocol === 5 ? (PROTOCOL_5_NAMES.get(method) ?? method) : method;
    const bytes = encodeMessage(request);
    const Failure = this.socket.destroyed ? ProviderGone : ProviderFailure;
    this.callsInFlight++;
    try {
      return await begin(`/tfplugin${this.protocol}.Provider/${name}`, bytes);
    } catch (error) {
      throw new Failure(`Provider ${this.address} ${await this.explain(method, error)}`, { cause: error });
    } finally {
      this.callsInFlight--;
    }
  }

  private invalidReply(method: string, cause: unknown): ProviderFailure {
    return new ProviderFailure(`Provider ${this.address} gave an invalid reply to ${method}: ${messageOf(cause)}.`, {
      cause,
    });
  }

  private async shutDown(): Promise<void> {
    // A plugin cuts this call off as it exits, so only the exit counts.
    this.transport.call("/plugin.GRPCController/Shutdown", Buffer.alloc(0)).catch(() => {});
    await withinTime(EXIT_LIMIT_MS, this.child.ended);
    await this.cutOff();
  }

  private async cutOff(): Promise<void> {
    await this.child.kill();
    this.socket.destroy();
  }

  private async explain(method: string, error: unknown): Promise<string> {
    if (error instanceof CallError && error.status !== undefined) return `failed ${method}: ${error.message}`;
    if (this.killedBecause !== undefined) return `was killed before it answered ${method}: ${this.killedBecause}.`;
    if (this.closing !== undefined) return `was shut down before it answered ${method}.`;
    const ending = await withinTime(EXIT_LIMIT_MS, this.child.ended);
    if (ending !== undefined) return `crashed before it answered ${method}: ${ending}.${this.child.lastWords()}`;
    return `did not answer ${method}: ${messageOf(error)}.`;
  }
}

/**
 * Providers built before August 2023 ignore PLUGIN_UNIX_SOCKET_DIR, and put their socket in TMPDIR. If that is too long
 * for one, they are given a short link to it, so their other files still go where they were meant to.
 */
function withShortTemporary(options: LaunchOptions, socketDirectory: string): LaunchOptions {
  const { env, workingDirectory } = options;
  if (env.TMPDIR === undefined || Buffer.byteLength(env.TMPDIR) <= LONGEST_SOCKET_DIRECTORY) return options;
  const link = join(socketDirectory, "tmp");
  symlinkSync(resolvePath(workingDirectory, env.TMPDIR), link);
  return { ...options, env: { ...env, TMPDIR: link } };
}

/** The operating system's side of a plugin: its process group, its output and its socket's directory. */
class PluginChild {
  /** Rejects if the process ends without printing one. */
  readonly firstLine: Promise<string>;
  /** How the process ended, as a clause. */
  readonly ended: Promise<string>;
  readonly process: ChildProcessByStdio<null, Readable, Readable>;
  private readonly group: ProcessGroup | undefined;
  private readonly output = new CrashOutput();

  constructor(
    options: LaunchOptions,
    private readonly socketDirectory: string,
  ) {
    const name = options.address.slice(options.address.lastIndexOf("/") + 1);
    // Node would refuse it too, but quote the value.
    const invalid = Object.entries(options.env).find(([, value]) => value.includes("\0"));
    if (invalid !== undefined) throw new Error(`the environment variable ${invalid[0]} holds a zero byte`);
    prepareWatchdog();
    const child = spawn(options.executable, [], {
      cwd: options.workingDirectory,
      detached: true,
      env: pluginEnvironment(name, options.env, socketDirectory),
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.process = child;
    this.group = child.pid === undefined ? undefined : new ProcessGroup(child.pid);
    this.ended = new Promise((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) => resolve(`it cannot be executed (${error.code})`));
      child.on("exit", (code, signal) => {
        this.group?.signal("SIGKILL");
        this.group?.release();
        const ending = signal === null ? `it exited with status ${code}` : `it was killed by ${signal}`;
        // Its last output may still be on the way, unless a process that left the group holds the pipe open.
        const drained = new Promise((done) => child.once("close", done));
        withinTime(EXIT_LIMIT_MS / 2, drained).then(() => resolve(ending));
      });
    });
    // Both pipes are read to the end: a full one would hang the plugin.
    const level = logLevel(name, options.env);
    const log = level && options.log && logReader(name, level, options.log);
    readLines(child.stderr, (line) => {
      this.output.add(line);
      log?.(line);
    });
    this.firstLine = new Promise((resolve, reject) => {
      readLines(child.stdout, (line) => {
        this.output.isStarting = false;
        resolve(line);
      });
      this.ended.then((ending) => reject(new Error(ending)));
    });
  }

  /** Text to append to a failure's message. */
  lastWords(): string {
    const { socketError } = this.output;
    if (socketError !== undefined) {
      return ` It could not open its socket, which older providers put in TMPDIR: ${socketError}.`;
    }
    const text = this.output.text();
    return text === "" ? "" : `\n\nIts last output was:\n${text}`;
  }

  async kill(): Promise<void> {
    this.group?.signal("SIGKILL");
    await withinTime(EXIT_LIMIT_MS, this.ended);
    this.process.stdout.destroy();
    this.process.stderr.destroy();
    await rm(this.socketDirectory, { recursive: true, force: true }).catch(() => {});
  }
}

import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, ClientChannel, ConnectConfig } from "ssh2";
import { Refusal } from "../arguments.js";
import type { ProvisionRequest } from "../provisioner.js";
import { type Connection, invalidConnection, type SshHost } from "./connection.js";
import { readablePrivateKey, readHostKey } from "./ssh-keys.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 10_000;
const ATTEMPT_LIMIT_MS = 20_000;
const KEEPALIVE_MS = 10_000;
const MISSED_KEEPALIVES = 12;

export interface RemoteCommand {
  readonly channel: ClientChannel;
  /** Undefined if the command was killed or the connection was lost. Its output must be read for this to settle. */
  readonly status: Promise<number | undefined>;
}

/** Connects, does the work, and disconnects. Every failure, cancellation included, is a Refusal. */
export async function withSshSession(
  connection: Connection,
  { signal, output }: ProvisionRequest,
  work: (session: SshSession) => Promise<void>,
): Promise<void> {
  const session = new SshSession(connection);
  const close = (): void => session.close();
  signal.addEventListener("abort", close);
  try {
    const { target, bastion } = connection;
    output(`Connecting over SSH to ${describe(target)}${bastion ? ` through ${describe(bastion)}` : ""}`);
    await session.open(signal);
    output("Connected");
    await work(session);
  } catch (error) {
    if (signal.aborted) throw new Refusal("Provisioner cancelled", "The run was cancelled.");
    if (error instanceof Refusal) throw error;
    throw new Refusal("SSH connection failed", `${error instanceof Error ? error.message : String(error)}.`);
  } finally {
    signal.removeEventListener("abort", close);
    close();
  }
}

export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function describe({ user, host, port, hostKey }: SshHost): string {
  return `${user}@${host} port ${port} (host key ${hostKey === undefined ? "not checked" : "checked"})`;
}

export class SshSession {
  /** The bastion, if there is one, and then the target. */
  private clients: Client[] = [];

  constructor(private readonly connection: Connection) {}

  /** Keeps trying until the timeout, even if the login is refused: a new machine may still be installing its keys. */
  async open(signal: AbortSignal): Promise<void> {
    const { target, bastion, timeoutMs } = this.connection;
    const deadline = Date.now() + timeoutMs;
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
      try {
        const tunnel = bastion && (await forward(await this.logIn(bastion, undefined, signal), target));
        await this.logIn(target, tunnel, signal);
        return;
      } catch (error) {
        this.close();
        if (error instanceof Refusal || Date.now() >= deadline) throw error;
      }
      await sleep(Math.max(0, Math.min(delay, deadline - Date.now())), undefined, { signal });
    }
  }

  /** With a terminal, errors are part of the output, and the command is hung up on when the session closes. */
  start(command: string, { terminal }: { readonly terminal: boolean }): Promise<RemoteCommand> {
    return new Promise((resolve, reject) => {
      const client = this.clients.at(-1);
      if (client === undefined) throw new Error("The connection is closed");
      client.exec(command, { pty: terminal && { term: "xterm", cols: 80, rows: 40 } }, (error, channel) => {
        if (error) return reject(error);
        const status = new Promise<number | undefined>((done) => {
          channel.on("close", (code: number | null | undefined) => done(code ?? undefined));
        });
        // A broken channel shows as a missing status.
        channel.on("error", () => {});
        resolve({ channel, status });
      });
    });
  }

  close(): void {
    for (const client of this.clients.toReversed()) client.end().destroy();
    this.clients = [];
  }

  private async logIn(host: SshHost, tunnel: Duplex | undefined, signal: AbortSignal): Promise<Client> {
    const { default: ssh2 } = await import("ssh2");
    signal.throwIfAborted();
    const privateKey = host.privateKey && readablePrivateKey(host.privateKey);
    if (privateKey !== undefined) {
      const parsed = ssh2.utils.parseKey(privateKey);
      if (parsed instanceof Error || !parsed.isPrivateKey()) {
        throw invalidConnection(
          "A private key must be the text of a key in PEM or OpenSSH format, with no passphrase.",
        );
      }
    }
    const hostKey = host.hostKey === undefined ? undefined : readHostKey(host.hostKey);
    const { agentSocket, timeoutMs } = this.connection;
    const client = new ssh2.Client();
    this.clients.push(client);
    return new Promise((resolve, reject) => {
      const config: ConnectConfig = {
        host: host.host,
        port: host.port,
        sock: tunnel,
        username: host.user,
        password: host.password,
        tryKeyboard: host.password !== undefined,
        privateKey,
        agent: agentSocket,
        agentForward: agentSocket !== undefined && host === this.connection.target,
        algorithms: hostKey && { serverHostKey: hostKey.algorithms },
        hostVerifier: (offered: Buffer): boolean => {
          if (hostKey === undefined || hostKey.bytes.equals(offered)) return true;
          reject(new Refusal("SSH host key mismatch", `${host.host} has another host key than the configured one.`));
          return false;
        },
        readyTimeout: Math.min(Math.max(timeoutMs, 1000), ATTEMPT_LIMIT_MS),
        keepaliveInterval: KEEPALIVE_MS,
        keepaliveCountMax: MISSED_KEEPALIVES,
      };
      client.on("keyboard-interactive", (_name, _instructions, _language, prompts, answer) => {
        answer(prompts.map(() => host.password ?? ""));
      });
      client.on("error", (error) => {
        // After an error of the agent, the other ways to log in are still tried.
        if (error.level !== "agent") reject(error);
      });
      client.on("close", () => reject(new Error(`${host.host} closed the connection`)));
      client.on("ready", () => resolve(client.setNoDelay(true))).connect(config);
    });
  }
}

function forward(bastion: Client, { host, port }: SshHost): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    bastion.forwardOut("127.0.0.1", 0, host, port, (error, channel) => (error ? reject(error) : resolve(channel)));
  });
}

import type { NetConnectOpts } from "node:net";
import { logLevel, ownLogVariable } from "./log.js";
import { WireError } from "./protobuf.js";

export type Protocol = 5 | 6;

export interface Handshake {
  readonly protocol: Protocol;
  readonly endpoint: NetConnectOpts;
}

const MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const LOOPBACK_ADDRESS = /^(?:(127(?:\.\d+){3}|localhost)|\[(::1)\]):(\d+)$/;

/** A provider logs everything unless it is told not to, which costs 40% of its CPU time. */
function silence(name: string): Record<string, string> {
  const variables = ["", "_PROTO", "_FRAMEWORK", "_HELPER_SCHEMA", "_MUX"].map((part) => `TF_LOG_SDK${part}`);
  return Object.fromEntries([...variables, ownLogVariable(name)].map((variable) => [variable, "off"]));
}

/** The environment of a plugin for the provider type `name`. The caller's may change the tuning, not the handshake. */
export function pluginEnvironment(
  name: string,
  env: Readonly<Record<string, string>>,
  socketDirectory: string,
): NodeJS.ProcessEnv {
  return {
    ...(logLevel(name, env) === undefined && silence(name)),
    // Default garbage collection costs a provider 30% of its CPU time.
    GOGC: "400",
    ...env,
    TF_PLUGIN_MAGIC_COOKIE: MAGIC_COOKIE,
    PLUGIN_PROTOCOL_VERSIONS: "5,6",
    PLUGIN_UNIX_SOCKET_DIR: socketDirectory,
    PLUGIN_CLIENT_CERT: undefined,
    PLUGIN_MULTIPLEX_GRPC: undefined,
  };
}

/** Reads a plugin's first line, such as `1|6|unix|/tmp/plugin123|grpc|`. */
export function parseHandshake(line: string): Handshake {
  const [version, protocol, network, address, rpc, certificate] = line.trim().split("|");
  if (version !== "1" || address === undefined) {
    throw new WireError(`it printed ${JSON.stringify(line.slice(0, 200))} in place of a plugin handshake`);
  }
  if (protocol !== "5" && protocol !== "6") {
    throw new WireError(`it speaks plugin protocol ${protocol}, and only 5 and 6 are supported`);
  }
  if (rpc !== "grpc") throw new WireError("it does not speak gRPC");
  if (certificate) throw new WireError("it insists on TLS, which is not supported for plugins");
  return { protocol: protocol === "5" ? 5 : 6, endpoint: parseEndpoint(network, address) };
}

function parseEndpoint(network: string | undefined, address: string): NetConnectOpts {
  if (network === "unix") return { path: address };
  const match = network === "tcp" ? LOOPBACK_ADDRESS.exec(address) : null;
  if (match === null) throw new WireError("it listens neither on a unix socket nor on a loopback address");
  return { host: match[1] ?? match[2], port: Number(match[3]), noDelay: true };
}

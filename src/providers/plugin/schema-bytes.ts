import { fstatSync, openSync, readSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { withinTime } from "../../base/time-limit.js";
import { ProviderFailure } from "../provider.js";
import { MAP_ENTRY, METHODS } from "./fields.js";
import type { Protocol } from "./handshake.js";
import { PluginProcess } from "./process.js";
import { encodeMessage, Message, WireError } from "./protobuf.js";
import { readDiagnostics } from "./replies.js";
import { CallError, STATUS_UNIMPLEMENTED } from "./transport.js";

/** Rises whenever the layout of the bytes or the choice of their parts changes, so that a cache can tell old entries apart. */
export const SCHEMA_FORMAT = 3;

const FETCH_LIMIT_MS = 300_000;

export type Section = "managed" | "data" | "ephemeral" | "functions" | "identities" | "actions" | "lists";

/** A provider's schema with each part still encoded. */
export interface EncodedSchema {
  readonly protocol: Protocol;
  readonly config: Message;
  readonly meta: Message | undefined;
  readonly capabilities: Message;
  names(section: Section): string[];
  find(section: Section, name: string): Message | undefined;
}

type IndexEntry = readonly [name: string, start: number, length: number];
type Index = Readonly<Record<Section, readonly IndexEntry[]>>;

/** A Buffer, or a file that is read like one. */
export interface StoredBytes {
  readonly length: number;
  subarray(start: number, end: number): Buffer;
}

// The stored form is the length of a head, the head as a protobuf message, and the parts that its index points to.
const LENGTH_SIZE = 4;
const STORED = { format: 1, protocol: 2, config: 3, meta: 4, capabilities: 5, index: 6, partsSize: 7 } as const;

/** Runs a plugin, with no environment, for its schemas. The result is for `readSchema`. Throws ProviderFailure. */
export async function fetchSchemaBytes(executable: string): Promise<Buffer> {
  const home = await mkdtemp(join(tmpdir(), "plinth-schema-"));
  const address = basename(executable);
  const env = { HOME: home, PATH: process.env.PATH ?? "" };
  let plugin: PluginProcess | undefined;
  try {
    plugin = await PluginProcess.launch({ address, executable: resolve(executable), env, workingDirectory: home });
    const bytes = await withinTime(FETCH_LIMIT_MS, requestSchemas(plugin));
    if (bytes === undefined) throw new ProviderFailure(`Provider ${address} did not send its schema in time.`);
    return bytes;
  } finally {
    await plugin?.close();
    await rm(home, { recursive: true, force: true });
  }
}

async function requestSchemas(plugin: PluginProcess): Promise<Buffer> {
  const field = METHODS.GetProviderSchema.reply;
  const identityField = METHODS.GetResourceIdentitySchemas.reply;
  const schema = await plugin.call("GetProviderSchema", {}, (reply) => withoutErrors(reply, field));
  const identities = await plugin
    .call("GetResourceIdentitySchemas", {}, (reply) =>
      withoutErrors(reply, identityField).messages(identityField.identities),
    )
    .catch((error: Error) => {
      if (error.cause instanceof CallError && error.cause.status === STATUS_UNIMPLEMENTED) return [];
      throw error;
    });

  const parts: Buffer[] = [];
  let size = 0;
  const append = (entries: readonly Message[]): IndexEntry[] =>
    entries.map((entry) => {
      const part = entry.bytes(MAP_ENTRY.value);
      parts.push(part);
      size += part.length;
      return [entry.string(MAP_ENTRY.key), size - part.length, part.length];
    });
  const index: Index = {
    managed: append(schema.messages(field.managed)),
    data: append(schema.messages(field.data)),
    functions: append(schema.messages(field.functions)),
    ephemeral: append(schema.messages(field.ephemeral)),
    identities: append(identities),
    actions: append(schema.messages(field.actions)),
    lists: append(schema.messages(field.lists)),
  };
  const head = encodeMessage({
    [STORED.format]: SCHEMA_FORMAT,
    [STORED.protocol]: plugin.protocol,
    [STORED.config]: schema.bytes(field.config),
    [STORED.meta]: schema.has(field.meta) ? schema.bytes(field.meta) : undefined,
    [STORED.capabilities]: schema.bytes(field.capabilities),
    [STORED.index]: JSON.stringify(index),
    [STORED.partsSize]: size,
  });
  const length = Buffer.alloc(LENGTH_SIZE);
  length.writeUInt32BE(head.length);
  return Buffer.concat([length, head, ...parts]);
}

function withoutErrors(reply: Message, field: { readonly diagnostics: number }): Message {
  const error = readDiagnostics(reply, field.diagnostics).find(({ severity }) => severity === "error");
  if (error !== undefined) throw new WireError(`${error.summary} (${error.detail})`);
  return reply;
}

/** Reads only what is asked for. The file stays open, since another agent may put a new one in its place. */
export function openSchemaFile(path: string): StoredBytes {
  const descriptor = openSync(path, "r");
  return {
    length: fstatSync(descriptor).size,
    subarray(start, end): Buffer {
      const bytes = Buffer.allocUnsafe(end - start);
      return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
    },
  };
}

/** Throws WireError if the bytes are not what this version of `fetchSchemaBytes` returns. */
export function openSchemaBytes(bytes: StoredBytes): EncodedSchema {
  const headLength = bytes.length < LENGTH_SIZE ? 0 : bytes.subarray(0, LENGTH_SIZE).readUInt32BE();
  const partsStart = LENGTH_SIZE + headLength;
  const stored = new Message(bytes.subarray(LENGTH_SIZE, partsStart > bytes.length ? LENGTH_SIZE : partsStart));
  if (
    stored.integer(STORED.format) !== SCHEMA_FORMAT ||
    partsStart + stored.integer(STORED.partsSize) !== bytes.length
  ) {
    throw new WireError("the stored provider schema is damaged or has another format");
  }
  const index: Index = JSON.parse(stored.string(STORED.index));
  return {
    protocol: stored.integer(STORED.protocol) === 5 ? 5 : 6,
    config: stored.message(STORED.config),
    meta: stored.has(STORED.meta) ? stored.message(STORED.meta) : undefined,
    capabilities: stored.message(STORED.capabilities),
    names: (section) => index[section].map(([name]) => name).sort(),
    find(section, name): Message | undefined {
      // A run uses few types, each once: searching costs less than building a map of thousands.
      const entry = index[section].find(([candidate]) => candidate === name);
      return entry && new Message(bytes.subarray(partsStart + entry[1], partsStart + entry[1] + entry[2]));
    },
  };
}

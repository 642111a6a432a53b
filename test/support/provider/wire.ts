// The test providers spell out the protocol's field numbers. If they shared src/providers/plugin/fields.ts, a wrong
// number there would be wrong on both sides, and no test would notice.

import { createServer, type ServerHttp2Stream } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { AttributeSchema, BlockSchema } from "../../../src/language/expressions/schema.js";
import { impliedType } from "../../../src/language/expressions/schema-type.js";
import { stringifyJson } from "../../../src/language/values/json.js";
import { typeToJson } from "../../../src/language/values/json-value.js";
import type { Type } from "../../../src/language/values/type.js";
import type { Value } from "../../../src/language/values/value.js";
import { decodeDynamicValue } from "../../../src/providers/plugin/decode-value.js";
import { encodeValue } from "../../../src/providers/plugin/encode-value.js";
import { encodeMessage, type Fields, Message } from "../../../src/providers/plugin/protobuf.js";
import { frameMessage } from "../../../src/providers/plugin/transport.js";

/** By the last part of a call's path. A list of replies is sent as a stream. */
export type Handlers = Readonly<Record<string, (request: Message) => Fields | Fields[] | Promise<Fields | Fields[]>>>;

const NESTINGS = { single: 1, list: 2, set: 3, map: 4, group: 5 } as const;

/** Listens as a plugin of protocol 6, and prints the handshake. */
export function serve(handlers: Handlers): void {
  const socket = join(process.env.PLUGIN_UNIX_SOCKET_DIR ?? "/tmp", `lab${process.pid}`);
  createServer()
    .on("stream", async (stream: ServerHttp2Stream, headers) => {
      stream.on("error", () => {});
      const request = await buffer(stream).catch(() => undefined);
      const handler = handlers[String(headers[":path"]).split("/").at(-1) ?? ""];
      const reply = request && (await handler?.(new Message(request.subarray(5))));
      if (stream.destroyed) return;
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": reply === undefined ? "12" : "0" }));
      stream.end(Buffer.concat([reply ?? []].flat().map((each) => frameMessage(encodeMessage(each)))));
    })
    .listen(socket, () => console.log(`1|6|unix|${socket}|grpc|`));
}

export function decode(message: Message, schema: BlockSchema): Value {
  return decodeDynamicValue(message, impliedType(schema));
}

export function encode(value: Value, schema: BlockSchema): Fields {
  return { 1: encodeValue(value, impliedType(schema)) };
}

export function error(summary: string, attribute?: string): Fields {
  return { 1: 1, 2: summary, 3: "The lab provider says so.", 4: attribute === undefined ? undefined : path(attribute) };
}

export function path(attribute: string): Fields {
  return { 1: { 1: attribute } };
}

export function typeField(type: Type): string {
  return stringifyJson(typeToJson(type));
}

export function schemaMessage(schema: BlockSchema, version = 0): Fields {
  return { 1: version, 2: blockMessage(schema) };
}

function blockMessage({ attributes, blocks }: BlockSchema): Fields {
  return {
    2: Array.from(attributes, attributeMessage),
    3: Array.from(blocks, ([name, { block, nesting }]) => ({ 1: name, 2: blockMessage(block), 3: NESTINGS[nesting] })),
  };
}

function attributeMessage([name, attribute]: readonly [string, AttributeSchema]): Fields {
  const { nested } = attribute;
  return {
    1: name,
    2: nested === undefined ? typeField(attribute.type) : undefined,
    4: attribute.required,
    5: attribute.optional,
    6: attribute.computed,
    7: attribute.sensitive,
    10: nested && { 1: Array.from(nested.attributes, attributeMessage), 3: NESTINGS[nested.nesting] },
    11: attribute.writeOnly,
  };
}

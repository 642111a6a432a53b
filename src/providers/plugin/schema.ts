import type {
  AttributeSchema,
  BlockSchema,
  NestedAttributes,
  NestedBlockSchema,
} from "../../language/expressions/schema.js";
import { parseJson } from "../../language/values/json.js";
import { typeFromJson } from "../../language/values/json-value.js";
import { sortedByKey } from "../../language/values/text.js";
import type { Type } from "../../language/values/type.js";
import type {
  IdentitySchema,
  ProviderFunctionParameter,
  ProviderFunctionSchema,
  ProviderSchema,
  ResourceMode,
  ResourceSchema,
} from "../provider.js";
import { attribute, block, nestedAttributesType } from "../schema-builder.js";
import type { Protocol } from "./handshake.js";
import type { PluginProcess } from "./process.js";
import { type Message, WireError } from "./protobuf.js";
import { openSchemaBytes, type StoredBytes } from "./schema-bytes.js";

export interface PluginSchema extends ProviderSchema {
  /** Whether each process has to be asked for its schema before it works. */
  readonly mustBeRequested: boolean;
}

const ATTRIBUTE_NESTINGS = [undefined, "single", "list", "set", "map"] as const;
const BLOCK_NESTINGS = [...ATTRIBUTE_NESTINGS, "group"] as const;

/** Opens what `fetchSchemaBytes` returned, and throws if it is damaged. Each type is decoded when it is first used. */
export function readSchema(bytes: StoredBytes): PluginSchema {
  const encoded = openSchemaBytes(bytes);
  const { protocol, capabilities } = encoded;
  const resourcesOf = (mode: ResourceMode): ((type: string) => ResourceSchema | undefined) =>
    remembering((type) => {
      const schema = encoded.find(mode, type);
      if (schema === undefined) return undefined;
      const identity = mode === "managed" ? encoded.find("identities", type) : undefined;
      return {
        version: schema.integer(1),
        block: readBlock(schema.message(2), protocol),
        identity: identity && readIdentity(identity),
      };
    });
  const resources = { managed: resourcesOf("managed"), data: resourcesOf("data"), ephemeral: resourcesOf("ephemeral") };
  return {
    config: readBlock(encoded.config.message(2), protocol),
    meta: encoded.meta?.has(2) ? readBlock(encoded.meta.message(2), protocol) : undefined,
    plansDestroy: capabilities.flag(1),
    mustBeRequested: !capabilities.flag(2),
    movesState: capabilities.flag(3),
    resource: (mode, type) => resources[mode](type),
    resourceTypes: (mode) => encoded.names(mode),
    function: remembering((name) => {
      const signature = encoded.find("functions", name);
      return signature && readFunction(signature);
    }),
    functionNames: () => encoded.names("functions"),
  };
}

/**
 * The older SDK calls a required argument of a provider optional once the environment has a default for it. So the
 * stored schema, which was fetched with no environment, may ask for too much. Throws ProviderFailure.
 */
export async function withOwnConfigSchema(schema: PluginSchema, plugin: PluginProcess): Promise<PluginSchema> {
  const config = await plugin.call("GetProviderSchema", {}, (reply) =>
    reply.has(1) ? readBlock(reply.message(1).message(2), plugin.protocol) : schema.config,
  );
  return { ...schema, config };
}

function remembering<T>(decode: (name: string) => T | undefined): (name: string) => T | undefined {
  const decoded = new Map<string, T | undefined>();
  return (name) => {
    if (!decoded.has(name)) decoded.set(name, decode(name));
    return decoded.get(name);
  };
}

function byName<T>(messages: readonly Message[], read: (message: Message) => T): Map<string, T> {
  return sortedByKey(messages.map((message) => [message.string(1), read(message)]));
}

function readBlock(message: Message, protocol: Protocol): BlockSchema {
  return {
    attributes: byName(message.messages(2), (inner) => readAttribute(inner, protocol)),
    blocks: byName(message.messages(3), (inner) => readNestedBlock(inner, protocol)),
    deprecated: message.flag(6),
  };
}

function readNestedBlock(message: Message, protocol: Protocol): NestedBlockSchema {
  const nesting = BLOCK_NESTINGS[message.integer(3)];
  if (nesting === undefined) throw new WireError(`the schema of block "${message.string(1)}" has no valid nesting`);
  const inner = readBlock(message.message(2), protocol);
  return { nesting, block: inner, minItems: message.integer(4), maxItems: message.integer(5) };
}

function readAttribute(message: Message, protocol: Protocol): AttributeSchema {
  const nested = protocol === 6 && message.has(10) ? readNestedAttributes(message.message(10)) : undefined;
  return {
    type: nested === undefined ? readType(message, 2) : nestedAttributesType(nested),
    nested,
    required: message.flag(4),
    optional: message.flag(5),
    computed: message.flag(6),
    sensitive: message.flag(7),
    deprecated: message.flag(9),
    writeOnly: message.flag(protocol === 5 ? 10 : 11),
  };
}

function readNestedAttributes(message: Message): NestedAttributes {
  const nesting = ATTRIBUTE_NESTINGS[message.integer(3)];
  if (nesting === undefined) throw new WireError("the schema of a nested attribute has no valid nesting");
  return { nesting, attributes: byName(message.messages(1), (inner) => readAttribute(inner, 6)) };
}

function readIdentity(message: Message): IdentitySchema {
  const attributes = byName(message.messages(2), (inner) =>
    attribute(readType(inner, 2), inner.flag(3) ? "required" : "optional"),
  );
  return { version: message.integer(1), block: { ...block({}), attributes } };
}

function readFunction(message: Message): ProviderFunctionSchema {
  return {
    parameters: message.messages(1).map(readParameter),
    variadic: message.has(2) ? readParameter(message.message(2)) : undefined,
    returns: readType(message.message(3), 1),
  };
}

function readParameter(message: Message): ProviderFunctionParameter {
  const type = readType(message, 2);
  return { name: message.string(1), type, allowNull: message.flag(3), allowUnknown: message.flag(4) };
}

function readType(message: Message, field: number): Type {
  return typeFromJson(parseJson(message.string(field)));
}

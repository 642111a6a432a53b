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
import {
  ACTION_SCHEMA,
  ATTRIBUTE,
  BLOCK,
  FUNCTION,
  IDENTITY_ATTRIBUTE,
  IDENTITY_SCHEMA,
  METHODS,
  NESTED_ATTRIBUTES,
  NESTED_BLOCK,
  PARAMETER,
  RETURN,
  SCHEMA,
  SERVER_CAPABILITIES,
} from "./fields.js";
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
        version: schema.integer(SCHEMA.version),
        block: readBlock(schema.message(SCHEMA.block), protocol),
        identity: identity && readIdentity(identity),
      };
    });
  const resources = { managed: resourcesOf("managed"), data: resourcesOf("data"), ephemeral: resourcesOf("ephemeral") };
  return {
    config: readBlock(encoded.config.message(SCHEMA.block), protocol),
    meta: encoded.meta?.has(SCHEMA.block) ? readBlock(encoded.meta.message(SCHEMA.block), protocol) : undefined,
    plansDestroy: capabilities.flag(SERVER_CAPABILITIES.plansDestroy),
    mustBeRequested: !capabilities.flag(SERVER_CAPABILITIES.schemaRequestOptional),
    movesState: capabilities.flag(SERVER_CAPABILITIES.movesState),
    generatesConfig: capabilities.flag(SERVER_CAPABILITIES.generatesConfig),
    changesOnlyState: false,
    resource: (mode, type) => resources[mode](type),
    resourceTypes: (mode) => encoded.names(mode),
    function: remembering((name) => {
      const signature = encoded.find("functions", name);
      return signature && readFunction(signature);
    }),
    functionNames: () => encoded.names("functions"),
    action: remembering((type) => {
      const schema = encoded.find("actions", type)?.message(ACTION_SCHEMA.schema);
      return schema && readBlock(schema.message(SCHEMA.block), protocol);
    }),
    actionTypes: () => encoded.names("actions"),
    listResource: remembering((type) => {
      const schema = encoded.find("lists", type);
      return schema && readBlock(schema.message(SCHEMA.block), protocol);
    }),
    listResourceTypes: () => encoded.names("lists"),
  };
}

/**
 * The older SDK calls a required argument of a provider optional once the environment has a default for it. So the
 * stored schema, which was fetched with no environment, may ask for too much. Throws ProviderFailure.
 */
export async function withOwnConfigSchema(schema: PluginSchema, plugin: PluginProcess): Promise<PluginSchema> {
  const field = METHODS.GetProviderSchema.reply;
  const config = await plugin.call("GetProviderSchema", {}, (reply) =>
    reply.has(field.config)
      ? readBlock(reply.message(field.config).message(SCHEMA.block), plugin.protocol)
      : schema.config,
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

function byName<T>(
  messages: readonly Message[],
  field: { readonly name: number },
  read: (message: Message) => T,
): Map<string, T> {
  return sortedByKey(messages.map((message) => [message.string(field.name), read(message)]));
}

function readBlock(message: Message, protocol: Protocol): BlockSchema {
  return {
    attributes: byName(message.messages(BLOCK.attributes), ATTRIBUTE, (inner) => readAttribute(inner, protocol)),
    blocks: byName(message.messages(BLOCK.blocks), NESTED_BLOCK, (inner) => readNestedBlock(inner, protocol)),
    deprecated: message.flag(BLOCK.deprecated),
  };
}

function readNestedBlock(message: Message, protocol: Protocol): NestedBlockSchema {
  const nesting = BLOCK_NESTINGS[message.integer(NESTED_BLOCK.nesting)];
  if (nesting === undefined) {
    throw new WireError(`the schema of block "${message.string(NESTED_BLOCK.name)}" has no valid nesting`);
  }
  return {
    nesting,
    block: readBlock(message.message(NESTED_BLOCK.block), protocol),
    minItems: message.integer(NESTED_BLOCK.minItems),
    maxItems: message.integer(NESTED_BLOCK.maxItems),
  };
}

function readAttribute(message: Message, protocol: Protocol): AttributeSchema {
  const isNested = protocol === 6 && message.has(ATTRIBUTE.nestedIn6);
  const nested = isNested ? readNestedAttributes(message.message(ATTRIBUTE.nestedIn6)) : undefined;
  return {
    type: nested === undefined ? readType(message, ATTRIBUTE.type) : nestedAttributesType(nested),
    nested,
    required: message.flag(ATTRIBUTE.required),
    optional: message.flag(ATTRIBUTE.optional),
    computed: message.flag(ATTRIBUTE.computed),
    sensitive: message.flag(ATTRIBUTE.sensitive),
    deprecated: message.flag(ATTRIBUTE.deprecated),
    writeOnly: message.flag(protocol === 5 ? ATTRIBUTE.writeOnlyIn5 : ATTRIBUTE.writeOnlyIn6),
  };
}

function readNestedAttributes(message: Message): NestedAttributes {
  const nesting = ATTRIBUTE_NESTINGS[message.integer(NESTED_ATTRIBUTES.nesting)];
  if (nesting === undefined) throw new WireError("the schema of a nested attribute has no valid nesting");
  const attributes = message.messages(NESTED_ATTRIBUTES.attributes);
  return { nesting, attributes: byName(attributes, ATTRIBUTE, (inner) => readAttribute(inner, 6)) };
}

function readIdentity(message: Message): IdentitySchema {
  const attributes = byName(message.messages(IDENTITY_SCHEMA.attributes), IDENTITY_ATTRIBUTE, (inner) => {
    const required = inner.flag(IDENTITY_ATTRIBUTE.requiredForImport);
    return attribute(readType(inner, IDENTITY_ATTRIBUTE.type), required ? "required" : "optional");
  });
  return { version: message.integer(IDENTITY_SCHEMA.version), block: { ...block({}), attributes } };
}

function readFunction(message: Message): ProviderFunctionSchema {
  return {
    parameters: message.messages(FUNCTION.parameters).map(readParameter),
    variadic: message.has(FUNCTION.variadic) ? readParameter(message.message(FUNCTION.variadic)) : undefined,
    returns: readType(message.message(FUNCTION.returns), RETURN.type),
  };
}

function readParameter(message: Message): ProviderFunctionParameter {
  return {
    name: message.string(PARAMETER.name),
    type: readType(message, PARAMETER.type),
    allowNull: message.flag(PARAMETER.allowNull),
    allowUnknown: message.flag(PARAMETER.allowUnknown),
  };
}

function readType(message: Message, field: number): Type {
  return typeFromJson(parseJson(message.string(field)));
}

import { withinTime } from "../../base/time-limit.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import { impliedType } from "../../language/expressions/schema-type.js";
import { type Type, types } from "../../language/values/type.js";
import { boolValue, dynamicNull, integerValue, type Value } from "../../language/values/value.js";
import { REFERENCE_VERSION } from "../../language/version.js";
import type {
  ApplyReply,
  ApplyRequest,
  EphemeralTerms,
  FunctionReply,
  ImportReply,
  ImportTarget,
  ListedObject,
  ListReply,
  ListRequest,
  MoveRequest,
  ObjectReply,
  PlanReply,
  PlanRequest,
  Provider,
  ProviderDiagnostic,
  ProviderSchema,
  RawState,
  RemoteObject,
  Reply,
  ResourceMode,
  ResourceSchema,
  ValueReply,
} from "../provider.js";
import { ProviderFailure } from "../provider.js";
import { decodeDynamicValue } from "./decode-value.js";
import { encodeValue } from "./encode-value.js";
import {
  ACTION_COMPLETED,
  ACTION_PROGRESS,
  CLIENT_CAPABILITIES,
  DYNAMIC_VALUE,
  FUNCTION_ERROR,
  IDENTITY_DATA,
  IMPORTED_RESOURCE,
  MAP_ENTRY,
  METHODS,
  RAW_STATE,
} from "./fields.js";
import type { PluginProcess } from "./process.js";
import { type Content, type Fields, type Message, numbered } from "./protobuf.js";
import { readPath, readReply, readTime } from "./replies.js";

const STOP_LIMIT_MS = 2_000;

type Method = keyof typeof METHODS;
type Request<Name extends Method> = Readonly<Record<keyof (typeof METHODS)[Name]["request"], Content>>;

/** The numbers of the fields in which a reply holds an object. */
interface ObjectFields {
  readonly state: number;
  readonly private: number;
  readonly identity: number;
}

/** Translates each call to the plugin protocol. */
export class PluginProvider implements Provider {
  private capabilities = encodeCapabilities(undefined);

  constructor(
    protected plugin: PluginProcess,
    protected readonly schema: ProviderSchema,
  ) {}

  validateProviderConfig(config: Value): Promise<Reply> {
    return this.call("ValidateProviderConfig", { config: encodeBlock(config, this.schema.config) }, readReply);
  }

  configure(config: Value, { deferralAllowed }: { readonly deferralAllowed: boolean }): Promise<Reply> {
    this.capabilities = encodeCapabilities(deferralAllowed);
    const request = {
      cliVersion: REFERENCE_VERSION,
      config: encodeBlock(config, this.schema.config),
      capabilities: this.capabilities,
    };
    return this.call("ConfigureProvider", request, readReply);
  }

  validateResourceConfig(mode: ResourceMode, type: string, config: Value): Promise<Reply> {
    const request = { type, config: encodeBlock(config, this.resource(mode, type).block) };
    switch (mode) {
      case "managed":
        return this.call("ValidateResourceConfig", { ...request, capabilities: this.capabilities }, readReply);
      case "data":
        return this.call("ValidateDataResourceConfig", request, readReply);
      case "ephemeral":
        return this.call("ValidateEphemeralResourceConfig", request, readReply);
    }
  }

  upgradeState(type: string, state: RawState): Promise<ValueReply> {
    const { block } = this.resource("managed", type);
    const request = { type, version: state.version, state: encodeRaw(state) };
    return this.call("UpgradeResourceState", request, (reply, field) => ({
      ...readReply(reply, field),
      value: decodeBlock(reply.message(field.state), block),
    }));
  }

  upgradeIdentity(type: string, identity: RawState): Promise<ValueReply> {
    const schema = this.resource("managed", type);
    const request = { type, version: identity.version, identity: encodeRaw(identity) };
    return this.call("UpgradeResourceIdentity", request, (reply, field) => ({
      ...readReply(reply, field),
      value: decodeIdentity(reply.message(field.identity), schema) ?? dynamicNull,
    }));
  }

  read(type: string, current: RemoteObject, meta: Value | undefined): Promise<ObjectReply> {
    const schema = this.resource("managed", type);
    const request = {
      type,
      state: encodeBlock(current.value, schema.block),
      private: encodePrivate(current.private),
      meta: this.encodeMeta(meta),
      capabilities: this.capabilities,
      identity: encodeIdentity(current.identity, schema),
    };
    return this.call("ReadResource", request, (reply, field) => ({
      ...readReply(reply, field),
      object: decodeObject(reply, field, schema, [current.value]),
    }));
  }

  plan({ type, prior, proposed, config, meta }: PlanRequest): Promise<PlanReply> {
    const schema = this.resource("managed", type);
    const request = {
      type,
      prior: encodeBlock(prior.value, schema.block),
      proposed: encodeBlock(proposed, schema.block),
      config: encodeBlock(config, schema.block),
      private: encodePrivate(prior.private),
      meta: this.encodeMeta(meta),
      capabilities: this.capabilities,
      identity: encodeIdentity(prior.identity, schema),
    };
    return this.call("PlanResourceChange", request, (reply, field) => ({
      ...readReply(reply, field),
      planned: decodeObject(reply, field, schema, [prior.value, proposed]),
      requiresReplace: reply.messages(field.requiresReplace).map(readPath),
      legacyTypeSystem: reply.flag(field.legacyTypeSystem),
    }));
  }

  apply({ type, prior, planned, config, meta }: ApplyRequest): Promise<ApplyReply> {
    const schema = this.resource("managed", type);
    const request = {
      type,
      prior: encodeBlock(prior, schema.block),
      planned: encodeBlock(planned.value, schema.block),
      config: encodeBlock(config, schema.block),
      private: encodePrivate(planned.private),
      meta: this.encodeMeta(meta),
      identity: encodeIdentity(planned.identity, schema),
    };
    return this.call("ApplyResourceChange", request, (reply, field) => ({
      ...readReply(reply, field),
      object: decodeObject(reply, field, schema, [planned.value]),
      legacyTypeSystem: reply.flag(field.legacyTypeSystem),
    }));
  }

  import(type: string, target: ImportTarget): Promise<ImportReply> {
    const request = {
      type,
      id: "id" in target ? target.id : undefined,
      capabilities: this.capabilities,
      identity: "identity" in target ? encodeIdentity(target.identity, this.resource("managed", type)) : undefined,
    };
    return this.call("ImportResourceState", request, (reply, field) => ({
      ...readReply(reply, field),
      imported: reply.messages(field.imported).map((imported) => {
        const type = imported.string(IMPORTED_RESOURCE.type);
        return { type, ...decodeObject(imported, IMPORTED_RESOURCE, this.resource("managed", type)) };
      }),
    }));
  }

  move(move: MoveRequest): Promise<ObjectReply> {
    const schema = this.resource("managed", move.targetType);
    const request = {
      sourceProvider: move.sourceProvider,
      sourceType: move.sourceType,
      stateVersion: move.state.version,
      state: encodeRaw(move.state),
      targetType: move.targetType,
      private: encodePrivate(move.private),
      identity: move.identity && encodeRaw(move.identity),
      identityVersion: move.identity?.version,
    };
    return this.call("MoveResourceState", request, (reply, field) => ({
      ...readReply(reply, field),
      object: decodeObject(reply, field, schema),
    }));
  }

  readData(type: string, config: Value, meta: Value | undefined): Promise<ValueReply> {
    const { block } = this.resource("data", type);
    const request = {
      type,
      config: encodeBlock(config, block),
      meta: this.encodeMeta(meta),
      capabilities: this.capabilities,
    };
    return this.call("ReadDataSource", request, (reply, field) => ({
      ...readReply(reply, field),
      value: decodeBlock(reply.message(field.state), block),
    }));
  }

  openEphemeral(type: string, config: Value): Promise<ValueReply & EphemeralTerms> {
    const { block } = this.resource("ephemeral", type);
    const request = { type, config: encodeBlock(config, block), capabilities: this.capabilities };
    return this.call("OpenEphemeralResource", request, (reply, field) => ({
      ...readReply(reply, field),
      renewAt: readTime(reply, field.renewAt),
      value: decodeBlock(reply.message(field.result), block),
      private: reply.bytes(field.private).toString("base64"),
    }));
  }

  renewEphemeral(type: string, privateData: string): Promise<EphemeralTerms> {
    return this.call("RenewEphemeralResource", { type, private: encodePrivate(privateData) }, (reply, field) => ({
      ...readReply(reply, field),
      renewAt: readTime(reply, field.renewAt),
      private: reply.bytes(field.private).toString("base64"),
    }));
  }

  closeEphemeral(type: string, privateData: string): Promise<Reply> {
    return this.call("CloseEphemeralResource", { type, private: encodePrivate(privateData) }, readReply);
  }

  callFunction(name: string, args: readonly Value[]): Promise<FunctionReply> {
    const signature = this.schema.function(name);
    if (signature === undefined) throw new Error(`the schema has no function "${name}"`);
    const encoded = args.map((argument, index) => {
      const parameter = signature.parameters[index] ?? signature.variadic;
      return encodeDynamicValue(argument, parameter?.type ?? types.dynamic);
    });
    return this.call("CallFunction", { name, arguments: encoded }, (reply, field) => {
      // A failed call has a result too.
      if (!reply.has(field.error))
        return { result: decodeDynamicValue(reply.message(field.result), signature.returns) };
      const error = reply.message(field.error);
      const argument = error.has(FUNCTION_ERROR.argument) ? error.integer(FUNCTION_ERROR.argument) : undefined;
      return { error: error.string(FUNCTION_ERROR.text), argument };
    });
  }

  validateActionConfig(type: string, config: Value): Promise<Reply> {
    return this.call("ValidateActionConfig", { type, config: this.encodeAction(type, config) }, readReply);
  }

  planAction(type: string, config: Value): Promise<Reply> {
    const request = { type, config: this.encodeAction(type, config), capabilities: this.capabilities };
    return this.call("PlanAction", request, readReply);
  }

  async invokeAction(type: string, config: Value, progress: (message: string) => void): Promise<Reply> {
    const request = { type, config: this.encodeAction(type, config), capabilities: this.capabilities };
    let outcome: Reply | undefined;
    await this.stream("InvokeAction", request, (reply, field) => {
      if (reply.has(field.progress)) progress(reply.message(field.progress).string(ACTION_PROGRESS.message));
      if (reply.has(field.completed)) outcome = readReply(reply.message(field.completed), ACTION_COMPLETED);
      return outcome === undefined;
    });
    if (outcome) return outcome;
    throw new ProviderFailure(`Provider ${this.plugin.address} did not say how the action ${type} ended.`);
  }

  generateConfig(type: string, object: Value): Promise<ValueReply> {
    const { block } = this.resource("managed", type);
    return this.call("GenerateResourceConfig", { type, state: encodeBlock(object, block) }, (reply, field) => ({
      ...readReply(reply, field),
      value: decodeBlock(reply.message(field.config), block),
    }));
  }

  validateListConfig({ type, config, includeResource, limit }: ListRequest): Promise<Reply> {
    const request = {
      type,
      config: this.encodeList(type, config),
      includeResource: encodeDynamicValue(boolValue(includeResource), types.bool),
      limit: encodeDynamicValue(integerValue(limit), types.number),
    };
    return this.call("ValidateListResourceConfig", request, readReply);
  }

  async list(request: ListRequest): Promise<ListReply> {
    const { type, config, includeResource, limit } = request;
    const schema = this.resource("managed", type);
    const found: ListedObject[] = [];
    const diagnostics: ProviderDiagnostic[] = [];
    await this.stream("ListResource", { ...request, config: this.encodeList(type, config) }, (reply, field) => {
      const own = readReply(reply, field).diagnostics;
      diagnostics.push(...own);
      if (own.some(({ severity }) => severity === "error")) return false;
      const identity = decodeIdentity(reply.message(field.identity), schema);
      // A warning may come by itself.
      if (!identity && own.length > 0) return true;
      const hasObject = includeResource && reply.has(field.state);
      const value = hasObject ? decodeBlock(reply.message(field.state), schema.block) : undefined;
      return found.push({ displayName: reply.string(field.displayName), identity, value }) < limit;
    });
    return { found, diagnostics };
  }

  async stop(): Promise<void> {
    const stopping = this.plugin.call("StopProvider", {}, () => undefined);
    // A provider that cannot be stopped is dealt with by `close`.
    await withinTime(STOP_LIMIT_MS, stopping).catch(() => {});
  }

  close(): Promise<void> {
    return this.plugin.close();
  }

  /** Every request but that of `stop` goes through here. */
  protected send<T>(request: (plugin: PluginProcess) => Promise<T>): Promise<T> {
    return request(this.plugin);
  }

  /** `read` is given the reply, and the numbers of its fields by name. */
  private call<Name extends Method, T>(
    method: Name,
    request: Request<Name>,
    read: (reply: Message, field: (typeof METHODS)[Name]["reply"]) => T,
  ): Promise<T> {
    const numbers = METHODS[method];
    const fields = numbered<string>(numbers.request, request);
    return this.send((plugin) => plugin.call(method, fields, (reply) => read(reply, numbers.reply)));
  }

  /** As `call`, for a stream of replies. `read` returns whether it wants more. */
  private stream<Name extends Method>(
    method: Name,
    request: Request<Name>,
    read: (reply: Message, field: (typeof METHODS)[Name]["reply"]) => boolean,
  ): Promise<void> {
    const numbers = METHODS[method];
    const fields = numbered<string>(numbers.request, request);
    return this.send((plugin) => plugin.stream(method, fields, (reply) => read(reply, numbers.reply)));
  }

  private encodeAction(type: string, config: Value): Fields {
    const block = this.schema.action(type);
    if (block === undefined) throw new Error(`the schema has no action type "${type}"`);
    return encodeBlock(config, block);
  }

  private encodeList(type: string, config: Value): Fields {
    const block = this.schema.listResource(type);
    if (block === undefined) throw new Error(`the schema has no list "${type}"`);
    return encodeBlock(config, block);
  }

  private resource(mode: ResourceMode, type: string): ResourceSchema {
    const schema = this.schema.resource(mode, type);
    if (schema === undefined) throw new Error(`the schema has no ${mode} resource type "${type}"`);
    return schema;
  }

  /** A provider that has a schema for it expects a value, if only a null one. */
  private encodeMeta(meta: Value | undefined): Fields | undefined {
    return this.schema.meta && encodeBlock(meta ?? dynamicNull, this.schema.meta);
  }
}

/** Whether deferral is allowed is known only once the provider is configured. */
function encodeCapabilities(deferralAllowed: boolean | undefined): Fields {
  return numbered(CLIENT_CAPABILITIES, { deferralAllowed, writeOnlyAllowed: true });
}

function encodeDynamicValue(value: Value, type: Type): Fields {
  return { [DYNAMIC_VALUE.msgpack]: encodeValue(value, type) };
}

function encodeBlock(value: Value, block: BlockSchema): Fields {
  return encodeDynamicValue(value, impliedType(block));
}

function decodeBlock(message: Message, block: BlockSchema, sent?: readonly Value[]): Value {
  return decodeDynamicValue(message, impliedType(block), sent);
}

function encodePrivate(base64: string): Buffer | undefined {
  return base64 === "" ? undefined : Buffer.from(base64, "base64");
}

function encodeRaw({ json, flat }: RawState): Fields {
  return numbered(RAW_STATE, { json, flatmap: flat?.map(([key, value]) => numbered(MAP_ENTRY, { key, value })) });
}

function encodeIdentity(identity: Value | undefined, schema: ResourceSchema): Fields | undefined {
  if (identity === undefined || identity.kind === "null" || schema.identity === undefined) return undefined;
  return numbered(IDENTITY_DATA, { value: encodeBlock(identity, schema.identity.block) });
}

function decodeIdentity(message: Message, schema: ResourceSchema): Value | undefined {
  const identity = schema.identity && decodeBlock(message.message(IDENTITY_DATA.value), schema.identity.block);
  return identity?.kind === "null" ? undefined : identity;
}

function decodeObject(reply: Message, at: ObjectFields, schema: ResourceSchema, sent?: readonly Value[]): RemoteObject {
  return {
    value: decodeBlock(reply.message(at.state), schema.block, sent),
    private: reply.bytes(at.private).toString("base64"),
    identity: decodeIdentity(reply.message(at.identity), schema),
  };
}

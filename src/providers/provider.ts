import type { BlockSchema } from "../language/expressions/schema.js";
import type { DiagnosticCode } from "../language/syntax/diagnostic-codes.js";
import type { Path } from "../language/values/path.js";
import type { Type } from "../language/values/type.js";
import type { Value } from "../language/values/value.js";

export const BUILTIN_PROVIDER = "terraform.io/builtin/terraform";

export type ResourceMode = "managed" | "data" | "ephemeral";

export interface ResourceSchema {
  readonly version: number;
  readonly block: BlockSchema;
  readonly identity: IdentitySchema | undefined;
  /** The schema with one more block, for the resources that use it. Only `terraform_data` has one. */
  readonly newer?: { readonly block: string; readonly schema: ResourceSchema };
}

/** Attributes that an import must give are `required` in the block; the others are `optional`. */
export interface IdentitySchema {
  readonly version: number;
  readonly block: BlockSchema;
}

export interface ProviderFunctionParameter {
  readonly name: string;
  readonly type: Type;
  readonly allowNull: boolean;
  readonly allowUnknown: boolean;
}

export interface ProviderFunctionSchema {
  readonly parameters: readonly ProviderFunctionParameter[];
  readonly variadic: ProviderFunctionParameter | undefined;
  readonly returns: Type;
}

/** Lookups are methods so that a large schema is decoded one type at a time. Each returns the same object again. */
export interface ProviderSchema {
  readonly config: BlockSchema;
  readonly meta: BlockSchema | undefined;
  readonly plansDestroy: boolean;
  readonly movesState: boolean;
  /** It answers `generateConfig`. */
  readonly generatesConfig?: boolean;
  /**
   * Its objects are nothing but their entries in the state, so a crash leaves none in doubt and its operations need not
   * wait for commits. The plugin protocol has no way to say this.
   */
  readonly changesOnlyState: boolean;
  resource(mode: ResourceMode, type: string): ResourceSchema | undefined;
  resourceTypes(mode: ResourceMode): readonly string[];
  function(name: string): ProviderFunctionSchema | undefined;
  functionNames(): readonly string[];
  /** The arguments of an `action` block's `config`. */
  action(type: string): BlockSchema | undefined;
  actionTypes(): readonly string[];
  /** The arguments of a `list` block's `config`. */
  listResource(type: string): BlockSchema | undefined;
  listResourceTypes(): readonly string[];
}

export interface ProviderDiagnostic {
  readonly severity: "error" | "warning";
  /** A plugin's own is `provider_message`. The built-in providers and provisioners say more. */
  readonly code: DiagnosticCode;
  readonly summary: string;
  readonly detail: string;
  readonly path?: Path | undefined;
}

export type DeferralReason = "resource_config_unknown" | "provider_config_unknown" | "absent_prereq";

export interface Reply {
  readonly diagnostics: readonly ProviderDiagnostic[];
  readonly deferred?: DeferralReason | undefined;
}

/** A remote object as a provider sees it. A null value means that there is none. */
export interface RemoteObject {
  readonly value: Value;
  /** Opaque to the engine; base64, and empty when there is none. */
  readonly private: string;
  readonly identity: Value | undefined;
}

/** An object without private data or an identity. */
export function plainObject(value: Value): RemoteObject {
  return { value, private: "", identity: undefined };
}

/** Attributes as an earlier schema version stored them. `flat` is the form of very old states. */
export interface RawState {
  readonly version: number;
  readonly json?: string | undefined;
  readonly flat?: readonly (readonly [string, string])[] | undefined;
}

export interface PlanRequest {
  readonly type: string;
  readonly prior: RemoteObject;
  readonly proposed: Value;
  readonly config: Value;
  readonly meta: Value | undefined;
}

export interface PlanReply extends Reply {
  readonly planned: RemoteObject;
  readonly requiresReplace: readonly Path[];
  readonly legacyTypeSystem: boolean;
}

export interface ApplyRequest {
  readonly type: string;
  readonly prior: Value;
  readonly planned: RemoteObject;
  readonly config: Value;
  readonly meta: Value | undefined;
}

export interface ObjectReply extends Reply {
  readonly object: RemoteObject;
}

export interface ApplyReply extends ObjectReply {
  readonly legacyTypeSystem: boolean;
}

export interface ValueReply extends Reply {
  readonly value: Value;
}

export type ImportTarget = { readonly id: string } | { readonly identity: Value };

export interface ImportReply extends Reply {
  readonly imported: readonly (RemoteObject & { readonly type: string })[];
}

export interface MoveRequest {
  readonly sourceProvider: string;
  readonly sourceType: string;
  readonly state: RawState;
  readonly identity: RawState | undefined;
  readonly private: string;
  readonly targetType: string;
}

export interface ListRequest {
  readonly type: string;
  readonly config: Value;
  readonly includeResource: boolean;
  readonly limit: number;
}

export interface ListedObject {
  readonly displayName: string;
  readonly identity: Value | undefined;
  /** Absent unless it was asked for. */
  readonly value: Value | undefined;
}

export interface ListReply extends Reply {
  readonly found: readonly ListedObject[];
}

export interface EphemeralTerms extends Reply {
  readonly private: string;
  /** Milliseconds since the epoch. */
  readonly renewAt: number | undefined;
}

export type FunctionReply =
  { readonly result: Value } | { readonly error: string; readonly argument: number | undefined };

/**
 * One provider instance, whether plugin, built-in or mock. Values cross this interface without marks and already
 * have the schema's type. Calls may run concurrently. A provider's refusal is a diagnostic, beside which a value
 * that it left out is null; a call that got no usable answer throws `ProviderFailure`.
 */
export interface Provider {
  validateProviderConfig(config: Value): Promise<Reply>;
  configure(config: Value, options: { readonly deferralAllowed: boolean }): Promise<Reply>;
  validateResourceConfig(mode: ResourceMode, type: string, config: Value): Promise<Reply>;
  upgradeState(type: string, state: RawState): Promise<ValueReply>;
  upgradeIdentity(type: string, identity: RawState): Promise<ValueReply>;
  read(type: string, current: RemoteObject, meta: Value | undefined): Promise<ObjectReply>;
  plan(request: PlanRequest): Promise<PlanReply>;
  apply(request: ApplyRequest): Promise<ApplyReply>;
  import(type: string, target: ImportTarget): Promise<ImportReply>;
  move(request: MoveRequest): Promise<ObjectReply>;
  /** `marked` is `config` with its marks, from which the built-in provider learns what a message may quote. */
  readData(type: string, config: Value, meta: Value | undefined, marked?: Value): Promise<ValueReply>;
  openEphemeral(type: string, config: Value): Promise<ValueReply & EphemeralTerms>;
  renewEphemeral(type: string, privateData: string): Promise<EphemeralTerms>;
  closeEphemeral(type: string, privateData: string): Promise<Reply>;
  callFunction(name: string, args: readonly Value[]): Promise<FunctionReply>;
  validateActionConfig(type: string, config: Value): Promise<Reply>;
  planAction(type: string, config: Value): Promise<Reply>;
  /** `progress` is given each message that the action sends while it runs. */
  invokeAction(type: string, config: Value, progress: (message: string) => void): Promise<Reply>;
  /** What the provider would write in a block for the object. Only a plugin has this and the next two. */
  generateConfig?(type: string, object: Value): Promise<ValueReply>;
  validateListConfig?(request: ListRequest): Promise<Reply>;
  /** Stops at the limit, which is above zero, or at the first error. */
  list?(request: ListRequest): Promise<ListReply>;
  /** Asks running operations to end early. Never throws, and never waits for long. */
  stop(): Promise<void>;
  /** Ends the instance, by force if need be. Never throws; may be called again. */
  close(): Promise<void>;
}

/** One version of one provider. */
export interface ProviderFactory {
  readonly schema: ProviderSchema;
  /** A new, unconfigured instance, which the caller closes. */
  start(): Promise<Provider>;
}

/** The call has no known outcome: the provider crashed, or its answer could not be read. */
export class ProviderFailure extends Error {
  override readonly name = "ProviderFailure";
}

/** The provider had ended before the call, which therefore did nothing. */
export class ProviderGone extends ProviderFailure {}

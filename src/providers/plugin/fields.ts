// The numbers of the fields that Plinth uses in the plugin protocol. Versions 5 and 6 differ only in ATTRIBUTE.
// Fields that play one part in several messages have one name here: `state` is also new_state and planned_state.

/** Each method by its name in protocol 6, with the fields of its request and of its reply. */
export const METHODS = {
  GetProviderSchema: {
    request: {},
    reply: {
      config: 1,
      managed: 2,
      data: 3,
      diagnostics: 4,
      meta: 5,
      capabilities: 6,
      functions: 7,
      ephemeral: 8,
      lists: 9,
      actions: 11,
    },
  },
  GetResourceIdentitySchemas: { request: {}, reply: { identities: 1, diagnostics: 2 } },
  ValidateProviderConfig: { request: { config: 1 }, reply: { diagnostics: 2 } },
  ConfigureProvider: { request: { cliVersion: 1, config: 2, capabilities: 3 }, reply: { diagnostics: 1 } },
  ValidateResourceConfig: { request: { type: 1, config: 2, capabilities: 3 }, reply: { diagnostics: 1 } },
  ValidateDataResourceConfig: { request: { type: 1, config: 2 }, reply: { diagnostics: 1 } },
  ValidateEphemeralResourceConfig: { request: { type: 1, config: 2 }, reply: { diagnostics: 1 } },
  UpgradeResourceState: { request: { type: 1, version: 2, state: 3 }, reply: { state: 1, diagnostics: 2 } },
  UpgradeResourceIdentity: { request: { type: 1, version: 2, identity: 3 }, reply: { identity: 1, diagnostics: 2 } },
  ReadResource: {
    request: { type: 1, state: 2, private: 3, meta: 4, capabilities: 5, identity: 6 },
    reply: { state: 1, diagnostics: 2, private: 3, deferred: 4, identity: 5 },
  },
  PlanResourceChange: {
    request: { type: 1, prior: 2, proposed: 3, config: 4, private: 5, meta: 6, capabilities: 7, identity: 8 },
    reply: { state: 1, requiresReplace: 2, private: 3, diagnostics: 4, legacyTypeSystem: 5, deferred: 6, identity: 7 },
  },
  ApplyResourceChange: {
    request: { type: 1, prior: 2, planned: 3, config: 4, private: 5, meta: 6, identity: 7 },
    reply: { state: 1, private: 2, diagnostics: 3, legacyTypeSystem: 4, identity: 5 },
  },
  ImportResourceState: {
    request: { type: 1, id: 2, capabilities: 3, identity: 4 },
    reply: { imported: 1, diagnostics: 2, deferred: 3 },
  },
  MoveResourceState: {
    request: {
      sourceProvider: 1,
      sourceType: 2,
      stateVersion: 3,
      state: 4,
      targetType: 5,
      private: 6,
      identity: 7,
      identityVersion: 8,
    },
    reply: { state: 1, diagnostics: 2, private: 3, identity: 4 },
  },
  ReadDataSource: {
    request: { type: 1, config: 2, meta: 3, capabilities: 4 },
    reply: { state: 1, diagnostics: 2, deferred: 3 },
  },
  OpenEphemeralResource: {
    request: { type: 1, config: 2, capabilities: 3 },
    reply: { diagnostics: 1, renewAt: 2, result: 3, private: 4, deferred: 5 },
  },
  RenewEphemeralResource: { request: { type: 1, private: 2 }, reply: { diagnostics: 1, renewAt: 2, private: 3 } },
  CloseEphemeralResource: { request: { type: 1, private: 2 }, reply: { diagnostics: 1 } },
  CallFunction: { request: { name: 1, arguments: 2 }, reply: { result: 1, error: 2 } },
  ValidateActionConfig: { request: { type: 1, config: 2 }, reply: { diagnostics: 1 } },
  PlanAction: { request: { type: 1, config: 2, capabilities: 3 }, reply: { diagnostics: 1, deferred: 2 } },
  /** Its replies are a stream, and each has one of the two fields. */
  InvokeAction: { request: { type: 1, config: 2, capabilities: 3 }, reply: { progress: 1, completed: 2 } },
  GenerateResourceConfig: { request: { type: 1, state: 2 }, reply: { config: 1, diagnostics: 2 } },
  ValidateListResourceConfig: {
    request: { type: 1, config: 2, includeResource: 3, limit: 4 },
    reply: { diagnostics: 1 },
  },
  /** Its replies are a stream, with one for each object. */
  ListResource: {
    request: { type: 1, config: 2, includeResource: 3, limit: 4 },
    reply: { identity: 1, displayName: 2, state: 3, diagnostics: 4 },
  },
} as const;

// What requests and replies hold.

export const DYNAMIC_VALUE = { msgpack: 1, json: 2 } as const;
export const RAW_STATE = { json: 1, flatmap: 2 } as const;
export const IDENTITY_DATA = { value: 1 } as const;
export const IMPORTED_RESOURCE = { type: 1, state: 2, private: 3, identity: 4 } as const;
export const CLIENT_CAPABILITIES = { deferralAllowed: 1, writeOnlyAllowed: 2 } as const;
export const DIAGNOSTIC = { severity: 1, summary: 2, detail: 3, path: 4 } as const;
export const PATH = { steps: 1 } as const;
export const PATH_STEP = { attribute: 1, key: 2, index: 3 } as const;
export const DEFERRED = { reason: 1 } as const;
export const FUNCTION_ERROR = { text: 1, argument: 2 } as const;
export const ACTION_PROGRESS = { message: 1 } as const;
export const ACTION_COMPLETED = { diagnostics: 1 } as const;
export const TIMESTAMP = { seconds: 1, nanos: 2 } as const;
/** A map is a repeated field of these. */
export const MAP_ENTRY = { key: 1, value: 2 } as const;

// What schemas hold.

export const SERVER_CAPABILITIES = {
  plansDestroy: 1,
  schemaRequestOptional: 2,
  movesState: 3,
  generatesConfig: 4,
} as const;
export const SCHEMA = { version: 1, block: 2 } as const;
export const ACTION_SCHEMA = { schema: 1 } as const;
export const BLOCK = { attributes: 2, blocks: 3, deprecated: 6 } as const;
export const NESTED_BLOCK = { name: 1, block: 2, nesting: 3, minItems: 4, maxItems: 5 } as const;
export const ATTRIBUTE = {
  name: 1,
  type: 2,
  required: 4,
  optional: 5,
  computed: 6,
  sensitive: 7,
  deprecated: 9,
  writeOnlyIn5: 10,
  nestedIn6: 10,
  writeOnlyIn6: 11,
} as const;
export const NESTED_ATTRIBUTES = { attributes: 1, nesting: 3 } as const;
export const IDENTITY_SCHEMA = { version: 1, attributes: 2 } as const;
export const IDENTITY_ATTRIBUTE = { name: 1, type: 2, requiredForImport: 3 } as const;
export const FUNCTION = { parameters: 1, variadic: 2, returns: 3 } as const;
export const PARAMETER = { name: 1, type: 2, allowNull: 3, allowUnknown: 4 } as const;
export const RETURN = { type: 1 } as const;

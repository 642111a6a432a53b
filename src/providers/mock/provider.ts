import type { BlockSchema } from "../../language/expressions/schema.js";
import { impliedType } from "../../language/expressions/schema-type.js";
import { parseJson } from "../../language/values/json.js";
import { valueFromJson } from "../../language/values/json-value.js";
import { dynamicNull, type Value } from "../../language/values/value.js";
import { refusalReply, SUCCESS } from "../arguments.js";
import {
  type ApplyReply,
  type ApplyRequest,
  type EphemeralTerms,
  type FunctionReply,
  type ImportReply,
  type ObjectReply,
  type PlanReply,
  type PlanRequest,
  type Provider,
  type ProviderSchema,
  plainObject,
  type RawState,
  type RemoteObject,
  type Reply,
  type ResourceMode,
  type ValueReply,
} from "../provider.js";
import { completeObject, type MockValues } from "./values.js";

export interface MockOptions {
  readonly schema: ProviderSchema;
  /** An instance of the real provider that is never configured. It checks arguments and runs functions. */
  readonly unconfigured: () => Promise<Provider>;
  readonly valuesFor: (mode: ResourceMode, type: string) => MockValues;
}

const NO_TERMS = { private: "", renewAt: undefined };

/** Has a real provider's schema, but no objects: each is its configuration with the computed attributes filled in. */
export class MockProvider implements Provider {
  constructor(private readonly options: MockOptions) {}

  async validateProviderConfig(): Promise<Reply> {
    return SUCCESS;
  }

  async configure(): Promise<Reply> {
    return SUCCESS;
  }

  async validateResourceConfig(mode: ResourceMode, type: string, config: Value): Promise<Reply> {
    return (await this.options.unconfigured()).validateResourceConfig(mode, type, config);
  }

  /** A test uses one version of a provider throughout, so there is nothing to upgrade. */
  async upgradeState(type: string, { json = "null" }: RawState): Promise<ValueReply> {
    return { ...SUCCESS, value: valueFromJson(parseJson(json), impliedType(this.block("managed", type))) };
  }

  async upgradeIdentity(): Promise<ValueReply> {
    return { ...refused("upgrade an identity"), value: dynamicNull };
  }

  async read(_type: string, current: RemoteObject): Promise<ObjectReply> {
    return { ...SUCCESS, object: current };
  }

  async plan({ type, config, proposed }: PlanRequest): Promise<PlanReply> {
    const { diagnostics, value } = this.complete("managed", type, proposed.kind === "null" ? proposed : config);
    return { diagnostics, planned: plainObject(value), requiresReplace: [], legacyTypeSystem: false };
  }

  async apply({ planned }: ApplyRequest): Promise<ApplyReply> {
    return { ...SUCCESS, object: planned, legacyTypeSystem: false };
  }

  async import(): Promise<ImportReply> {
    return { ...refused("import an object"), imported: [] };
  }

  async move(): Promise<ObjectReply> {
    return { ...refused("move an object to another type"), object: plainObject(dynamicNull) };
  }

  async readData(type: string, config: Value): Promise<ValueReply> {
    return this.complete("data", type, config);
  }

  async openEphemeral(type: string, config: Value): Promise<ValueReply & EphemeralTerms> {
    return { ...this.complete("ephemeral", type, config), ...NO_TERMS };
  }

  async renewEphemeral(): Promise<EphemeralTerms> {
    return { ...SUCCESS, ...NO_TERMS };
  }

  async closeEphemeral(): Promise<Reply> {
    return SUCCESS;
  }

  async callFunction(name: string, args: readonly Value[]): Promise<FunctionReply> {
    return (await this.options.unconfigured()).callFunction(name, args);
  }

  async validateActionConfig(type: string, config: Value): Promise<Reply> {
    return (await this.options.unconfigured()).validateActionConfig(type, config);
  }

  async planAction(): Promise<Reply> {
    return SUCCESS;
  }

  /** An action returns nothing, so its mock has nothing to do. */
  async invokeAction(): Promise<Reply> {
    return SUCCESS;
  }

  async stop(): Promise<void> {}

  async close(): Promise<void> {}

  private block(mode: ResourceMode, type: string): BlockSchema {
    const schema = this.options.schema.resource(mode, type);
    if (!schema) throw new Error(`a mock was asked for ${type}, which its schema does not have`);
    return schema.block;
  }

  private complete(mode: ResourceMode, type: string, config: Value): ValueReply {
    try {
      const value = completeObject(this.block(mode, type), config, this.options.valuesFor(mode, type), type);
      return { ...SUCCESS, value };
    } catch (error) {
      return { ...refusalReply(error), value: dynamicNull };
    }
  }
}

function refused(what: string): Reply {
  const detail = `A mocked or overridden resource has no provider that could ${what}.`;
  return {
    diagnostics: [{ severity: "error", code: "unsupported_by_mock", summary: "Not supported by a mock", detail }],
  };
}

import type { BlockSchema } from "../../language/expressions/schema.js";
import { impliedType } from "../../language/expressions/schema-type.js";
import { rawEquals } from "../../language/values/equality.js";
import { isJsonObject, parseJson } from "../../language/values/json.js";
import { valueFromJson } from "../../language/values/json-value.js";
import { dynamicNull, isWhollyKnown, unknownValue, type Value } from "../../language/values/value.js";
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
import {
  completeObject,
  type Filling,
  inventAtRandom,
  inventByPlace,
  type MockValues,
  withoutUnknowns,
} from "./values.js";

/** What a mock does for one type. */
export interface Mocking {
  readonly values: MockValues;
  /** Which computed values of a resource the plan knows. A data source that a plan reads has them all. */
  readonly knownInPlan: "all" | "given" | "none";
  /** Each object gets strings of its own, and keeps its values when it is updated. */
  readonly objectsDiffer: boolean;
  readonly strict: boolean;
}

export interface MockOptions {
  readonly schema: ProviderSchema;
  /** An instance of the real provider that is never configured. It checks arguments and runs functions. */
  readonly unconfigured: () => Promise<Provider>;
  readonly mockingOf: (mode: ResourceMode, type: string) => Mocking;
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
    const stored = parseJson(json);
    const block = this.block("managed", type, isJsonObject(stored) ? stored : undefined);
    return { ...SUCCESS, value: valueFromJson(stored, impliedType(block)) };
  }

  async upgradeIdentity(): Promise<ValueReply> {
    return { ...refused("upgrade an identity"), value: dynamicNull };
  }

  async read(_type: string, current: RemoteObject): Promise<ObjectReply> {
    return { ...SUCCESS, object: current };
  }

  async plan(request: PlanRequest): Promise<PlanReply> {
    const { diagnostics, value } = this.planned(request);
    return { diagnostics, planned: plainObject(value), requiresReplace: [], legacyTypeSystem: false };
  }

  async apply({ type, planned }: ApplyRequest): Promise<ApplyReply> {
    if (isWhollyKnown(planned.value)) return { ...SUCCESS, object: planned, legacyTypeSystem: false };
    const { diagnostics, value } = this.complete("managed", type, planned.value, { unset: "unknown", strict: false });
    return { diagnostics, object: plainObject(withoutUnknowns(value, inventAtRandom, type)), legacyTypeSystem: false };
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

  /** The members of an object tell which of its type's schemas it has. */
  private block(mode: ResourceMode, type: string, members: ReadonlyMap<string, unknown> | undefined): BlockSchema {
    const schema = this.options.schema.resource(mode, type);
    if (!schema) throw new Error(`a mock was asked for ${type}, which its schema does not have`);
    return (schema.newer && members?.has(schema.newer.block) ? schema.newer.schema : schema).block;
  }

  private planned({ type, prior, config, proposed }: PlanRequest): ValueReply {
    const { knownInPlan, objectsDiffer } = this.options.mockingOf("managed", type);
    const isKept = objectsDiffer && prior.value.kind !== "null";
    if (proposed.kind === "null" || (isKept && rawEquals(prior.value, proposed)))
      return { ...SUCCESS, value: proposed };
    return this.complete("managed", type, isKept ? proposed : config, {
      usesGiven: knownInPlan !== "none",
      ...(knownInPlan !== "all" && { invent: (attribute) => unknownValue(attribute) }),
      ...(isKept && { strict: false }),
    });
  }

  private complete(mode: ResourceMode, type: string, object: Value, how: Partial<Filling> = {}): ValueReply {
    const { values, objectsDiffer, strict } = this.options.mockingOf(mode, type);
    const invent = objectsDiffer ? inventAtRandom : inventByPlace;
    try {
      const filling: Filling = { usesGiven: true, invent, strict, unset: "null", ...how };
      const block = this.block(mode, type, object.kind === "object" ? object.entries : undefined);
      const value = completeObject(block, object, values, filling, type);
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

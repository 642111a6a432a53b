import { dynamicNull, type Value } from "../../language/values/value.js";
import { checking, refusalReply, SUCCESS } from "../arguments.js";
import {
  type ApplyReply,
  type ApplyRequest,
  type FunctionReply,
  type ImportReply,
  type ImportTarget,
  type MoveRequest,
  type ObjectReply,
  type PlanReply,
  type PlanRequest,
  type Provider,
  type ProviderDiagnostic,
  type ProviderFactory,
  type ProviderSchema,
  plainObject,
  type RawState,
  type RemoteObject,
  type Reply,
  type ResourceMode,
  type ResourceSchema,
  type ValueReply,
} from "../provider.js";
import { block } from "../schema-builder.js";
import { builtinFunctions } from "./functions.js";
import type { RemoteStateOptions } from "./remote-state/backend.js";
import { readRemoteState, remoteStateSchema, validateRemoteState } from "./remote-state/data-source.js";
import { applyData, DATA_TYPE, dataSchema, importData, moveToData, planData, upgradeData } from "./terraform-data.js";

const resources: Readonly<Record<ResourceMode, ReadonlyMap<string, ResourceSchema>>> = {
  managed: new Map([[DATA_TYPE, dataSchema]]),
  data: new Map([["terraform_remote_state", remoteStateSchema]]),
  ephemeral: new Map(),
};

const schema: ProviderSchema = {
  config: block({}),
  meta: undefined,
  plansDestroy: false,
  movesState: true,
  changesOnlyState: true,
  resource: (mode, type) => resources[mode].get(type),
  resourceTypes: (mode) => [...resources[mode].keys()],
  function: (name) => builtinFunctions.get(name)?.schema,
  functionNames: () => [...builtinFunctions.keys()],
  action: () => undefined,
  actionTypes: () => [],
  listResource: () => undefined,
  listResourceTypes: () => [],
};

export function builtinProvider(options: RemoteStateOptions): ProviderFactory {
  return { schema, start: async () => new BuiltinProvider(options) };
}

/** It has one type of each mode, so the calls need not look at the type's name. */
class BuiltinProvider implements Provider {
  private readonly stopping = new AbortController();

  constructor(private readonly options: RemoteStateOptions) {}

  async validateProviderConfig(): Promise<Reply> {
    return SUCCESS;
  }

  async configure(): Promise<Reply> {
    return SUCCESS;
  }

  async validateResourceConfig(mode: ResourceMode, _type: string, config: Value): Promise<Reply> {
    return mode === "data" ? checking(() => validateRemoteState(config, this.options)) : SUCCESS;
  }

  async upgradeState(_type: string, state: RawState): Promise<ValueReply> {
    return valueReply(() => upgradeData(state));
  }

  async read(_type: string, current: RemoteObject): Promise<ObjectReply> {
    return { ...SUCCESS, object: current };
  }

  async plan({ prior, proposed, config }: PlanRequest): Promise<PlanReply> {
    const { value, requiresReplace } = planData(prior.value, proposed, config);
    return { diagnostics: [], planned: plainObject(value), requiresReplace, legacyTypeSystem: false };
  }

  async apply({ planned, config }: ApplyRequest): Promise<ApplyReply> {
    return { diagnostics: [], object: plainObject(applyData(planned.value, config)), legacyTypeSystem: false };
  }

  async import(type: string, target: ImportTarget): Promise<ImportReply> {
    const { diagnostics, value } = await valueReply(() => importData(target));
    return { diagnostics, imported: value.kind === "null" ? [] : [{ type, ...plainObject(value) }] };
  }

  async move(request: MoveRequest): Promise<ObjectReply> {
    const { diagnostics, value } = await valueReply(() => moveToData(request));
    return { diagnostics, object: plainObject(value) };
  }

  /** Unlike any other reply, this one has marks: those of another workspace's sensitive outputs. */
  async readData(_type: string, config: Value, _meta?: Value, marked?: Value): Promise<ValueReply> {
    const warnings: ProviderDiagnostic[] = [];
    const reply = await valueReply(() => readRemoteState(config, this.options, this.stopping.signal, warnings, marked));
    return { ...reply, diagnostics: [...warnings, ...reply.diagnostics] };
  }

  async callFunction(name: string, [argument = dynamicNull]: readonly Value[]): Promise<FunctionReply> {
    return builtinFunctions.get(name)?.call(argument) ?? notInSchema(`the function "${name}"`);
  }

  async upgradeIdentity(): Promise<never> {
    return notInSchema("an identity");
  }

  async openEphemeral(type: string): Promise<never> {
    return notInSchema(type);
  }

  async renewEphemeral(type: string): Promise<never> {
    return notInSchema(type);
  }

  async closeEphemeral(type: string): Promise<never> {
    return notInSchema(type);
  }

  async validateActionConfig(type: string): Promise<never> {
    return notInSchema(type);
  }

  async planAction(type: string): Promise<never> {
    return notInSchema(type);
  }

  async invokeAction(type: string): Promise<never> {
    return notInSchema(type);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
  }

  close(): Promise<void> {
    return this.stop();
  }
}

async function valueReply(compute: () => Value | Promise<Value>): Promise<ValueReply> {
  try {
    return { diagnostics: [], value: await compute() };
  } catch (error) {
    return { ...refusalReply(error), value: dynamicNull };
  }
}

function notInSchema(what: string): never {
  throw new Error(`the built-in provider was asked for ${what}, which its schema does not have`);
}

import { rawEquals } from "../../language/values/equality.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import type { ImportTarget, RawState, ResourceMode } from "../../providers/provider.js";
import { pathOfInfinity } from "../objects/infinity.js";
import { storedIdentity } from "../objects/stored.js";
import { formatInstance, type InstanceAddress, type ModuleAddress, objectKey } from "../state/address.js";
import { emptyState, type State, type StoredObject, type StoredOutput } from "../state/state.js";
import {
  Base,
  type Differences,
  differences,
  OBJECT_MASKS,
  OUTPUT_MASKS,
  type Unstored,
  unstoredParts,
  valueOnDemand,
  withDifferences,
  withUnstoredParts,
} from "./codec-base.js";
import { damaged, PlanFormatError, TokenReader, TokenWriter } from "./codec-stream.js";
import { TypeTableReader, TypeTableWriter } from "./codec-types.js";
import { ValueReader, ValueWriter } from "./codec-values.js";
import { formatAction, type Invocation } from "./invocation.js";
import { outputValue, storedOutput } from "./output-changes.js";
import type { DeferredChange, OutputChange, Plan, ResourceChange, Step } from "./plan.js";

export { PlanFormatError };

const SIGNATURE = "plinth-plan ";
const FORMAT_VERSION = 3;
/**
 * Formats 1 and 2 have no base, and format 1 lacks the `ObjectRest` of each object. A plan may wait for approval across
 * an upgrade, and is read for as long as its run is kept.
 */
const OLDEST_FORMAT_VERSION = 1;

/**
 * Exact for every value, with its type, marks and refinements. What the plan leaves as it is in `base`, the state that
 * it was made from, is not written again. Throws PlanFormatError for a plan without a graph.
 */
export function encodePlan(plan: Plan, base: State = emptyState): Buffer {
  requireGraph(plan);
  const writer = new PlanWriter(new Base(base), plan.priorState);
  writer.plan(plan);
  // The table is complete only now, but a reader needs it first.
  const head = `${SIGNATURE}${FORMAT_VERSION}\n${writer.table.toJson()}\n`;
  return Buffer.concat([Buffer.from(head), ...writer.out.finish()]);
}

/** Throws PlanFormatError for another format version, damaged bytes, another base or a plan without a graph. */
export function decodePlan(bytes: Uint8Array, base: State = emptyState): Plan {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const [header, version] = new RegExp(`^${SIGNATURE}(\\d+)\n`).exec(buffer.toString("latin1", 0, 32)) ?? [];
  if (header === undefined) throw new PlanFormatError("These bytes are not a saved plan.");
  if (Number(version) < OLDEST_FORMAT_VERSION || Number(version) > FORMAT_VERSION) {
    throw new PlanFormatError(
      `The saved plan has format ${version}, and this version of Plinth reads formats ${OLDEST_FORMAT_VERSION} to ${FORMAT_VERSION}. Plan again.`,
    );
  }
  try {
    const tableEnd = buffer.indexOf("\n", header.length);
    const table = new TypeTableReader(buffer.toString("utf8", header.length, tableEnd));
    const input = new TokenReader(buffer, tableEnd + 1);
    const plan = new PlanReader(input, table, Number(version) > 2 ? new Base(base) : undefined, Number(version)).plan();
    if (!input.isAtEnd()) damaged();
    requireGraph(plan);
    return plan;
  } catch (error) {
    if (error instanceof SyntaxError) damaged();
    throw error;
  }
}

/**
 * Only the graph changes objects, while gates and approvers read the changes. So a change that the graph leaves out would
 * be promised and never made, and an operation that is not its change's would be made and never shown.
 */
function requireGraph({ graph, changes, invocations = [] }: Plan): void {
  if (!Array.isArray(graph)) throw new PlanFormatError("The plan has no execution graph. Plan again.");
  const operated = new Set(graph.map((step: Step) => (step.kind === "operation" ? step.change : undefined)));
  const missed = changes.find(
    ({ address, action }, index) => address.mode === "managed" && action !== "no-op" && !operated.has(index),
  );
  if (missed !== undefined) {
    throw new PlanFormatError(
      `The plan's execution graph has no operation for ${formatInstance(missed.address)}. Plan again.`,
    );
  }
  const runs = invocations.map(() => 0);
  for (const step of graph as readonly Step[]) {
    if (step.kind === "invocation") runs[step.invocation] = (runs[step.invocation] ?? damaged()) + 1;
  }
  const miscounted = invocations.find(({ deferred }, index) => runs[index] !== (deferred ? 0 : 1));
  if (miscounted !== undefined) {
    throw new PlanFormatError(
      `The plan's execution graph would not invoke ${formatAction(miscounted.address)} as the plan shows. Plan again.`,
    );
  }
  for (const step of graph as readonly Step[]) {
    if (step.kind !== "operation") continue;
    const { address, action } = changes[step.change] ?? damaged();
    if (action.split("-then-").includes(step.action) && (address.mode === "managed" || action === "read")) continue;
    throw new PlanFormatError(
      `The plan's execution graph would ${step.action} ${formatInstance(address)}, which the plan does not show. Plan again.`,
    );
  }
}

// What is not named in this list is plain data, which is written as it is.
type PlanRest = Omit<
  Plan,
  | "variables"
  | "changes"
  | "deferred"
  | "drift"
  | "outputChanges"
  | "priorState"
  | "functionResults"
  | "graph"
  | "invocations"
> & { readonly hasInvocations?: boolean };

/** In the place of a step's change. An invocation's index counts down from `FIRST_INVOCATION`. */
const JOIN = -1;
const FIRST_INVOCATION = -2;

// The same for an object, so a new optional member that is plain data needs no change here, and no new format.
type ObjectRest = Omit<
  StoredObject,
  | "address"
  | "deposed"
  | "provider"
  | "attributes"
  | "identity"
  | "private"
  | "sensitivePaths"
  | "providerSensitive"
  | "dependencies"
  | "tainted"
  | "createBeforeDestroy"
>;

/** With every optional member named, so that a new one cannot be left out of the format unnoticed. */
type Complete<T> = T & Record<keyof T, unknown>;

class PlanWriter {
  readonly out = new TokenWriter();
  readonly table = new TypeTableWriter();
  private readonly values = new ValueWriter(this.out, this.table);
  private lastPlace = 0;

  constructor(
    private readonly base: Base,
    private readonly priorState: State,
  ) {}

  plan({
    variables,
    changes,
    deferred,
    drift,
    outputChanges,
    priorState,
    functionResults,
    graph,
    invocations,
    ...rest
  }: Plan): void {
    const { out, values } = this;
    out.string(this.base.digest());
    out.data<PlanRest>({ ...rest, ...(invocations && { hasInvocations: true }) });
    out.list([...variables], ([name, value]) => {
      out.string(name);
      values.write(value);
    });
    out.list(changes, this.change);
    out.list(deferred, ({ change, ...other }) => {
      out.data(other);
      this.change(change);
    });
    out.list(drift, this.change);
    out.list(outputChanges, ({ before, after, ...other }) => {
      out.data(other);
      this.outputSide(other.name, before);
      this.outputSide(other.name, after);
    });
    this.state(priorState);
    out.data([...functionResults]);
    out.list(graph, this.step);
    if (invocations) out.list(invocations, this.invocation);
  }

  private readonly invocation = ({ schema, config, ...rest }: Invocation): void => {
    this.out.data(rest);
    this.out.data(this.table.schema({ version: 0, block: schema, identity: undefined }));
    this.values.write(config);
  };

  private readonly address = ({ module, mode, type, name, key }: InstanceAddress): void => {
    const { out } = this;
    out.sharedData(module);
    out.string(mode);
    out.string(type);
    out.string(name);
    out.optional(typeof key === "number" ? key : undefined, (index) => out.number(index));
    out.optionalString(typeof key === "string" ? key : undefined);
  };

  private outputSide(name: string, value: Value): void {
    const stored = this.base.output(name);
    const isStored = stored !== undefined && isWhollyKnown(value) && hasTextOf(stored, value);
    this.out.optional(isStored ? unstoredParts(value) : undefined, (parts) => this.out.data(parts));
    if (!isStored) this.values.write(value);
  }

  private readonly change = (change: ResourceChange): void => {
    const place = this.placeIfAsStored(change);
    this.out.optional(place, (found) => this.changeAsStored(change, found));
    if (place === undefined) this.changeInFull(change);
  };

  /** The prior state has the text of a no-op's value. If the base has that too, the value need not be written. */
  private placeIfAsStored(change: ResourceChange): number | undefined {
    const { action, before, after, beforeIdentity, afterIdentity, schema } = change;
    if (action !== "no-op" || before !== after || !isPlain(change)) return undefined;
    const key = objectKey(change.address, change.deposed);
    const place = this.base.placeOf(key);
    const [stored, prior] = [
      place === undefined ? undefined : this.base.objects[place],
      this.priorState.objects.get(key),
    ];
    if (!stored || stored.attributes.json === undefined || stored.attributes.json !== prior?.attributes.json)
      return undefined;
    if (stored.identity?.json !== prior.identity?.json) return undefined;
    const hasIdentity = stored.identity !== undefined && schema.identity !== undefined;
    const isSameIdentity = hasIdentity
      ? beforeIdentity && afterIdentity && rawEquals(beforeIdentity, afterIdentity)
      : !beforeIdentity && !afterIdentity;
    return isSameIdentity ? place : undefined;
  }

  private changeAsStored(change: ResourceChange, place: number): void {
    const { out } = this;
    // Most follow the one before, and equal steps compress well.
    out.number(place - this.lastPlace);
    this.lastPlace = place;
    out.sharedData(change.provider);
    out.sharedData(this.table.schema(change.schema));
    out.data(unstoredParts(change.before));
    out.optionalString(change.private === this.base.objects[place]?.private ? undefined : change.private);
  }

  private changeInFull(change: ResourceChange): void {
    const { out, values } = this;
    this.address(change.address);
    out.optionalString(change.deposed);
    out.optional(change.previousAddress, this.address);
    out.sharedData(change.provider);
    out.sharedData(this.table.schema(change.schema));
    out.string(change.action);
    out.optionalString(change.reason);
    values.write(change.before);
    values.write(change.after);
    out.optional(change.beforeIdentity, values.write);
    out.optional(change.afterIdentity, values.write);
    out.string(change.private);
    out.data(change.replacePaths);
    out.optionalString(change.triggeredBy);
    out.data(change.unknownCauses);
    out.optional(change.importing, (target) => {
      out.optional("id" in target ? undefined : target.identity, values.write);
      if ("id" in target) out.string(target.id);
    });
  }

  private state({ objects, outputs, ...rest }: State): void {
    const { out, base } = this;
    out.data(rest);
    out.list(outputs, (output) => {
      const stored = base.output(output.name);
      out.optionalString(stored?.name);
      out.data(stored ? differences(output, stored, OUTPUT_MASKS) : output);
    });
    for (const [place, stored] of base.objects.entries()) {
      const object = objects.get(base.keys[place] ?? "");
      out.optional(object, (kept) => out.data(differences(kept, stored, OBJECT_MASKS)));
    }
    const added = [...objects].filter(([key]) => base.placeOf(key) === undefined);
    out.list(added, ([, object]) => this.object(object));
  }

  private readonly object = ({
    address,
    deposed,
    provider,
    attributes,
    identity,
    private: privateData,
    sensitivePaths,
    providerSensitive,
    dependencies,
    tainted,
    createBeforeDestroy,
    ...rest
  }: StoredObject): void => {
    const { out } = this;
    this.address(address);
    out.optionalString(deposed);
    out.sharedData(provider);
    this.rawState(attributes);
    out.optional(identity, this.rawState);
    out.string(privateData);
    out.data(sensitivePaths);
    out.optional(providerSensitive, (paths) => out.data([paths]));
    out.data(dependencies);
    out.number(Number(tainted));
    out.number(Number(createBeforeDestroy));
    out.data<ObjectRest>(rest);
  };

  private readonly rawState = ({ version, json, flat }: RawState): void => {
    this.out.number(version);
    this.out.optionalString(json);
    this.out.optional(flat, (pairs) => this.out.data(pairs));
  };

  private readonly step = (step: Step): void => {
    const { out } = this;
    if (step.kind === "invocation") out.number(FIRST_INVOCATION - step.invocation);
    else {
      out.number(step.kind === "join" ? JOIN : step.change);
      out.string(step.kind === "join" ? step.label : step.action);
    }
    out.list(step.after, (index) => out.number(index));
  };
}

/** Whether the change has nothing to tell but its object. */
function isPlain({
  previousAddress,
  reason,
  replacePaths,
  triggeredBy,
  unknownCauses,
  importing,
}: ResourceChange): boolean {
  const members = [previousAddress, reason, triggeredBy, importing];
  return replacePaths.length + unknownCauses.length === 0 && members.every((member) => member === undefined);
}

function hasTextOf(stored: StoredOutput, value: Value): boolean {
  if (pathOfInfinity(value)) return false;
  const encoded = storedOutput(stored.name, value, stored.sensitive);
  return encoded?.valueJson === stored.valueJson && encoded.typeJson === stored.typeJson;
}

/** Reads in the order in which `PlanWriter` writes. */
class PlanReader {
  private readonly values: ValueReader;
  private lastPlace = 0;

  constructor(
    private readonly input: TokenReader,
    private readonly table: TypeTableReader,
    private readonly base: Base | undefined,
    private readonly version: number,
  ) {
    this.values = new ValueReader(input, table);
  }

  plan(): Plan {
    const { input, values, base } = this;
    if (base && input.string() !== base.digest()) {
      throw new PlanFormatError("The saved plan was made from another state than the one it is read with. Plan again.");
    }
    const { hasInvocations, ...plain } = input.data<PlanRest>();
    return {
      ...plain,
      variables: new Map(input.list(() => [input.string(), values.read()] as const)),
      changes: input.list(this.change),
      deferred: input.list(() => ({ ...input.data<Omit<DeferredChange, "change">>(), change: this.change() })),
      drift: input.list(this.change),
      outputChanges: input.list(() => {
        const rest = input.data<Omit<OutputChange, "before" | "after">>();
        return { ...rest, before: this.outputSide(rest.name), after: this.outputSide(rest.name) };
      }),
      priorState: base ? this.stateOn(base) : this.withObjects(input.data(), new Map()),
      functionResults: new Map(input.data<[string, string][]>()),
      graph: input.list(this.step),
      ...(hasInvocations && { invocations: input.list(this.invocation) }),
    };
  }

  private readonly invocation = (): Invocation => ({
    ...this.input.data<Omit<Invocation, "schema" | "config">>(),
    schema: this.table.schema(this.input.data()).block,
    config: this.values.read(),
  });

  private readonly address = (): InstanceAddress => {
    const { input } = this;
    const module = input.data<ModuleAddress>();
    const mode = input.string<ResourceMode>();
    const type = input.string();
    const name = input.string();
    const index = input.optional(() => input.number());
    return { module, mode, type, name, key: input.optionalString() ?? index };
  };

  private outputSide(name: string): Value {
    const parts = this.base && this.input.optional(() => this.input.data<Unstored>());
    if (!parts) return this.values.read();
    return withUnstoredParts(outputValue({ ...(this.base?.output(name) ?? damaged()), masked: undefined }), parts);
  }

  private readonly change = (): ResourceChange =>
    (this.base && this.input.optional(() => this.changeAsStored())) ?? this.changeInFull();

  private changeAsStored(): Complete<ResourceChange> {
    const { input } = this;
    this.lastPlace += input.number();
    const stored = this.base?.objects[this.lastPlace] ?? damaged();
    const provider = input.data<ResourceChange["provider"]>();
    const schema = this.table.schema(input.data());
    const value = valueOnDemand(stored, schema, input.data());
    return {
      address: stored.address,
      deposed: stored.deposed,
      previousAddress: undefined,
      provider,
      schema,
      action: "no-op",
      reason: undefined,
      get before() {
        return value();
      },
      get after() {
        return value();
      },
      get beforeIdentity() {
        return storedIdentity(stored, schema);
      },
      get afterIdentity() {
        return storedIdentity(stored, schema);
      },
      private: input.optionalString() ?? stored.private,
      replacePaths: [],
      triggeredBy: undefined,
      unknownCauses: [],
      importing: undefined,
    };
  }

  private changeInFull(): Complete<ResourceChange> {
    const { input, values } = this;
    return {
      address: this.address(),
      deposed: input.optionalString(),
      previousAddress: input.optional(this.address),
      provider: input.data(),
      schema: this.table.schema(input.data()),
      action: input.string(),
      reason: input.optionalString(),
      before: values.read(),
      after: values.read(),
      beforeIdentity: input.optional(values.read),
      afterIdentity: input.optional(values.read),
      private: input.string(),
      replacePaths: input.data(),
      triggeredBy: input.optionalString(),
      unknownCauses: input.data(),
      importing: input.optional((): ImportTarget => {
        const identity = input.optional(values.read);
        return identity === undefined ? { id: input.string() } : { identity };
      }),
    };
  }

  private stateOn(base: Base): State {
    const { input } = this;
    const rest = input.data<Omit<State, "objects" | "outputs">>();
    const outputs = input.list((): StoredOutput => {
      const name = input.optionalString();
      if (name === undefined) return input.data();
      return withDifferences(base.output(name) ?? damaged(), input.data<Differences<StoredOutput>>(), OUTPUT_MASKS);
    });
    const objects = new Map<string, StoredObject>();
    for (const [place, stored] of base.objects.entries()) {
      const found = input.optional(() => input.data<Differences<StoredObject>>());
      if (found) objects.set(base.keys[place] ?? "", withDifferences(stored, found, OBJECT_MASKS));
    }
    return this.withObjects({ ...rest, outputs }, objects);
  }

  /** Adds those that are written in full. */
  private withObjects(rest: Omit<State, "objects">, objects: Map<string, StoredObject>): State {
    for (const object of this.input.list(this.object)) objects.set(objectKey(object.address, object.deposed), object);
    return { ...rest, objects };
  }

  private readonly object = (): StoredObject => {
    const { input } = this;
    return {
      address: this.address(),
      deposed: input.optionalString(),
      provider: input.data(),
      attributes: this.rawState(),
      identity: input.optional(this.rawState),
      private: input.string(),
      sensitivePaths: input.data(),
      providerSensitive: input.optional(() => input.data<[StoredObject["providerSensitive"]]>()[0]),
      dependencies: input.data(),
      tainted: input.number() === 1,
      createBeforeDestroy: input.number() === 1,
      ...(this.version > 1 && input.data<ObjectRest>()),
    };
  };

  private readonly rawState = (): Complete<RawState> => {
    const { input } = this;
    return {
      version: input.number(),
      json: input.optionalString(),
      flat: input.optional(() => input.data<[string, string][]>()),
    };
  };

  private readonly step = (): Step => {
    const { input } = this;
    const change = input.number();
    const readAfter = (): number[] => input.list(() => input.number());
    if (change <= FIRST_INVOCATION)
      return { kind: "invocation", invocation: FIRST_INVOCATION - change, after: readAfter() };
    if (change < 0) return { kind: "join", label: input.string(), after: readAfter() };
    return { kind: "operation", action: input.string(), change, after: readAfter() };
  };
}

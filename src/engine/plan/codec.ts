import type { ImportTarget } from "../../providers/provider.js";
import { formatInstance, type InstanceAddress, objectKey, type ResourceAddress } from "../state/address.js";
import type { State, StoredObject } from "../state/state.js";
import { damaged, PlanFormatError, TokenReader, TokenWriter } from "./codec-stream.js";
import { type SchemaReference, TypeTableReader, TypeTableWriter } from "./codec-types.js";
import { ValueReader, ValueWriter } from "./codec-values.js";
import type { DeferredChange, OperationAction, OutputChange, Plan, ResourceChange, Step } from "./plan.js";

export { PlanFormatError };

const SIGNATURE = "plinth-plan ";
const FORMAT_VERSION = "1";

/** Exact for every value, with its type, marks and refinements. Throws PlanFormatError for a plan without a graph. */
export function encodePlan(plan: Plan): Buffer {
  requireGraph(plan);
  const writer = new PlanWriter();
  writer.plan(plan);
  // The table is complete only now, but a reader needs it first.
  const head = `${SIGNATURE}${FORMAT_VERSION}\n${writer.table.toJson()}\n`;
  return Buffer.concat([Buffer.from(head), ...writer.out.finish()]);
}

/** Throws PlanFormatError for another format version, damaged bytes or a plan without a graph. */
export function decodePlan(bytes: Uint8Array): Plan {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const [header, version] = new RegExp(`^${SIGNATURE}(\\d+)\n`).exec(buffer.toString("latin1", 0, 32)) ?? [];
  if (header === undefined) throw new PlanFormatError("These bytes are not a saved plan.");
  if (version !== FORMAT_VERSION) {
    throw new PlanFormatError(
      `The saved plan has format ${version}, and this version of Plinth reads format ${FORMAT_VERSION}. Plan again.`,
    );
  }
  try {
    const tableEnd = buffer.indexOf("\n", header.length);
    const table = new TypeTableReader(buffer.toString("utf8", header.length, tableEnd));
    const input = new TokenReader(buffer, tableEnd + 1);
    const plan = new PlanReader(input, table).plan();
    if (!input.isAtEnd()) damaged();
    requireGraph(plan);
    return plan;
  } catch (error) {
    if (error instanceof SyntaxError) damaged();
    throw error;
  }
}

/** Only the graph changes objects, so a change that it leaves out would be promised and never made. */
function requireGraph({ graph, changes }: Plan): void {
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
}

// What is not named in these lists is plain data, which is written as it is.
type PlanRest = Omit<
  Plan,
  "variables" | "changes" | "deferred" | "drift" | "outputChanges" | "priorState" | "functionResults" | "graph"
>;
type ChangeRest = Omit<
  ResourceChange,
  | "address"
  | "schema"
  | "before"
  | "after"
  | "beforeIdentity"
  | "afterIdentity"
  | "importing"
  | "unknownCauses"
  | "previousAddress"
>;
type ObjectRest = Omit<StoredObject, "address" | "attributes" | "identity">;

class PlanWriter {
  readonly out = new TokenWriter();
  readonly table = new TypeTableWriter();
  private readonly values = new ValueWriter(this.out, this.table);

  plan({
    variables,
    changes,
    deferred,
    drift,
    outputChanges,
    priorState,
    functionResults,
    graph,
    ...rest
  }: Plan): void {
    const { out, values } = this;
    out.data<PlanRest>(rest);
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
      values.write(before);
      values.write(after);
    });
    this.state(priorState);
    out.data([...functionResults]);
    out.list(graph, this.step);
  }

  private readonly address = ({ key, ...resource }: InstanceAddress): void => {
    this.out.data(resource);
    this.out.string(JSON.stringify(key ?? null));
  };

  private readonly change = (change: ResourceChange): void => {
    const {
      address,
      previousAddress,
      schema,
      before,
      after,
      beforeIdentity,
      afterIdentity,
      importing,
      unknownCauses,
      ...rest
    } = change;
    const { out, values } = this;
    out.data<ChangeRest>(rest);
    this.address(address);
    out.optional(previousAddress, this.address);
    out.data(this.table.schema(schema));
    values.write(before);
    values.write(after);
    out.optional(beforeIdentity, values.write);
    out.optional(afterIdentity, values.write);
    out.optional(importing, (target) => {
      out.optional("id" in target ? undefined : target.identity, values.write);
      if ("id" in target) out.string(target.id);
    });
    out.data(unknownCauses);
  };

  private state({ objects, ...rest }: State): void {
    const { out } = this;
    out.data(rest);
    out.list([...objects.values()], ({ address, attributes: { json, ...attributes }, identity, ...other }) => {
      out.data<ObjectRest>(other);
      this.address(address);
      out.data(attributes);
      out.optional(json, (text) => out.string(text));
      out.optional(identity, (stored) => out.data(stored));
    });
  }

  private readonly step = (step: Step): void => {
    const { out } = this;
    out.number(step.kind === "join" ? -1 : step.change);
    out.string(step.kind === "join" ? step.label : step.action);
    out.list(step.after, (index) => out.number(index));
  };
}

/** Reads in the order in which `PlanWriter` writes. */
class PlanReader {
  private readonly values: ValueReader;

  constructor(
    private readonly input: TokenReader,
    private readonly table: TypeTableReader,
  ) {
    this.values = new ValueReader(input, table);
  }

  plan(): Plan {
    const { input, values } = this;
    return {
      ...input.data<PlanRest>(),
      variables: new Map(input.list(() => [input.string(), values.read()] as const)),
      changes: input.list(this.change),
      deferred: input.list(() => ({ ...input.data<Omit<DeferredChange, "change">>(), change: this.change() })),
      drift: input.list(this.change),
      outputChanges: input.list(() => ({
        ...input.data<Omit<OutputChange, "before" | "after">>(),
        before: values.read(),
        after: values.read(),
      })),
      priorState: this.state(),
      functionResults: new Map(input.data<[string, string][]>()),
      graph: input.list(this.step),
    };
  }

  private readonly address = (): InstanceAddress => {
    const resource = this.input.data<ResourceAddress>();
    const key: string | number | null = JSON.parse(this.input.string());
    return key === null ? resource : { ...resource, key };
  };

  private readonly change = (): ResourceChange => {
    const { input, values } = this;
    return {
      ...input.data<ChangeRest>(),
      address: this.address(),
      previousAddress: input.optional(this.address),
      schema: this.table.schema(input.data<SchemaReference>()),
      before: values.read(),
      after: values.read(),
      beforeIdentity: input.optional(values.read),
      afterIdentity: input.optional(values.read),
      importing: input.optional((): ImportTarget => {
        const identity = input.optional(values.read);
        return identity === undefined ? { id: input.string() } : { identity };
      }),
      unknownCauses: input.data(),
    };
  };

  private state(): State {
    const { input } = this;
    const rest = input.data<Omit<State, "objects">>();
    const objects = input.list(
      (): StoredObject => ({
        ...input.data<ObjectRest>(),
        address: this.address(),
        attributes: { ...input.data<StoredObject["attributes"]>(), json: input.optional(() => input.string()) },
        identity: input.optional(() => input.data<StoredObject["attributes"]>()),
      }),
    );
    return { ...rest, objects: new Map(objects.map((object) => [objectKey(object.address, object.deposed), object])) };
  }

  private readonly step = (): Step => {
    const { input } = this;
    const change = input.number();
    const text = input.string();
    const after = input.list(() => input.number());
    return change < 0
      ? { kind: "join", label: text, after }
      : { kind: "operation", action: text as OperationAction, change, after };
  };
}

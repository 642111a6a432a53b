// The objects that a plan knows, each with its change, its drift and its block.
import { markPaths, sensitiveMark, unmarkDeep } from "../../language/values/marks.js";
import { dynamicNull, type Value } from "../../language/values/value.js";
import type { ResourceSchema } from "../../providers/provider.js";
import { appendTo } from "../collections.js";
import { maskedValue } from "../console/objects.js";
import { withoutUnknownKeys } from "../console/secrecy.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { CallNode, ResourceNode } from "../evaluate/nodes.js";
import { hiddenPaths } from "../plan/hidden-paths.js";
import type { DeferredChange, ResourceChange } from "../plan/plan.js";
import {
  configAddress,
  formatInstance,
  formatResource,
  type InstanceAddress,
  type InstanceKey,
  objectKey,
} from "../state/address.js";
import type { State } from "../state/state.js";
import type { Planned } from "./planned.js";

export interface PlannedObject {
  readonly address: InstanceAddress;
  /** Absent for a data source that the plan has read, and for what the plan leaves out. */
  change?: ResourceChange;
  drift?: ResourceChange;
  deferral?: DeferredChange;
}

/** One object at three times. Each has a mark wherever any of them is hidden. */
export interface History {
  /** As the last run left it. */
  readonly stored: Value;
  /** As this plan found it. */
  readonly before: Value;
  readonly after: Value;
}

/** How far an address leads in the configuration. */
export type Location =
  | { readonly kind: "found"; readonly module: ModuleInstance; readonly node: ResourceNode | undefined }
  /** The call is gone if `call` is absent. With `isUnknown` its instances are unknown or hidden. */
  | {
      readonly kind: "no module";
      readonly module: ModuleInstance;
      readonly call: CallNode | undefined;
      readonly key: InstanceKey;
      readonly isUnknown: boolean;
    };

export class PlannedObjects {
  private readonly byKey = new Map<string, PlannedObject>();
  private readonly byResource = new Map<string, PlannedObject[]>();

  /** `stored` is the state that the plan was made from. */
  constructor(
    private readonly planned: Planned,
    private readonly stored: State,
  ) {
    const { changes, deferred, drift, priorState } = planned.plan;
    for (const change of changes) this.entry(change).change = change;
    for (const deferral of deferred) Object.assign(this.entry(deferral.change), { deferral, change: deferral.change });
    for (const change of drift) this.entry(change).drift = change;
    for (const object of priorState.objects.values()) this.entry(object);
  }

  private entry({ address, deposed }: Pick<ResourceChange, "address" | "deposed">): PlannedObject {
    const key = objectKey(address, deposed);
    const known = this.byKey.get(key);
    if (known) return known;
    const object = { address };
    this.byKey.set(key, object);
    appendTo(this.byResource, formatResource(address), object);
    return object;
  }

  all(): PlannedObject[] {
    return [...this.byKey.values()];
  }

  /** With the deposed objects, and those that the plan deletes. */
  ofResource(resource: string): readonly PlannedObject[] {
    return this.byResource.get(resource) ?? [];
  }

  historyOf({ address, change, drift }: PlannedObject): History {
    const { plan, shown, evaluator } = this.planned;
    const own = change?.action === "read" ? undefined : (change ?? drift);
    const schema = evaluator.session.graph.resources.get(configAddress(address))?.schema;
    if (!own) {
      const read = ({ objects }: State): Value | undefined => {
        const object = objects.get(formatInstance(address));
        return object && shown(maskedValue(object, schema));
      };
      const after = change ? this.marked(change.after, [change], schema) : (read(plan.priorState) ?? dynamicNull);
      const before = read(this.stored) ?? dynamicNull;
      return { stored: before, before, after };
    }
    const marked = (value: Value): Value => this.marked(value, [change, drift], schema);
    return {
      stored: marked((drift ?? own).before),
      before: marked(change ? change.before : own.after),
      after: marked(own.after),
    };
  }

  private marked(
    value: Value,
    changes: readonly (ResourceChange | undefined)[],
    schema: ResourceSchema | undefined,
  ): Value {
    if (this.planned.reveal) return unmarkDeep(value);
    const paths = changes.flatMap((change) => (change ? hiddenPaths(change) : []));
    return markPaths(withoutUnknownKeys(value, schema), paths, sensitiveMark);
  }

  async locate(address: InstanceAddress): Promise<Location> {
    let module = this.planned.evaluator.root;
    for (const { name, key } of address.module) {
      const call = module.namespace.calls.get(name);
      const instances = call ? await this.planned.instancesOf(call, module) : [];
      const child = instances.find((each) => !each.placeholder && each.address.at(-1)?.key === key);
      if (!child)
        return { kind: "no module", module, call, key, isUnknown: instances.some((each) => each.placeholder) };
      module = child;
    }
    return { kind: "found", module, node: this.planned.evaluator.session.graph.resources.get(configAddress(address)) };
  }
}

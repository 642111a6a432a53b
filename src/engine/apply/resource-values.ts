import { impliedType } from "../../language/expressions/schema-type.js";
import { type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import { unknownValue, type Value } from "../../language/values/value.js";
import { remember } from "../collections.js";
import { Demands } from "../demand.js";
import { conditionsOf } from "../evaluate/check-log.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import { type Expansion, type ModuleInstance, wholeResource } from "../evaluate/instances.js";
import { hasObjects, type Namespace, type Node, type ResourceNode } from "../evaluate/nodes.js";
import type { AppliedResources } from "../evaluate/pass.js";
import { ResourceInstance } from "../evaluate/resource-instance.js";
import { storedValue } from "../objects/stored.js";
import { NamedInstances } from "../plan/named-instances.js";
import type { Plan, ResourceChange } from "../plan/plan.js";
import {
  configAddress,
  formatInstance,
  formatModule,
  type InstanceAddress,
  type InstanceKey,
} from "../state/address.js";

/** The instances of one resource in one instance of its module. */
interface Group {
  readonly expansion: Expansion;
  readonly instances: ReadonlyMap<InstanceKey, ResourceInstance>;
  /** Whether all of them succeeded. It is set when the resource is first read as a whole. */
  whole?: Promise<boolean>;
}

/**
 * Gives expressions the values of resources during the apply.
 *
 * When `module.m["good"].dns` is created, `module.m["bad"].server` may still be running, or may have failed. So a
 * resource is evaluated one module instance at a time, and `a[0]` reads one instance of it. The execution graph starts
 * nothing before all that it reads in this way is over: a result that is missing here belongs to a failure.
 */
export class ResourceValues implements AppliedResources {
  private readonly named: NamedInstances;
  /** By instance address. A destroy has neither: it reads everything as it was before. */
  private readonly changes = new Map<string, ResourceChange>();
  private readonly results = new Map<string, Value>();
  private readonly sharedInputs = new Demands<ResourceNode, boolean>();
  private readonly modules = new Map<Namespace, ReadonlyMap<string, ModuleInstance>>();
  private readonly groups = new Map<ResourceNode, Map<ModuleInstance, Promise<Group | undefined>>>();
  private readonly verdicts = new Map<ResourceInstance, Promise<boolean>>();
  private readonly plannedChecks: ReadonlyMap<string, readonly { readonly address: string }[]>;
  private declaredResources: ReadonlySet<string> | undefined;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly plan: Plan,
  ) {
    const changes = plan.mode === "destroy" ? [] : plan.changes;
    for (const change of changes) {
      if (change.deposed === undefined) this.changes.set(formatInstance(change.address), change);
    }
    this.named = new NamedInstances(evaluator.session.graph, changes);
    this.plannedChecks = new Map(plan.checks.map(({ address, instances }) => [address, instances]));
  }

  /** Evaluates all that an instance refers to. Gives nothing if some of that has failed. */
  async prepare(node: ResourceNode, address: InstanceAddress): Promise<ResourceInstance | undefined> {
    if (!(await this.awaitSharedInputs(node))) return undefined;
    const index = (): Map<string, ModuleInstance> =>
      new Map(this.evaluator.instancesOf(node.namespace).map((module) => [module.text, module]));
    const module = remember(this.modules, node.namespace, index).get(formatModule(address.module));
    const group = module && (await this.group(node, module));
    if (module && !group) return undefined;
    const instance = group?.instances.get(address.key);
    if (!instance) this.evaluator.session.report([instancesChanged(node, address)]);
    return instance;
  }

  /** Notes the result of an operation that succeeded. */
  add(instance: ResourceInstance, result: Value): void {
    this.results.set(instance.text, result);
  }

  resultOf(address: InstanceAddress): Value | undefined {
    return this.results.get(formatInstance(address));
  }

  hasResult(address: InstanceAddress): boolean {
    return this.results.has(formatInstance(address));
  }

  hasInstances(node: ResourceNode): boolean {
    this.declaredResources ??= new Set(
      this.plan.changes
        .filter(({ action }) => action !== "delete" && action !== "forget")
        .map(({ address }) => configAddress(address)),
    );
    return this.declaredResources.has(node.address);
  }

  awaitedKeys(reader: Node, dependency: Node): ReadonlySet<InstanceKey> | undefined {
    return this.named.awaitedKeys(reader, dependency);
  }

  async read(node: ResourceNode, keys?: ReadonlySet<InstanceKey>): Promise<boolean> {
    if (!(await this.awaitSharedInputs(node))) return false;
    let succeeded = true;
    for (const module of this.evaluator.instancesOf(node.namespace)) {
      if (!(await this.readIn(node, module, keys))) succeeded = false;
    }
    return succeeded;
  }

  /** Evaluates what the resource needs in every instance of its module: all but other resources. */
  private awaitSharedInputs(node: ResourceNode): Promise<boolean> {
    return this.sharedInputs.demand(node, async () => {
      const shared = node.dependencies.filter((dependency) => !hasObjects(dependency));
      if (!(await this.evaluator.awaitDependencies(node, shared))) return false;
      // An instance that is held back has to count as unknown, or the others alone would make the resource pass.
      const planned = this.plannedChecks.get(node.address)?.map(({ address }) => address);
      if (planned) this.evaluator.checks.expect(node, planned);
      return true;
    });
  }

  /** Nothing if something upstream has failed. */
  private group(node: ResourceNode, module: ModuleInstance): Promise<Group | undefined> {
    const groups = remember(this.groups, node, () => new Map<ModuleInstance, Promise<Group | undefined>>());
    return remember(groups, module, async () => {
      const { evaluator } = this;
      if (!(await this.awaitSharedInputs(node))) return undefined;
      for (const dependency of node.dependencies) {
        if (!hasObjects(dependency)) continue;
        if (!(await this.readIn(dependency, module, this.awaitedKeys(node, dependency)))) return undefined;
      }
      const diagnostics: Diagnostic[] = [];
      const expansion = await evaluator.expand(node, node.resource.repetition, module, diagnostics);
      evaluator.session.report(diagnostics);
      if (hasErrors(diagnostics)) return undefined;
      const instances = new Map<InstanceKey, ResourceInstance>();
      for (const member of expansion.members) {
        instances.set(member.instanceKey, new ResourceInstance(evaluator, node, module, member));
      }
      return { expansion, instances };
    });
  }

  private readIn(node: ResourceNode, module: ModuleInstance, keys?: ReadonlySet<InstanceKey>): Promise<boolean> {
    return keys ? this.readKeys(node, module, keys) : this.readWhole(node, module);
  }

  private async readKeys(node: ResourceNode, module: ModuleInstance, keys: ReadonlySet<InstanceKey>): Promise<boolean> {
    const group = await this.group(node, module);
    if (!group) return false;
    const named: ResourceInstance[] = [];
    for (const key of keys) {
      const instance = group.instances.get(key);
      const planned = this.named.changeOf(node, module.text, key);
      if (instance) named.push(instance);
      else if (planned) {
        this.evaluator.session.report([instancesChanged(node, planned.address)]);
        return false;
      }
    }
    // Only the whole value can tell an expression that a key is missing.
    if (named.length < keys.size) return this.readWhole(node, module);
    module.instanceValues ??= new Map();
    const values = remember(module.instanceValues, node, () => new Map());
    return this.collect(named, values);
  }

  private async readWhole(node: ResourceNode, module: ModuleInstance): Promise<boolean> {
    const group = await this.group(node, module);
    if (!group) return false;
    // A destroy passes over instances that are not known.
    if (!group.expansion.known || module.placeholder) return true;
    group.whole ??= this.buildWhole(node, module, group);
    return group.whole;
  }

  private async buildWhole(node: ResourceNode, module: ModuleInstance, group: Group): Promise<boolean> {
    const values = new Map<InstanceKey, Value>();
    if (!(await this.collect(group.instances.values(), values))) return false;
    module.values.set(node, wholeResource(node, group.expansion, values));
    return true;
  }

  /** Puts the instances' values into `values`, and returns whether all of them succeeded. */
  private async collect(instances: Iterable<ResourceInstance>, values: Map<InstanceKey, Value>): Promise<boolean> {
    let succeeded = true;
    for (const instance of instances) {
      const { node, text, address } = instance;
      const change = this.changes.get(text);
      const operated = change !== undefined && change.action !== "no-op";
      const value = operated ? this.results.get(text) : (change?.after ?? this.priorValue(instance));
      if (value) values.set(address.key, value);
      if (operated && !value) succeeded = false;
      // An operation checks its own conditions. Those of an unchanged instance may read what the apply has changed.
      const checked = this.plan.mode === "normal" && !operated && (change || node.resource.mode === "data");
      if (value && checked && conditionsOf(node).length > 0 && !(await this.check(instance, value))) succeeded = false;
    }
    return succeeded;
  }

  private priorValue({ node: { schema }, text }: ResourceInstance): Value | undefined {
    if (!schema) return undefined;
    const stored = this.plan.priorState.objects.get(text);
    if (stored) return storedValue(stored, schema);
    return this.plan.mode === "destroy" ? unknownValue(impliedType(schema.block)) : undefined;
  }

  private check(instance: ResourceInstance, value: Value): Promise<boolean> {
    return remember(this.verdicts, instance, async () => {
      const work = instance.newWork();
      await this.evaluator.perform(undefined, work, async () => {
        await instance.checkPreconditions(work);
        await instance.checkPostconditions(work, value);
      });
      return !work.failed;
    });
  }
}

function instancesChanged({ range }: ResourceNode, planned: InstanceAddress): Diagnostic {
  const address = formatInstance(planned);
  const detail = `The plan has ${address}, but count or for_each now gives other instances.`;
  return { ...errorAt(range, "instances_changed", "The instances changed", detail), address };
}

import { settleAll } from "../../base/limiter.js";
import { errorAt } from "../../language/syntax/diagnostic.js";
import { dynamicValue, type Value } from "../../language/values/value.js";
import type { PlanOptions } from "../environment.js";
import { Evaluator } from "../evaluate/evaluator.js";
import { liveNodes } from "../evaluate/live-nodes.js";
import { isManaged, type Node, type ResourceNode } from "../evaluate/nodes.js";
import type { Pass, ResourceGroup } from "../evaluate/pass.js";
import { guardReads } from "../evaluate/prevent-destroy.js";
import { providerNodeAt } from "../evaluate/provider-binding.js";
import type { Served } from "../evaluate/provider-instances.js";
import { mergeDependencies, ResourceDependencies } from "../evaluate/resource-dependencies.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import type { Selection } from "../evaluate/selection.js";
import type { Session } from "../evaluate/session.js";
import { Work } from "../evaluate/work.js";
import { storedValue } from "../objects/stored.js";
import { configAddress, formatModule, objectKey, type ProviderAddress } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import { Deferrals, mayBelongTo } from "./deferrals.js";
import type { Draft } from "./draft.js";
import { handOnInPlan } from "./hand-on.js";
import { importRequests, type WantedImport } from "./imports.js";
import { InstancePlanner } from "./instance-planner.js";
import { type Expected, ReadAhead } from "./read-ahead.js";
import { type Existing, loadObject } from "./refresh.js";
import { objectsToDestroy, orphanReason, planRemoval, reasonToKeep, refuseIgnoredOverride } from "./removals.js";
import { removedBlocks } from "./removed.js";

export interface PlanScope {
  readonly selection: Selection;
  readonly replace: ReadonlySet<string>;
  readonly timestamp: string;
  /** For a destroy: the instances that a normal plan would leave alone. It is costly to find out. */
  readonly unchanged: () => Promise<ReadonlySet<string>>;
}

/**
 * Decides what is to happen to each object, by matching the instances that the configuration declares with the objects
 * in the state. Say that `server` has gone from `count = 3` to 2, `db` is new, and the block `old` has been removed:
 *
 *     declared    stored      change
 *     server[0]   server[0]   none, if the provider plans it as it is
 *     server[1]   server[1]   update or replace, if the provider plans a difference
 *     db                      create
 *                 server[2]   delete
 *                 old         delete
 *
 * The planner is the `Pass` of a plan. The `Evaluator` calls `resolve` for each resource block, once all that the block
 * refers to is planned. That covers the first four rows, and gives later expressions the planned values. No block leads
 * to `old`. Such objects are the strays, which `planAll` plans at the end.
 *
 * The rule: each stored object that the run covers is planned once, by its instance or as one that nothing claims. The
 * objects of a block that failed are left alone, so an error is never taken for a removal. Nothing is changed here, and
 * nothing is ordered: the changes collect in the `Draft`, and `buildExecutionGraph` orders them.
 *
 * A destroy goes through the blocks only to refresh objects and configure providers, and then plans every delete.
 */
export class Planner implements Pass {
  readonly name = "plan";
  readonly planTimestamp: string;
  readonly inputs: PlanOptions["inputs"];
  readonly goal: Pass["goal"];
  readonly toleratesUnknownInstances: boolean;
  readonly defers: boolean;
  readonly priorObjects: Draft["objects"];
  readonly evaluator: Evaluator;
  private readonly deferrals: Deferrals;
  private readonly instances: InstancePlanner;
  private readonly dependencies: ResourceDependencies;
  private readonly removedBlockFor: ReturnType<typeof removedBlocks>;
  /** The stored objects that have been dealt with, as they were before the refresh. */
  private readonly visited = new Set<StoredObject>();
  /** For a destroy: what the refresh found, by object key. */
  private readonly refreshed = new Map<string, { readonly served: Served; readonly existing: Existing }>();
  private readonly ahead: ReadAhead | undefined;
  private live: ReadonlySet<Node> | undefined;

  constructor(
    private readonly session: Session,
    private readonly draft: Draft,
    private readonly options: PlanOptions,
    private readonly scope: PlanScope,
  ) {
    this.planTimestamp = scope.timestamp;
    this.inputs = options.inputs;
    this.goal = options.mode === "normal" ? "converge" : "observe";
    this.defers = options.deferral !== undefined;
    this.toleratesUnknownInstances = options.mode === "destroy" || this.defers;
    this.priorObjects = draft.objects;
    this.evaluator = new Evaluator(session, this);
    this.deferrals = new Deferrals(this.evaluator, draft);
    const creatingFirst = [...scope.selection.nodes].filter(
      (node) => isManaged(node) && node.resource.createBeforeDestroy,
    );
    this.dependencies = new ResourceDependencies(session.graph, creatingFirst, draft.objects.values());
    this.instances = new InstancePlanner(this.evaluator, draft, this.dependencies, options, scope.replace);
    this.removedBlockFor = removedBlocks(session.graph);
    // In a module test, each resource may have a mock of its own in the place of its provider.
    if (options.refresh === true && !session.environment.embedder?.standIn) {
      this.ahead = new ReadAhead(this.evaluator, draft, scope.selection.nodes, () => this.expectedReads());
    }
  }

  planAll(): Promise<void> {
    return this.planBlocksAndStrays().finally(() => this.ahead?.stop());
  }

  private async planBlocksAndStrays(): Promise<void> {
    const { evaluator, draft, options, session } = this;
    const { selection } = this.scope;
    const variables = [...session.graph.root.variables.values()];
    // With nothing to destroy there is nothing to refresh, and no provider needs to work.
    const idle = options.mode === "destroy" && draft.objects.size === 0;
    await evaluator.checkAll(idle ? variables : selection.nodes);
    // A required variable is required whatever the targets are.
    await evaluator.checkAll(
      variables.filter(({ variable }) => !variable.default && !options.inputs.has(variable.name)),
    );

    const strays = [...draft.moved.objects.values()].filter((object) => {
      const node = this.nodeOf(object);
      return !this.visited.has(object) && !(node && evaluator.failed(node)) && this.covers(object);
    });
    if (this.defers) this.holdStrays(strays);
    await this.withProviders(strays, (object) => this.planUnclaimed(object, object.provider));
    handOnInPlan(draft);
    if (options.mode !== "destroy" || session.failed) return;
    const doomed = objectsToDestroy([...draft.objects.values()], selection).filter(
      ({ address }) => address.mode === "managed",
    );
    const blocks = new Set(doomed.flatMap((object) => this.nodeOf(object) ?? []));
    await evaluator.checkAll([...blocks].flatMap(guardReads));
    await this.withProviders(doomed, (object) => this.planDestruction(object));
    handOnInPlan(draft);
  }

  async resolve(
    node: ResourceNode,
    groups: readonly ResourceGroup[],
    unknown: readonly ResourceGroup[],
  ): Promise<void> {
    const { evaluator, draft, options } = this;
    const { selection } = this.scope;
    if (evaluator.postponed(node) || options.deferral === "everything") draft.held.add(node.address);
    const requests =
      options.mode === "normal" && node.imports.length > 0 ? await importRequests(evaluator, node) : undefined;
    if (evaluator.failed(node)) return;
    const imports = new Map(typeof requests === "object" ? requests : []);
    const tasks: (() => Promise<void>)[] = [];
    if (options.mode !== "destroy") {
      for (const group of unknown) {
        if (options.mode === "normal") tasks.push(() => this.deferrals.unknownInstances(group));
        for (const object of draft.objectsOf(node)) if (mayBelongTo(group, object)) this.visited.add(object);
      }
    }
    for (const group of groups) {
      for (const instance of group.instances) {
        const stored = draft.moved.objects.get(instance.text);
        const id = options.adoptions?.get(instance.text);
        const adopted = id === undefined ? undefined : { target: { id } };
        const request = requests === "unknown" ? requests : (imports.get(instance.text) ?? adopted);
        imports.delete(instance.text);
        if (stored) this.visited.add(stored);
        if (selection.includes(instance.address, node)) {
          tasks.push(() => this.planDeclared(group, instance, stored, request));
        } else if (stored && node.schema) group.values.set(instance.address.key, storedValue(stored, node.schema));
      }
    }
    if (unknown.length === 0) {
      for (const [text, { address, block }] of imports) {
        const detail = `The configuration declares no instance ${text} to import into.`;
        if (selection.includes(address, node)) {
          evaluator.report(node, [
            errorAt(block.range, "import_without_instance", "Import target is not declared", detail),
          ]);
        }
      }
    }

    const byModule = new Map(groups.map((group) => [group.module.text, group]));
    for (const object of draft.objectsOf(node)) {
      const provider = this.visited.has(object) ? undefined : this.providerAtHand(node, object);
      if (!provider || !node.schema) continue;
      const group =
        object.deposed === undefined && options.mode !== "destroy"
          ? byModule.get(formatModule(object.address.module))
          : undefined;
      // An object that nothing will delete can still be read.
      const keep = (value: Value | undefined): void => {
        if (value) group?.values.set(object.address.key, value);
      };
      if (this.covers(object)) tasks.push(async () => keep(await this.planUnclaimed(object, provider)));
      else keep(storedValue(object, node.schema));
    }
    await this.session.limiter.each(tasks, (task) => task());
    if (options.mode === "refresh-only" && node.resource.repetition.kind === "single") this.leaveUntyped(node, groups);
  }

  /**
   * A refresh-only run can meet a resource that has no object yet. If only root outputs read it, OpenTofu stores a null
   * without a type for them, and this makes ours the same.
   */
  private leaveUntyped(node: ResourceNode, groups: readonly ResourceGroup[]): void {
    for (const { values } of groups) {
      if (values.has(undefined)) continue;
      this.live ??= liveNodes(this.session.graph, []);
      if (!this.live.has(node)) values.set(undefined, dynamicValue);
    }
  }

  /** Defers the delete of a stray if its provider's configuration is deferred, or a deferred resource still uses it. */
  private holdStrays(strays: readonly StoredObject[]): void {
    const { evaluator, draft, session } = this;
    const waiting = [...session.graph.resources.values()].filter((node) => evaluator.postponed(node));
    const needed = new Set(
      waiting.flatMap((node) => draft.objectsOf(node).flatMap(({ dependencies }) => dependencies)),
    );
    for (const { address, provider } of strays) {
      const node = providerNodeAt(session.graph, provider);
      const held = this.options.deferral === "everything" || needed.has(configAddress(address));
      if (held || (node && evaluator.postponed(node))) draft.held.add(configAddress(address));
    }
  }

  /**
   * Whether the run's targets and excludes let it plan the object. A target brings in what it depends on, but never a
   * deposed object, since no expression reads one. That is planned only if the options cover its own address.
   */
  private covers(object: StoredObject): boolean {
    const { selection } = this.scope;
    if (object.deposed !== undefined) return selection.names(object.address);
    return selection.includes(object.address, this.nodeOf(object));
  }

  private nodeOf({ address }: StoredObject): ResourceNode | undefined {
    return this.session.graph.resources.get(configAddress(address));
  }

  /**
   * The provider for an object that its block no longer declares, such as `server[2]`, if the block uses that provider
   * too. Any other provider's configuration might refer to this very block, so waiting for it here could hang. Its
   * objects are planned at the end, with the strays.
   */
  private providerAtHand({ provider }: ResourceNode, object: StoredObject): ProviderAddress | undefined {
    if (!provider) return undefined;
    const { namespace, source, alias } = provider.node;
    if (!provider.key) return { module: namespace.tree.path, source, alias };
    return providerNodeAt(this.session.graph, object.provider) === provider.node ? object.provider : undefined;
  }

  private *expectedReads(): Iterable<Expected> {
    for (const object of this.draft.moved.objects.values()) {
      if (object.address.mode !== "managed" || !this.covers(object)) continue;
      const node = this.nodeOf(object);
      const provider =
        node && this.scope.selection.nodes.has(node) ? this.providerAtHand(node, object) : object.provider;
      if (provider) yield { object, node, provider };
    }
  }

  private async withProviders(
    objects: readonly StoredObject[],
    plan: (object: StoredObject) => Promise<unknown>,
  ): Promise<void> {
    const { graph, limiter } = this.session;
    const managed = objects.filter(({ address }) => address.mode === "managed");
    const nodes = new Set(managed.flatMap(({ provider }) => providerNodeAt(graph, provider) ?? []));
    await settleAll(Array.from(nodes, (node) => this.evaluator.demand(node)));
    await limiter.each(objects, async (object) => {
      await plan(object);
    });
  }

  private async load(
    work: Work,
    served: Served,
    stored: StoredObject,
    refresh: boolean,
  ): Promise<Existing | undefined> {
    const existing = await loadObject(
      work,
      served,
      this.draft,
      stored,
      refresh ? this.session.environment.observer : undefined,
      refresh ? await this.ahead?.take(work, served) : undefined,
    );
    if (refresh)
      this.session.environment.findings?.noteRead(stored, existing?.stored, existing?.hasDrifted ?? !existing);
    if (existing && this.options.mode === "destroy") {
      this.refreshed.set(objectKey(stored.address, stored.deposed), { served, existing });
    }
    return existing;
  }

  private async planDeclared(
    group: ResourceGroup,
    instance: ResourceInstance,
    stored: StoredObject | undefined,
    request: WantedImport | "unknown" | undefined,
  ): Promise<void> {
    const work = instance.newWork();
    const planned = await instance.perform(async () => {
      if (request === "unknown" && !stored) work.defer("resource_config_unknown");
      const served = await instance.serve(work);
      this.ahead?.open(served);
      if (instance.address.mode === "data") return this.instances.data(work, served, instance);
      const current = stored && (await this.beforeDestroy(instance, stored));
      const load = (object: StoredObject): Promise<Existing | undefined> =>
        this.load(work, served, object, this.options.refresh !== false);
      if (current && this.goal === "converge" && this.options.refresh === "minimal") {
        return this.instances.managed(
          work,
          served,
          instance,
          { object: current, read: () => load(current) },
          undefined,
        );
      }
      const existing = current && (await load(current));
      if (this.goal === "observe") return this.instances.observe(work, served, instance, existing);
      return this.instances.managed(
        work,
        served,
        instance,
        existing,
        stored || request === "unknown" ? undefined : request,
      );
    }, work);
    const { deferred } = work;
    const value =
      deferred && this.defers
        ? await this.deferrals.instance(instance, deferred, request !== undefined && !stored)
        : planned;
    if (value) group.values.set(instance.address.key, value);
  }

  /**
   * A destroy orders its deletes by the stored dependencies, which may name what the block no longer refers to. If a
   * normal plan would leave the object unchanged, it would also drop those, so they are dropped here too.
   */
  private async beforeDestroy({ node, text }: ResourceInstance, stored: StoredObject): Promise<StoredObject> {
    if (this.options.mode !== "destroy" || !this.options.refresh) return stored;
    const dependencies = this.dependencies.stored(this.evaluator, node);
    const stale =
      mergeDependencies(dependencies, stored.dependencies) !== dependencies && !this.instances.lacksCarrier(node);
    if (!stale) return stored;
    // The trial plan takes its places from the same limit.
    const unchanged = await this.session.limiter.standAside(this.scope.unchanged());
    return unchanged.has(text) ? { ...stored, dependencies } : stored;
  }

  /** Plans to delete or forget an object that no instance claims. A refresh only reads it, and gives its value. */
  private async planUnclaimed(object: StoredObject, provider: ProviderAddress): Promise<Value | undefined> {
    const { evaluator, draft, options } = this;
    const { address, deposed } = object;
    this.visited.add(object);
    if (address.mode !== "managed") {
      if (options.mode !== "destroy") draft.drop(address);
      return undefined;
    }
    const node = this.nodeOf(object);
    const work = new Work(objectKey(address, deposed), node?.resource);
    const kept = await evaluator.perform(node, work, async () => {
      const served = await evaluator.providers.serve(evaluator.providers.at(provider, work), address, work);
      this.ahead?.open(served);
      const existing = await this.load(work, served, object, options.refresh !== false);
      if (!existing || this.goal === "observe") return existing?.marked;
      const removed = this.removedBlockFor(address);
      const keeping = reasonToKeep(object, node, removed);
      const action = keeping || removed?.block.destroy === false ? "forget" : "delete";
      const orphaned = deposed === undefined ? orphanReason(evaluator, draft, node, address) : undefined;
      if (node && orphaned) refuseIgnoredOverride(evaluator, work, node, address, orphaned);
      const reason = keeping ?? orphaned;
      const previousAddress = draft.previousAddress(address, deposed);
      await planRemoval(evaluator, work, served, draft, {
        node,
        existing,
        action,
        reason,
        previousAddress,
        configuredDependencies: [],
      });
      return undefined;
    });
    if (work.deferred && this.options.mode === "normal") this.deferrals.removal(node, object, work.deferred);
    return kept;
  }

  private async planDestruction(object: StoredObject): Promise<void> {
    const { evaluator, draft } = this;
    const { address, deposed } = object;
    const node = this.nodeOf(object);
    const work = new Work(objectKey(address, deposed), node?.resource);
    await evaluator.perform(undefined, work, async () => {
      const known = this.refreshed.get(work.address);
      const served =
        known?.served ??
        (await evaluator.providers.serve(evaluator.providers.at(object.provider, work), address, work));
      const existing = known?.existing ?? (await this.load(work, served, object, false)) ?? work.skip();
      work.provider = served.connected.address.source;
      work.protect(existing.marked);
      const configuredDependencies = node && known ? this.dependencies.stored(evaluator, node) : [];
      const reason = reasonToKeep(object, node, this.removedBlockFor(address));
      const action = reason || this.options.forget ? "forget" : "delete";
      // A destroy's moves belong to the refresh before it.
      const previousAddress = this.options.refresh ? undefined : draft.previousAddress(address, deposed);
      await planRemoval(evaluator, work, served, draft, {
        node,
        existing,
        action,
        previousAddress,
        reason,
        configuredDependencies,
      });
    });
    if (work.deferred) this.deferrals.removal(node, object, work.deferred);
  }
}

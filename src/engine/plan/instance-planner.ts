import { impliedType } from "../../language/expressions/schema-type.js";
import { containsMark, markPaths, maskedMark, pathsWithMark } from "../../language/values/marks.js";
import { isWhollyKnown, unknownValue, type Value } from "../../language/values/value.js";
import type { PlanOptions } from "../environment.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { ResourceNode } from "../evaluate/nodes.js";
import { refuseProtected } from "../evaluate/prevent-destroy.js";
import type { Served } from "../evaluate/provider-instances.js";
import { mergeDependencies, type ResourceDependencies } from "../evaluate/resource-dependencies.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import type { Work } from "../evaluate/work.js";
import { noObject, storedValue } from "../objects/stored.js";
import type { StoredObject } from "../state/state.js";
import { expectedValue, readData } from "./data.js";
import { type Decision, decide } from "./decide.js";
import type { Draft } from "./draft.js";
import { generateForImport } from "./generate/generate-block.js";
import { importObject, type WantedImport } from "./imports.js";
import { MinimalRefresh } from "./minimal.js";
import type { Action, ActionReason, ResourceChange } from "./plan.js";
import type { Existing } from "./refresh.js";
import { reasonToKeep, refuseUnknownFields } from "./removals.js";
import { firedTrigger } from "./triggers.js";
import { Upstream } from "./upstream.js";

/** In a minimal plan: an object that has not been loaded, since it may not need to be read. */
export interface Unloaded {
  readonly object: StoredObject;
  read(): Promise<Existing | undefined>;
}

/** Plans one declared instance. Each method gives the value that expressions read, if the instance has one. */
export class InstancePlanner {
  private readonly upstream: Upstream;
  private readonly minimal: MinimalRefresh;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly draft: Draft,
    private readonly dependencies: ResourceDependencies,
    private readonly options: PlanOptions,
    /** The instances that the run asks to replace. */
    private readonly replace: ReadonlySet<string>,
  ) {
    this.upstream = new Upstream(draft);
    this.minimal = new MinimalRefresh(evaluator.session.environment, draft);
  }

  /** A refresh or a destroy takes the object as it is. */
  async observe(
    work: Work,
    served: Served,
    instance: ResourceInstance,
    existing: Existing | undefined,
  ): Promise<Value | undefined> {
    if (existing && this.options.refresh) this.storeLifecycle(instance.node, existing, undefined);
    const unknown = unknownValue(impliedType(served.schema.block));
    await instance.checkPreconditions(work);
    await instance.checkPostconditions(work, existing?.marked ?? unknown);
    // A destroy that was cut short must still evaluate what refers to the objects that are already gone.
    return existing?.marked ?? (this.options.mode === "destroy" ? unknown : undefined);
  }

  async managed(
    work: Work,
    served: Served,
    instance: ResourceInstance,
    found: Existing | Unloaded | undefined,
    request: WantedImport | undefined,
  ): Promise<Value> {
    const { draft } = this;
    const { node, address } = instance;
    const { connected, schema } = served;
    const { observer } = this.evaluator.session.environment;
    const given = request ? await importObject(work, served, instance, request, observer) : found;
    const held = draft.held.has(node.address);
    const triggeredBy = held ? undefined : await firedTrigger(work, draft, instance);
    await instance.checkPreconditions(work);
    const forceReplace = triggeredBy !== undefined || this.replace.has(instance.text);
    const isUnloaded = given !== undefined && "read" in given;
    const trial =
      isUnloaded && !forceReplace ? await this.minimal.tryAsStored(work, served, instance, given.object) : undefined;
    const loaded = isUnloaded ? (trial?.unchanged?.existing ?? (await given.read())) : given;
    const generated = node.resource.isGenerated
      ? await generateForImport(this.evaluator, work, served, instance, request && loaded)
      : undefined;
    if (generated) draft.generated.push(generated.block);
    const config = generated?.config ?? trial?.config ?? (await instance.validated(work, schema, connected.provider));
    const tainted = loaded?.stored.tainted ?? false;
    const prior = tainted ? undefined : loaded;
    const decision =
      generated?.decision ??
      trial?.unchanged?.decision ??
      (await decide(work, served, { resource: node.resource, config, prior, forceReplace }));
    if (prior && !trial?.unchanged && !generated)
      this.minimal.noteAnswer(work, served, instance, { existing: prior, decision, config });

    const createBeforeDestroy = this.dependencies.createsBeforeDestroy(node);
    const deleting = createBeforeDestroy ? "create-then-delete" : "delete-then-create";
    const replacement = loaded && reasonToKeep(loaded.stored, node) ? "forget-then-create" : deleting;
    const action = tainted || decision.action === "replace" ? replacement : decision.action;
    if (action === deleting) await refuseProtected(this.evaluator, work, node, address.module);
    if (action === deleting && loaded) refuseUnknownFields(work, loaded.stored);
    const configured = this.dependencies.stored(this.evaluator, node);
    const existing = loaded && withPlannedMasks(loaded, decision);
    if (existing) this.storeLifecycle(node, existing, action);
    const change: ResourceChange = {
      address,
      previousAddress: draft.previousAddress(address),
      provider: connected.address,
      schema,
      action,
      reason: triggeredBy === undefined ? replaceReason(decision, tainted, forceReplace) : "replace_by_triggers",
      before: existing?.marked ?? noObject(schema).value,
      after: decision.after,
      beforeIdentity: existing?.remote.identity,
      afterIdentity: decision.planned.identity,
      private: decision.planned.private,
      replacePaths: decision.replacePaths,
      triggeredBy,
      unknownCauses: action === "no-op" ? [] : this.upstream.unknownCauses(instance, config),
      importing: request?.target,
    };
    const order = { storedDependencies: existing?.stored.dependencies, configuredDependencies: configured };
    draft.add(node, { change, provider: connected.node, ...order, deleteLast: createBeforeDestroy });
    await instance.checkPostconditions(work, decision.after);
    return decision.after;
  }

  /**
   * An object with a planned change keeps its old dependencies until that is applied, and a refresh adds the new ones.
   * Any plan stores a block's `destroy = false` with the object. Only a plan that keeps the object, unchanged or
   * updated, clears that once the block no longer has it.
   */
  private storeLifecycle(node: ResourceNode, { stored }: Existing, action: Action | undefined): void {
    if (this.draft.held.has(node.address)) return;
    const configured = this.dependencies.stored(this.evaluator, node);
    const kept = this.options.refresh ? mergeDependencies(configured, stored.dependencies) : stored.dependencies;
    const createBeforeDestroy = this.dependencies.createsBeforeDestroy(node);
    const stays = action === "no-op" || action === "update";
    const skipDestroy = node.resource.skipDestroy || (stays ? undefined : stored.skipDestroy);
    const dependencies = action === "no-op" && !this.lacksCarrier(node) ? configured : kept;
    this.draft.put({ ...stored, dependencies, createBeforeDestroy, skipDestroy });
  }

  /**
   * Whether the node's shortened list of dependencies relies on a resource that has no object yet to store the rest
   * (see `ResourceDependencies`). To store only that list would lose the order of deletes, so the old entries are kept.
   */
  lacksCarrier(node: ResourceNode): boolean {
    const carriers = this.dependencies.carriersOf(this.evaluator, node);
    return carriers.some((carrier) => this.draft.objectsOf(carrier).length === 0);
  }

  async data(work: Work, served: Served, instance: ResourceInstance): Promise<Value | undefined> {
    const { draft, options } = this;
    const { node, address } = instance;
    const { connected, schema } = served;
    const stored = draft.objects.get(instance.text);
    const kept =
      options.mode === "destroy"
        ? stored
          ? storedValue(stored, schema)
          : unknownValue(impliedType(schema.block))
        : undefined;
    if (kept && !options.refresh) return kept;
    await instance.checkPreconditions(work);
    const config = await instance.validated(work, schema, connected.provider);
    work.refuseInfinity(config);
    const held = draft.held.has(node.address);
    let reason: ActionReason | undefined;
    if (!isWhollyKnown(config)) reason = "read_because_config_unknown";
    else if (held || this.upstream.delaysRead(instance)) reason = "read_because_dependency_pending";
    if (kept && reason) return kept;

    const result = reason ? undefined : await readData(this.evaluator, work, served, instance, config);
    this.evaluator.session.environment.findings?.noteDataRead();
    if (result) draft.put({ ...result.stored, unknownFields: stored?.unknownFields });
    else if (!held) draft.drop(address);
    if (reason && options.mode !== "normal") return undefined;
    const after = result?.value ?? expectedValue(address.type, schema, config);
    // A check reads its data source again once the apply is done.
    if (node.resource.check !== undefined) reason ??= "read_because_check_nested";
    if (reason && options.mode === "normal") {
      const unknownCauses = this.upstream.unknownCauses(instance, config);
      const nothing = { before: noObject(schema).value, private: "", replacePaths: [] };
      draft.add(node, {
        change: {
          address,
          previousAddress: draft.previousAddress(address),
          provider: connected.address,
          schema,
          action: "read",
          reason,
          after,
          unknownCauses,
          ...nothing,
        },
        provider: connected.node,
        storedDependencies: undefined,
        configuredDependencies: this.dependencies.stored(this.evaluator, node),
        deleteLast: false,
      });
    }
    await instance.checkPostconditions(work, after);
    return after;
  }
}

/**
 * A value that becomes masked is often the same as it was, so the old object is masked wherever the new one is. One
 * that stays as it is also loses the masks that the configuration has dropped.
 */
function withPlannedMasks(existing: Existing, { action, after }: Decision): Existing {
  if (existing.stored.maskedPaths === undefined && !containsMark(after, "masked")) return existing;
  const marked = action === "no-op" ? after : markPaths(existing.marked, pathsWithMark(after, "masked"), maskedMark);
  return { ...existing, marked, stored: { ...existing.stored, maskedPaths: pathsWithMark(marked, "masked") } };
}

function replaceReason({ action }: Decision, tainted: boolean, requested: boolean): ActionReason | undefined {
  if (tainted) return "replace_because_tainted";
  if (action !== "replace") return undefined;
  return requested ? "replace_by_request" : "replace_because_cannot_update";
}

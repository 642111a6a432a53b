import { randomBytes } from "node:crypto";
import { hasErrors } from "../../language/syntax/diagnostic.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import { unknownAsNull } from "../../language/values/walk.js";
import {
  type ApplyReply,
  type ApplyRequest,
  ProviderGone,
  plainObject,
  type RemoteObject,
} from "../../providers/provider.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { RemovedNode, ResourceNode } from "../evaluate/nodes.js";
import type { Served } from "../evaluate/provider-instances.js";
import { destroyTimeScope } from "../evaluate/provisioner-config.js";
import type { ResourceDependencies } from "../evaluate/resource-dependencies.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import type { Work } from "../evaluate/work.js";
import { compatibilityProblems } from "../objects/compatibility.js";
import { nullWriteOnly, writeOnlyProblems } from "../objects/flagged-paths.js";
import { infinityAsNull, infinityProblems } from "../objects/infinity.js";
import { maskAnswer } from "../objects/masks.js";
import { normalizeLegacyObject } from "../objects/normalize.js";
import { markAsStored, markSensitive, noObject, storedContent } from "../objects/stored.js";
import { readData } from "../plan/data.js";
import { type Decision, decide } from "../plan/decide.js";
import type { OperationAction, ResourceChange } from "../plan/plan.js";
import { formatInstance, objectKey } from "../state/address.js";
import type { StateEdit, StoredObject } from "../state/state.js";
import { leavesDoubt } from "./doubt.js";
import type { Journal } from "./journal.js";
import { withProgress } from "./progress.js";
import { provision, provisionersFor } from "./provision.js";
import type { OperationStatus } from "./status.js";

/** One step of the graph, about to be carried out. */
export interface Job {
  readonly operation: number;
  readonly action: OperationAction;
  readonly status: () => OperationStatus;
  readonly change: ResourceChange;
  readonly work: Work;
  /** The setting to store with an object that the step writes. */
  readonly createBeforeDestroy: boolean;
}

interface Answer {
  readonly result: RemoteObject;
  /** Whether the reply tells what came of the operation. If not, its intent stays open, and so in doubt. */
  readonly settled: boolean;
}

/** Carries out single operations. Each result is in the journal before anything else can go wrong. */
export class Operations {
  /** Where the first half of each create-first replacement put the old object. */
  private readonly deposedKeys = new Map<ResourceChange, string>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly journal: Journal,
    private readonly dependencies: ResourceDependencies,
  ) {}

  /** Creates or updates an object, and gives its value. */
  async write(job: Job, instance: ResourceInstance, action: "create" | "update"): Promise<Value> {
    const { work, change } = job;
    const { session } = this.evaluator;
    const { resource } = instance.node;
    const served = await instance.serve(work);
    await instance.checkPreconditions(work);
    const config = await knownConfig(work, served, instance);
    const old = this.journal.state.objects.get(instance.text);
    const remote = { value: unmarkDeep(change.before), private: old?.private ?? "", identity: change.beforeIdentity };
    const prior = action === "update" ? { remote, marked: change.before } : undefined;
    work.protect(change.before);
    const decision = await decide(work, served, { resource, config, prior, forceReplace: false });
    holdToPlan(work, change, decision);

    if (session.canceled()) work.skip();
    const value = await withProgress(session.environment, job, action, async () => {
      const { planned } = decision;
      const request = {
        prior: prior ? remote.value : noObject(served.schema).value,
        planned,
        config: unmarkDeep(config),
      };
      const answer = decision.valueUnchanged ? undefined : await this.callProvider(job, served, action, request);
      const result = answer?.result ?? remote;
      const sensitive = markSensitive(served.schema.block, result.value, decision.sensitivePaths);
      const marked = maskAnswer(served.type, sensitive, config, prior?.marked);
      const provisioning = action === "create" && provisionersFor(resource, "create").length > 0;
      const object =
        marked.kind === "null"
          ? undefined
          : this.newObject(job, served, instance.node, { ...result, value: marked }, old, decision);
      const edits: StateEdit[] = object
        ? [...this.depose(change, old), put({ ...object, tainted: object.tainted || provisioning })]
        : [];
      const failure = object?.tainted ? "tainted" : "failed";
      this.record(job, answer, edits, work.failed ? failure : object && provisioning ? "provisioning" : "done");
      work.stopIfFailed();
      if (object && provisioning) {
        await provision(session, this.journal, work, resource, "create", instance.scope.withSelf(marked));
        this.record(job, undefined, [put(object)], "done");
      }
      return marked;
    });
    await this.checkPostconditions(job, instance, value);
    return value;
  }

  async read(job: Job, instance: ResourceInstance): Promise<Value> {
    const { work, change } = job;
    const served = await instance.serve(work);
    await instance.checkPreconditions(work);
    const config = await knownConfig(work, served, instance);
    if (this.evaluator.session.canceled()) work.skip();
    const value = await withProgress(this.evaluator.session.environment, job, "read", async () => {
      this.journal.writeStatus(job, "started");
      const result = await readData(this.evaluator, work, served, instance, config);
      // A check's data source that cannot be read stays in the state with what its configuration says.
      const stored = result?.stored ?? unreadData(change);
      this.record(job, undefined, [put(stored)], result ? "done" : "failed");
      return result?.value ?? change.after;
    });
    await this.checkPostconditions(job, instance, value);
    return value;
  }

  /** `owner` is the block that may hold destroy-time provisioners. */
  async delete(job: Job, owner: ResourceNode | RemovedNode | undefined): Promise<void> {
    const { work, change } = job;
    const { evaluator, journal } = this;
    const { session, providers } = evaluator;
    const deposed = change.deposed ?? this.deposedKeys.get(change);
    const key = objectKey(change.address, deposed);
    const old =
      journal.state.objects.get(key) ??
      work.fail("planned_object_missing", "Object missing", `The plan deletes ${key}, which its own state lacks.`);
    const served = await providers.serve(providers.at(change.provider, work), change.address, work);
    work.protect(change.before);

    if (session.canceled()) work.skip();
    await withProgress(session.environment, job, "delete", async () => {
      if (owner && deposed === undefined && !old.tainted) {
        const block = owner.kind === "resource" ? owner.resource : owner.block;
        const scope = destroyTimeScope(evaluator, owner, change);
        await provision(session, journal, work, block, "destroy", scope, () => journal.writeStatus(job, "started"));
        // If the run is canceled now, the delete itself was never attempted.
        journal.writeStatus(job, "not_started");
      }
      const nothing = noObject(served.schema);
      const planned = {
        ...nothing,
        private: change.action === "delete" ? change.private : old.private,
        identity: change.beforeIdentity,
      };
      const request = { prior: unmarkDeep(change.before), planned, config: nothing.value };
      const answer = await this.callProvider({ ...job, change: { ...change, deposed } }, served, "delete", request);
      const { result } = answer;
      const marked = markAsStored(served.schema.block, result.value, old);
      // After an error, no object in the reply says nothing about whether the old one is gone.
      const survivor =
        marked.kind === "null" ? [] : [put({ ...old, ...storedContent(served.schema, { ...result, value: marked }) })];
      const edits: StateEdit[] = work.failed ? survivor : [{ kind: "remove", key }];
      this.record(job, answer, edits, work.failed ? "failed" : "done");
    });
  }

  forget(job: Job): void {
    const { change } = job;
    const key = objectKey(change.address, change.deposed ?? this.deposedKeys.get(change));
    this.record(job, undefined, [{ kind: "remove", key }], "done");
  }

  /** `answer` is the provider's, if the entry follows an intent. One that settles nothing leaves that intent open. */
  private record(job: Job, answer: Answer | undefined, edits: readonly StateEdit[], status: OperationStatus): void {
    const progress = this.journal.move(job, answer?.settled === false ? "in_doubt" : status);
    this.journal.write(
      answer?.settled
        ? { kind: "result", operation: job.operation, edits, progress }
        : { kind: "edit", edits, progress },
    );
  }

  private async checkPostconditions(job: Job, instance: ResourceInstance, value: Value): Promise<void> {
    try {
      await instance.checkPostconditions(job.work, value);
    } finally {
      if (hasErrors(job.work.diagnostics) && job.status() === "done") this.journal.writeStatus(job, "unmet");
    }
  }

  /** Returns even when the reply has errors, since whatever exists now has to be stored. */
  private async callProvider(
    job: Job,
    served: Served,
    action: "create" | "update" | "delete",
    request: Pick<ApplyRequest, "prior" | "planned" | "config">,
  ): Promise<Answer> {
    const { connected, type, meta } = served;
    const { operation, change, work } = job;
    const { journal } = this;
    const withdraw = (): void =>
      journal.write({ kind: "result", operation, edits: [], progress: journal.move(job, "not_started") });
    if (this.evaluator.session.canceled()) work.skip();
    journal.write({
      kind: "intent",
      operation,
      address: formatInstance(change.address),
      deposed: change.deposed,
      action,
      progress: journal.move(job, "sent"),
    });
    if (!connected.factory.schema.changesOnlyState) await journal.durable();
    if (this.evaluator.session.canceled()) {
      withdraw();
      work.skip();
    }
    const reply = await connected.provider.apply({ type, meta, ...request }).catch((error: unknown) => {
      if (error instanceof ProviderGone) withdraw();
      throw error;
    });
    work.note(reply);
    const settled = !leavesDoubt(action, reply, this.evaluator.session.environment.signal.aborted);
    return { result: storable(work, served, request.planned, reply), settled };
  }

  private newObject(
    { work, change, createBeforeDestroy }: Job,
    { schema, connected }: Served,
    node: ResourceNode,
    remote: RemoteObject,
    old: StoredObject | undefined,
    { action }: Decision,
  ): StoredObject {
    const halfUpdated = action !== "create" && work.failed ? old : undefined;
    const untouched = action === "no-op" ? old : undefined;
    return {
      address: change.address,
      provider: connected.address,
      ...storedContent(schema, remote),
      dependencies: (halfUpdated ?? untouched)?.dependencies ?? this.dependencies.stored(this.evaluator, node),
      tainted: action === "create" && work.failed,
      createBeforeDestroy: untouched?.createBeforeDestroy ?? createBeforeDestroy,
      skipDestroy: node.resource.skipDestroy || undefined,
      unknownFields:
        action === "create" && old?.unknownFields ? { ...old.unknownFields, instance: [] } : old?.unknownFields,
    };
  }

  private depose(change: ResourceChange, old: StoredObject | undefined): StateEdit[] {
    if (!old || (change.action !== "create-then-delete" && change.action !== "forget-then-create")) return [];
    let deposed: string;
    do deposed = randomBytes(4).toString("hex");
    while (this.journal.state.objects.has(objectKey(change.address, deposed)));
    this.deposedKeys.set(change, deposed);
    return [put({ ...old, deposed })];
  }
}

function put(object: StoredObject): StateEdit {
  return { kind: "put", object };
}

function unreadData({ address, provider, schema, after }: ResourceChange): StoredObject {
  const content = storedContent(schema, plainObject(unknownAsNull(after)));
  return {
    address,
    provider,
    ...content,
    providerSensitive: [],
    dependencies: [],
    tainted: false,
    createBeforeDestroy: false,
  };
}

async function knownConfig(work: Work, { schema, connected }: Served, instance: ResourceInstance): Promise<Value> {
  const config = await instance.validated(work, schema, connected.provider);
  if (isWhollyKnown(config)) return config;
  return work.fail(
    "unknown_during_apply",
    "Unknown value during the apply",
    `The configuration of ${work.address} reads something that this plan does not create.`,
  );
}

/** What is applied must be what was approved, with only its unknown parts filled in. */
function holdToPlan(work: Work, change: ResourceChange, decision: Decision): void {
  const problems = compatibilityProblems(change.schema.block, change.after, decision.after);
  if (decision.action === "replace") {
    problems.push({ path: [], message: "must be replaced, though an update was planned" });
  }
  const cause = "Either the provider is at fault, or an input changed since the plan.";
  work.blameProvider("final_plan_differs", "The final plan differs from the saved plan", problems, cause);
  work.stopIfFailed();
}

/** Reports how a reply breaks the protocol, and gives as much of it as a state can hold. */
function storable(work: Work, { schema: { block } }: Served, planned: RemoteObject, reply: ApplyReply): RemoteObject {
  const { object, legacyTypeSystem } = reply;
  const given = object.value.kind === "null" ? object.value : normalizeLegacyObject(block, object.value);
  const problems = [...writeOnlyProblems(block, given), ...infinityProblems(given)];
  if (!isWhollyKnown(given)) problems.push({ path: [], message: "still holds an unknown value" });
  if (!work.failed && problems.length === 0) {
    const [wanted, exists] = [planned.value.kind !== "null", given.kind !== "null"];
    if (wanted !== exists) {
      problems.push({ path: [], message: wanted ? "is absent" : "still exists after its deletion" });
    } else if (exists && !legacyTypeSystem) problems.push(...compatibilityProblems(block, planned.value, given));
  }
  work.blameProvider("provider_inconsistent_result", "Provider produced an inconsistent result", problems);
  const identity = object.identity ?? planned.identity;
  return {
    ...object,
    value: infinityAsNull(unknownAsNull(nullWriteOnly(block, given))),
    identity: identity && unknownAsNull(identity),
  };
}

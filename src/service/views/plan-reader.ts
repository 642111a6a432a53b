import type { Durations } from "../../engine/pace/durations.js";
import { type Estimate, estimateApply, operationKinds } from "../../engine/pace/longest-path.js";
import { writeGeneratedFile } from "../../engine/plan/generate/write.js";
import {
  abandonedObjects,
  deletedForBlockedMove,
  deletedInUse,
  losesObjects,
  type Use,
} from "../../engine/plan/hazards.js";
import { countDeletes, type Loss, protectedLosses } from "../../engine/plan/losses.js";
import type { Action, BlockedMove, Plan, PlannedCommand } from "../../engine/plan/plan.js";
import { type PlannedOutputs, plannedOutputs } from "../../engine/plan/planned-outputs.js";
import { maskQuotedSecrets } from "../../engine/plan/quoted-secrets.js";
import { ChangeList, type ChangePage, type ChangeQuery } from "../../engine/render/change-list.js";
import { excerptOf, type PlanExcerpt, uncovered } from "../../engine/render/coverage.js";
import {
  type ApplyStage,
  type GraphPicture,
  type NamedDoubt,
  type NumberedEvent,
  ResourceGraph,
} from "../../engine/render/graph-picture.js";
import { allCommands } from "../../engine/render/invocations.js";
import { ApplyOutcomes, type ProgressBatch, type ResolvedDoubt } from "../../engine/render/outcomes.js";
import { writePlanJson } from "../../engine/render/plan-json.js";
import { writePlanMarkdown } from "../../engine/render/plan-markdown.js";
import { writePlanText } from "../../engine/render/plan-text.js";
import { writeQueryJson } from "../../engine/render/query-results.js";
import { summarizePlan } from "../../engine/render/summary.js";
import { formatInstance } from "../../engine/state/address.js";
import { inChunks, jsonArray } from "../../engine/state/chunks.js";
import type { View } from "../../engine/state/masking.js";
import type { State } from "../../engine/state/state.js";
import { stringifyJson } from "../../language/values/json.js";
import { valueToJson } from "../../language/values/json-value.js";
import { isConfidential, maskedMark, withMarks } from "../../language/values/marks.js";
import { ValueError } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import type { PlanOutline } from "../../protocol/phase.js";
import { type ReadablePlan, readPlan } from "../../protocol/saved-plan.js";
import { matchesAny } from "../patterns.js";
import { Refusal } from "../refusal.js";
import { basisOf, type PlanBasis } from "../review/plan-basis.js";
import { type PlanFacts, planFacts } from "../review/plan-facts.js";
import { quotedByPlan } from "./quoted-secrets.js";

const writers = {
  json: writePlanJson,
  text: writePlanText,
  markdown: writePlanMarkdown,
  config: ({ generated = [] }: Plan) => inChunks(writeGeneratedFile(generated)),
  query: writeQueryJson,
};

export type PlanFormat = keyof typeof writers;

export interface PlannedVariable {
  /** Absent for what JSON cannot hold, such as a deployment's input that is known only in the apply. */
  readonly json: string | undefined;
  readonly sensitive: boolean;
}

/** What a masked view of a plan hides, besides what the plan has marked. */
export interface PlanSecrets {
  /** The names of the variables that were stored as sensitive when the plan was made. */
  readonly variables: readonly string[];
  /** The workspace's secrets as of now. */
  readonly texts: readonly string[];
}

interface MaskedPlan {
  readonly secretsJson: string;
  readonly plan: Plan;
  changes?: ChangeList;
}

/** An apply whose operations have statuses. */
export interface TalliedApply {
  readonly hasEnded: boolean;
  readonly resolvedDoubts: readonly ResolvedDoubt[];
}

/** All that the service asks of a saved plan. */
export class SavedPlanReader {
  readonly #saved: Buffer;
  readonly #plan: ReadablePlan;
  #masked: MaskedPlan | undefined;
  #graph: ResourceGraph | undefined;
  #outcomes: ApplyOutcomes | undefined;

  constructor(saved: Buffer, base: State) {
    this.#saved = saved;
    this.#plan = readPlan(saved, base);
  }

  /** Of a plan that has just been made. Without a list of commands it would pass for an old one, which may run any. */
  outline(): PlanOutline {
    if (!Array.isArray(this.#plan.commands))
      throw new Refusal("invalid_request", "The plan does not list its commands.");
    return { ...summarizePlan(this.#plan), backend: this.#plan.backend, unread: this.#plan.unread };
  }

  operationKinds(): string[] {
    return operationKinds(this.#plan);
  }

  countOperations(): number {
    return this.#plan.graph.reduce((count, { kind }) => count + (kind === "join" ? 0 : 1), 0);
  }

  estimate(durations: Durations, parallelism: number): Estimate | undefined {
    return estimateApply(this.#plan, durations, parallelism);
  }

  document(format: PlanFormat, view: View, secrets: PlanSecrets): Iterable<string> {
    return writers[format](this.#maskedBy(secrets).plan, view);
  }

  changes(query: ChangeQuery, secrets: PlanSecrets, apply?: TalliedApply): ChangePage {
    const masked = this.#maskedBy(secrets);
    masked.changes ??= new ChangeList(masked.plan);
    return masked.changes.page(query, apply && this.#outcomesOf(apply));
  }

  /** Adds to what is known of the apply, and gives the number of the last batch that it includes. */
  addProgress(batches: readonly ProgressBatch[]): number {
    this.#outcomes ??= new ApplyOutcomes(this.#plan);
    this.#outcomes.add(batches);
    return this.#outcomes.batch;
  }

  /** Adds to the graph's progress, and gives the `seq` of the last event that it includes. */
  countEvents(events: readonly NumberedEvent[]): number {
    return this.#resourceGraph().count(events);
  }

  graph(apply: TalliedApply, seq: number): Iterable<string> {
    return writeGraph({ nodes: this.#resourceGraph().nodesWith(this.#outcomesOf(apply)), seq });
  }

  graphFromEvents(stage: ApplyStage, doubts: readonly NamedDoubt[]): Iterable<string> {
    return writeGraph(this.#resourceGraph().picture(stage, doubts));
  }

  variables(sensitiveVariables: readonly string[]): Map<string, PlannedVariable> {
    return new Map(
      Array.from(this.#plan.variables, ([name, value]) => {
        const sensitive = sensitiveVariables.includes(name) || isConfidential(value);
        return [name, { json: jsonOf(value), sensitive }];
      }),
    );
  }

  changesAt(addresses: ReadonlySet<string>): { address: string; action: Action; imported: boolean }[] {
    return this.#plan.changes
      .map(({ address, action, importing }) => ({ address: formatInstance(address), action, imported: !!importing }))
      .filter(({ address }) => addresses.has(address));
  }

  quoted(secrets: readonly string[]): string[] {
    return quotedByPlan(this.#plan, secrets);
  }

  reviewFacts(): Promise<PlanFacts> {
    return planFacts(this.#plan, this.#saved);
  }

  changesOutputs(): boolean {
    return this.#plan.outputChanges.some(({ action }) => action !== "no-op");
  }

  plannedOutputs(view: { readonly withheld: boolean }, secrets: PlanSecrets): PlannedOutputs {
    return plannedOutputs(this.#maskedBy(secrets).plan, view);
  }

  /** What `compareWith` takes of a reviewed plan. */
  async asReviewed(secrets: PlanSecrets): Promise<PlanBasis & { excerpt: PlanExcerpt }> {
    return { ...(await basisOf(this.#plan, this.#saved)), excerpt: excerptOf(this.#maskedBy(secrets).plan) };
  }

  async compareWith(
    reviewed: PlanExcerpt,
    secrets: PlanSecrets,
    { most }: { readonly most: number },
  ): Promise<PlanBasis & { uncovered: string[] }> {
    const found: string[] = [];
    for (const sentence of uncovered(this.#maskedBy(secrets).plan, reviewed)) if (found.push(sentence) >= most) break;
    return { ...(await basisOf(this.#plan, this.#saved)), uncovered: found };
  }

  abandonedObjects(): number {
    return abandonedObjects(this.#plan.components ?? [this.#plan]);
  }

  deletedForBlockedMove(): BlockedMove[] {
    return deletedForBlockedMove(this.#plan);
  }

  losesObjects(): boolean {
    return losesObjects(this.#plan);
  }

  /** Undefined if an earlier release saved the plan. */
  commands(): Pick<PlannedCommand, "kind" | "address">[] | undefined {
    return allCommands(this.#plan)?.map(({ kind, address }) => ({ kind, address }));
  }

  countDeletes(): number {
    return countDeletes(this.#plan);
  }

  protectedLosses(patterns: readonly string[]): Loss[] {
    return protectedLosses(this.#plan, (name) => matchesAny(patterns, name));
  }

  deletedInUse(): Use[] {
    return deletedInUse(this.#plan);
  }

  /** A plan has no masks for a variable that was flagged later, nor if an earlier release saved it. Text finds those. */
  #maskedBy(secrets: PlanSecrets): MaskedPlan {
    const secretsJson = JSON.stringify(secrets);
    if (this.#masked?.secretsJson === secretsJson) return this.#masked;
    const variables = new Map(this.#plan.variables);
    for (const name of secrets.variables) {
      const value = variables.get(name);
      if (value !== undefined) variables.set(name, withMarks(value, maskedMark));
    }
    this.#masked = { secretsJson, plan: maskQuotedSecrets({ ...this.#plan, variables }, secrets.texts) };
    return this.#masked;
  }

  /** A reader that saw the run before its end may come after one that saw it ended, and does not undo that. */
  #outcomesOf({ hasEnded, resolvedDoubts }: TalliedApply): ApplyOutcomes {
    this.#outcomes ??= new ApplyOutcomes(this.#plan);
    this.#outcomes.hasEnded ||= hasEnded;
    this.#outcomes.resolve(resolvedDoubts);
    return this.#outcomes;
  }

  #resourceGraph(): ResourceGraph {
    this.#graph ??= new ResourceGraph(this.#plan);
    return this.#graph;
  }
}

function* writeGraph({ nodes, seq }: GraphPicture): Generator<string> {
  yield `{"seq":${seq},"nodes":`;
  yield* inChunks(jsonArray(nodes, (node) => JSON.stringify(node)));
  yield "}";
}

function jsonOf(value: Value): string | undefined {
  try {
    return stringifyJson(valueToJson(value));
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

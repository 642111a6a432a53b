// Puts what either engine did into one comparable form, free of random ids.
import { type Digest, digest, errorTexts, stateInstances } from "../../../test/conformance/digest.js";
import type { ExecutionGraph, StepOptions, StepResult } from "../../../test/conformance/workspace.js";

export interface Observation {
  readonly digest: Digest;
  readonly errors: readonly string[];
  /** For each operation, all that the graph makes it wait for. */
  readonly order: Readonly<Record<string, readonly string[]>>;
}

const RANDOM_IDS = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\b\d{12,19}\b/g;

/** Names each object's id for where and when it was first stored, so that a reference to the wrong one shows. */
export class Observer {
  private readonly names = new Map<string, string>();
  private step = 0;

  observe(options: StepOptions, raw: StepResult): Observation {
    this.step++;
    for (const [address, { attributes }] of stateInstances(raw.state)) {
      const id = String(attributes?.id);
      if (!this.names.has(id)) this.names.set(id, `${address.replaceAll('"', "")}@${this.step}`);
    }
    const text = JSON.stringify({ ...raw, stateText: undefined });
    const result: StepResult = JSON.parse(text.replace(RANDOM_IDS, (id) => this.names.get(id) ?? "random"));
    return {
      digest: digest(withNamedDeposed(result), options),
      errors: errorTexts(result),
      order: guaranteedOrder(result),
    };
  }
}

function idOf(attributes: unknown): string {
  return (attributes as { id: string }).id;
}

/** A digest tells deposed objects apart by address alone, and one address can have several. */
function withNamedDeposed(result: StepResult): StepResult {
  const { plan, state } = result;
  const changes = plan?.resource_changes?.map((entry) =>
    entry.deposed ? { ...entry, address: `${entry.address} ${idOf(entry.change.before)}` } : entry,
  );
  const resources = state?.resources?.map((resource) => ({
    ...resource,
    instances: resource.instances.map((instance) =>
      instance.deposed
        ? { ...instance, index_key: `${instance.index_key ?? ""} ${idOf(instance.attributes)}` }
        : instance,
    ),
  }));
  return { ...result, plan: plan && { ...plan, resource_changes: changes }, state: state && { ...state, resources } };
}

/** From the graph's node names to operations, such as `delete terraform_data.a`. */
function operations({ plan }: StepResult): (node: string) => string | undefined {
  const names = new Map<string, string>();
  for (const { address, deposed, change } of plan?.resource_changes ?? []) {
    for (const action of change.actions) {
      if (action === "no-op" || action === "forget") continue;
      if (deposed)
        names.set(`${address} (destroy deposed ${deposed})`, `delete ${address} deposed as ${idOf(change.before)}`);
      else names.set(action === "delete" ? `${address} (destroy)` : address, `${action} ${address}`);
    }
  }
  // A deposed key that the plan lacks is that of the object which this apply replaces.
  return (node) => names.get(node) ?? names.get(node.replace(/\(destroy deposed \w+\)$/, "(destroy)"));
}

function guaranteedOrder(result: StepResult): Record<string, string[]> {
  const graph: ExecutionGraph = result.graph ?? {};
  const operationOf = operations(result);
  const order: Record<string, string[]> = {};
  for (const [node, direct] of Object.entries(graph)) {
    const operation = operationOf(node);
    if (operation === undefined) continue;
    const reached = new Set(direct);
    for (const earlier of reached) for (const next of graph[earlier] ?? []) reached.add(next);
    order[operation] = [...reached].flatMap((earlier) => operationOf(earlier) ?? []).sort();
  }
  return order;
}

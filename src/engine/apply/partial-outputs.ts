import type { Value } from "../../language/values/value.js";
import { appendTo } from "../collections.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import { soleMember, wholeValue } from "../evaluate/instances.js";
import type { Node, OutputNode, ResourceNode } from "../evaluate/nodes.js";
import type { Selection } from "../evaluate/selection.js";
import { storedValue } from "../objects/stored.js";
import { reachable } from "../order.js";
import { configAddress } from "../state/address.js";
import type { State, StoredObject } from "../state/state.js";

/**
 * Evaluates the root outputs that a partial plan left out, but that its apply brings up to date as OpenTofu's does:
 * those that rest on something written, and that name whatever else they rest on directly, so that the state can
 * answer for it. Gives these outputs.
 */
export async function evaluatePartialOutputs(
  evaluator: Evaluator,
  selection: Selection,
  written: ReadonlySet<Node>,
  state: State,
): Promise<OutputNode[]> {
  const { graph } = evaluator.session;
  const rootOutputs = [...graph.root.outputs.values()];
  const values = rootOutputs.flatMap(({ dependencies }) => dependencies.filter(({ kind }) => kind !== "resource"));
  const live = reachable<Node>([...written, ...values], (node) =>
    node.kind === "contents" ? [...node.namespace.outputs.values()] : node.dependencies,
  );
  const restsOnSelected = new Set<Node>();
  const restsOnOthers = new Set<Node>();
  for (const node of graph.ordered) {
    if (node.kind === "resource" && !live.has(node)) continue;
    if (node.kind === "resource") (selection.nodes.has(node) ? restsOnSelected : restsOnOthers).add(node);
    const upstream = node.dependencies.filter((other) => live.has(other) || other.kind === "contents");
    if (upstream.some((other) => restsOnSelected.has(other))) restsOnSelected.add(node);
    if (upstream.some((other) => restsOnOthers.has(other))) restsOnOthers.add(node);
  }
  const outputs = rootOutputs.filter(
    (node) => !selection.nodes.has(node) && restsOnSelected.has(node) && !restsOnOthers.has(node),
  );

  const isLeftOut = (node: Node): boolean => !selection.nodes.has(node) && ["resource", "contents"].includes(node.kind);
  const needed = reachable<Node>(outputs, (node) => {
    if (!isLeftOut(node)) return node.dependencies;
    return node.kind === "contents" ? [...node.namespace.outputs.values()] : [];
  });
  const objects = new Map<string, StoredObject[]>();
  if (outputs.length > 0) {
    for (const object of state.objects.values()) {
      if (object.deposed === undefined) appendTo(objects, configAddress(object.address), object);
    }
  }
  for (const node of graph.ordered.filter((node) => needed.has(node))) {
    if (!isLeftOut(node)) await evaluator.demand(node);
    else evaluator.assume(node, node.kind === "resource" ? storedWhole(node, objects.get(node.address)) : undefined);
  }
  return outputs;
}

function storedWhole({ schema, resource }: ResourceNode, objects: readonly StoredObject[] = []): Value | undefined {
  if (!schema) return undefined;
  const values = new Map(objects.map((object) => [object.address.key, storedValue(object, schema)]));
  return wholeValue({ kind: resource.repetition.kind, known: true, members: [soleMember] }, values);
}

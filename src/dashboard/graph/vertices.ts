import type { Reply } from "../../index.js";

export type GraphNode = Reply<"getGraph">["nodes"][number];

/** One thing in the picture: a node of the graph, all the nodes of a collapsed module, or a workspace of a changeset. */
export interface Vertex {
  readonly key: string;
  readonly kind: "block" | "module" | "join" | "workspace";
  readonly module: string;
  /** Indexes of the graph's nodes. */
  readonly members: number[];
  readonly after: Set<Vertex>;
}

export function toVertices(nodes: readonly GraphNode[], collapsed: ReadonlySet<string>): Vertex[] {
  const byKey = new Map<string, Vertex>();
  const owners: Vertex[] = [];
  for (const [index, { action, module, after }] of nodes.entries()) {
    const kind = action === "join" ? "join" : collapsed.has(module) ? "module" : "block";
    const key = kind === "module" ? `module ${module}` : String(index);
    const earlier = after.flatMap((each) => owners[each] ?? []);
    // A join of what one collapsed module holds would only lead back into it.
    const [only] = earlier;
    if (kind === "join" && only?.kind === "module" && earlier.every((each) => each === only)) {
      owners.push(only);
      continue;
    }
    const vertex = byKey.get(key) ?? { key, kind, module, members: [], after: new Set() };
    byKey.set(key, vertex);
    owners.push(vertex);
    vertex.members.push(index);
    for (const each of earlier) if (each !== vertex) vertex.after.add(each);
  }
  return [...byKey.values()];
}

/** Each vertex after those that it waits for. Collapsed modules can wait for each other, and one edge then points back. */
export function inOrder(vertices: readonly Vertex[]): Vertex[] {
  const ordered: Vertex[] = [];
  const seen = new Set<Vertex>();
  // A stack of its own, since a chain can be thousands long.
  const path: { vertex: Vertex | undefined; rest: Iterator<Vertex, undefined> }[] = [
    { vertex: undefined, rest: vertices.values() },
  ];
  for (let top = path.at(-1); top !== undefined; top = path.at(-1)) {
    const { value: next } = top.rest.next();
    if (next === undefined) {
      path.pop();
      if (top.vertex) ordered.push(top.vertex);
    } else if (!seen.has(next)) {
      seen.add(next);
      path.push({ vertex: next, rest: next.after.values() });
    }
  }
  return ordered;
}

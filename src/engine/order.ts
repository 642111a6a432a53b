/** For each vertex, the vertices that it waits for. */
export type Edges = readonly (readonly number[])[];

/**
 * The strongly connected components, each after all that it waits for. This is Tarjan's algorithm with its own
 * stack, since a chain can be longer than the call stack is deep.
 */
export function components(edges: Edges): number[][] {
  const found: number[][] = [];
  const discovered = new Int32Array(edges.length);
  const lowest = new Int32Array(edges.length);
  const nextEdge = new Int32Array(edges.length);
  const closed = new Uint8Array(edges.length);
  const open: number[] = [];
  let clock = 0;
  for (let root = 0; root < edges.length; root++) {
    const path = discovered[root] ? [] : [root];
    for (let vertex = path.at(-1); vertex !== undefined; vertex = path.at(-1)) {
      if (!discovered[vertex]) {
        discovered[vertex] = lowest[vertex] = ++clock;
        open.push(vertex);
      }
      const position = nextEdge[vertex] ?? 0;
      const target = edges[vertex]?.[position];
      if (target === undefined) {
        path.pop();
        if (lowest[vertex] !== discovered[vertex]) continue;
        const component = open.splice(open.lastIndexOf(vertex));
        for (const member of component) closed[member] = 1;
        found.push(component);
      } else if (!discovered[target]) {
        path.push(target);
      } else {
        if (!closed[target]) lowest[vertex] = Math.min(lowest[vertex] ?? 0, lowest[target] ?? 0);
        nextEdge[vertex] = position + 1;
      }
    }
  }
  return found;
}

/** The members of each cycle. */
export function cycles(edges: Edges): number[][] {
  return components(edges).filter(([first = 0, second]) => second !== undefined || edges[first]?.includes(first));
}

/** An edge that may give way to break a cycle. The lower its strength, the sooner it does. */
export interface YieldingEdge {
  readonly from: number;
  readonly to: number;
  readonly strength: number;
}

/** Adds to `edges` every yielding edge that closes no cycle, the stronger ones first. */
export function addYieldingEdges(edges: number[][], yielding: readonly YieldingEdge[]): void {
  if (yielding.length === 0) return;
  const all = edges.map((targets) => [...targets]);
  for (const { from, to } of yielding) all[from]?.push(to);
  const componentOf = new Int32Array(edges.length);
  for (const [index, members] of components(all).entries()) for (const member of members) componentOf[member] = index;

  for (const { from, to } of yielding.toSorted((a, b) => b.strength - a.strength)) {
    if (componentOf[from] !== componentOf[to] || !reaches(edges, to, from, componentOf)) edges[from]?.push(to);
  }
}

function reaches(edges: Edges, start: number, goal: number, componentOf: Int32Array): boolean {
  const seen = new Set([start]);
  for (const vertex of seen) {
    if (vertex === goal) return true;
    for (const target of edges[vertex] ?? []) if (componentOf[target] === componentOf[goal]) seen.add(target);
  }
  return false;
}

/** The given items and all that can be reached from them. */
export function reachable<T>(start: Iterable<T>, next: (item: T) => Iterable<T>): Set<T> {
  const seen = new Set(start);
  for (const item of seen) for (const other of next(item)) seen.add(other);
  return seen;
}

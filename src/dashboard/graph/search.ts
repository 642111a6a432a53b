import { useMemo, useState } from "preact/hooks";
import { useFilters } from "../filters.js";
import type { GraphNode } from "./vertices.js";

export interface GraphSearch {
  readonly text: string;
  /** Indexes of the nodes whose addresses hold the text, in any letter case. */
  readonly matches: ReadonlySet<number>;
  /** The match that is in view, and its place among them. */
  readonly current: number | undefined;
  readonly position: number;
  readonly search: (text: string) => void;
  readonly next: () => void;
}

export function useGraphSearch(nodes: readonly GraphNode[]): GraphSearch {
  const [{ search: text = "" }, setFilters] = useFilters("search");
  const [turn, setTurn] = useState({ text, count: 0 });
  const found = useMemo(() => {
    // A node stands for a block, so the keys in an instance's address are passed over.
    const wanted = text.toLowerCase().replaceAll(/\[("(\\.|[^"\\])*"|\d+)\]/g, "");
    return wanted === ""
      ? []
      : nodes.flatMap(({ address }, index) => (address.toLowerCase().includes(wanted) ? index : []));
  }, [text]);
  const position = turn.text === text && found.length > 0 ? turn.count % found.length : 0;
  return {
    text,
    matches: useMemo(() => new Set(found), [found]),
    current: found[position],
    position,
    search: (search) => setFilters({ search }),
    next: () => setTurn({ text, count: position + 1 }),
  };
}

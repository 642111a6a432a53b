/** Positions in the old and the new sequence. One of them is absent for an item that was added or removed. */
export type Pairing = readonly [before: number | undefined, after: number | undefined];

/** Past this many cells the differing middle is shown as removed and added whole, which keeps the cost linear. */
const MAX_TABLE_SIZE = 1_000_000;

/** Pairs the items of a longest common subsequence. Between two pairs, removals come before additions. */
export function alignSequences(before: readonly string[], after: readonly string[]): Pairing[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const rows = before.length - head - tail;
  const columns = after.length - head - tail;
  const common = commonLengths(before.slice(head, head + rows), after.slice(head, head + columns));

  const pairings: Pairing[] = [];
  for (let index = 0; index < head; index++) pairings.push([index, index]);
  for (let row = 0, column = 0; row < rows || column < columns; ) {
    const bothLeft = row < rows && column < columns;
    if (bothLeft && before[head + row] === after[head + column]) pairings.push([head + row++, head + column++]);
    else if (column === columns || (bothLeft && common(row + 1, column) >= common(row, column + 1))) {
      pairings.push([head + row++, undefined]);
    } else pairings.push([undefined, head + column++]);
  }
  for (let left = tail; left > 0; left--) pairings.push([before.length - left, after.length - left]);
  return pairings;
}

/** The length of the longest common subsequence of what follows two positions. */
function commonLengths(before: readonly string[], after: readonly string[]): (row: number, column: number) => number {
  if (before.length * after.length > MAX_TABLE_SIZE) return () => 0;
  const width = after.length + 1;
  const table = new Uint16Array((before.length + 1) * width);
  const at = (row: number, column: number): number => table[row * width + column] ?? 0;
  for (let row = before.length - 1; row >= 0; row--) {
    for (let column = after.length - 1; column >= 0; column--) {
      table[row * width + column] =
        before[row] === after[column]
          ? at(row + 1, column + 1) + 1
          : Math.max(at(row + 1, column), at(row, column + 1));
    }
  }
  return at;
}

/** Pairs equal items whatever their order: first the old items, then the ones that are new. */
export function alignSets(before: readonly string[], after: readonly string[]): Pairing[] {
  const unpaired = new Map<string, number[]>();
  for (const [index, key] of after.entries()) {
    const positions = unpaired.get(key);
    if (positions === undefined) unpaired.set(key, [index]);
    else positions.push(index);
  }
  const pairings = before.map((key, index): Pairing => [index, unpaired.get(key)?.pop()]);
  for (const positions of unpaired.values()) for (const index of positions) pairings.push([undefined, index]);
  return pairings;
}

export function alignByPosition(beforeLength: number, afterLength: number): Pairing[] {
  return Array.from({ length: Math.max(beforeLength, afterLength) }, (_, index) => [
    index < beforeLength ? index : undefined,
    index < afterLength ? index : undefined,
  ]);
}

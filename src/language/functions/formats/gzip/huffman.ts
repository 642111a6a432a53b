import type { BitWriter } from "./bit-writer.js";

interface Coin {
  readonly weight: number;
  readonly symbols: readonly number[];
}

/** Optimal code lengths of at most `limit` bits, by package-merge. In a tie a package goes before a symbol. */
export function codeLengths(counts: readonly number[], limit: number): number[] {
  const singles = counts.flatMap((weight, symbol): Coin[] => (weight > 0 ? [{ weight, symbols: [symbol] }] : []));
  if (singles.length <= 2) return counts.map((count) => Math.min(count, 1));
  let row: Coin[] = [];
  for (let level = 0; level < Math.min(limit, singles.length - 1); level++) {
    row = [...packaged(row), ...singles].sort((a, b) => a.weight - b.weight);
  }
  const chosen = row.slice(0, 2 * singles.length - 2).flatMap((coin) => coin.symbols);
  return tally(chosen, counts.length);
}

function packaged(row: readonly Coin[]): Coin[] {
  return row.flatMap((first, position) => {
    const second = position % 2 === 0 ? row[position + 1] : undefined;
    return second ? [{ weight: first.weight + second.weight, symbols: first.symbols.concat(second.symbols) }] : [];
  });
}

/** How often each symbol of an alphabet occurs. */
export function tally(symbols: readonly number[], alphabetSize: number): number[] {
  const counts = new Array<number>(alphabetSize).fill(0);
  for (const symbol of symbols) counts[symbol] = (counts[symbol] ?? 0) + 1;
  return counts;
}

/** The canonical prefix code with the given lengths (RFC 1951, section 3.2.2). */
export class HuffmanCode {
  private readonly reversedCodes: number[] = [];

  constructor(readonly lengths: readonly number[]) {
    let code = 0;
    for (let length = 1; length <= 15; length++, code *= 2) {
      for (const [symbol, own] of lengths.entries()) {
        if (own === length) this.reversedCodes[symbol] = reverseBits(code++, length);
      }
    }
  }

  /** The bits that symbols with these counts take. */
  cost(counts: readonly number[]): number {
    return counts.reduce((sum, count, symbol) => sum + count * (this.lengths[symbol] ?? 0), 0);
  }

  write(writer: BitWriter, symbol: number): void {
    writer.write(this.reversedCodes[symbol] ?? 0, this.lengths[symbol] ?? 0);
  }
}

function reverseBits(code: number, length: number): number {
  let reversed = 0;
  for (let bit = 0; bit < length; bit++) reversed = (reversed << 1) | ((code >> bit) & 1);
  return reversed;
}

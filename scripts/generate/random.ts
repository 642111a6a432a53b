import { createHash } from "node:crypto";

/** The same seed gives the same choices on every machine. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: number | string) {}

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    return (
      createHash("md5")
        .update(`${this.seed}:${this.draws++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  integer(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    if (choices.length === 0) throw new Error("There is nothing to pick from.");
    return choices[this.integer(0, choices.length - 1)] as T;
  }

  /** Weights are whole numbers. */
  weighted<T>(choices: readonly (readonly [weight: number, choice: T])[]): T {
    return this.pick(choices.flatMap(([weight, choice]) => new Array<T>(weight).fill(choice)));
  }

  /** Up to `count` different choices. */
  some<T>(choices: readonly T[], count: number): T[] {
    return this.shuffled(choices).slice(0, count);
  }

  shuffled<T>(choices: readonly T[]): T[] {
    return choices
      .map((choice) => ({ choice, rank: this.fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ choice }) => choice);
  }
}

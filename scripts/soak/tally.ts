/** What happened how often, and each way in which the promise was broken. */
export class Tally {
  readonly violations: string[] = [];
  private readonly counts = new Map<string, number>();

  add(name: string, count = 1): void {
    this.counts.set(name, this.count(name) + count);
  }

  count(name: string): number {
    return this.counts.get(name) ?? 0;
  }

  violation(text: string): void {
    console.error(text);
    this.violations.push(text);
  }

  table(): string {
    const names = [...this.counts.keys()].sort();
    return names.map((name) => `${String(this.count(name)).padStart(6)}  ${name}`).join("\n");
  }
}

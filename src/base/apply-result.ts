// How far an apply got, and the words for it that the command, the dashboard and chat messages share.

/** Counted in operations, so a replacement is two. An object that was left tainted counts as failed. */
export interface ApplyResult {
  readonly done: number;
  readonly failed: number;
  readonly inDoubt: number;
  readonly notStarted: number;
  /** Only while the apply runs. */
  readonly running?: number | undefined;
}

export const pastTenses = {
  create: "created",
  update: "updated",
  delete: "deleted",
  forget: "forgotten",
  read: "read",
  invoke: "invoked",
} as const;

export type CountedAction = keyof typeof pastTenses;

export const countedActions = Object.keys(pastTenses) as CountedAction[];

export interface Applied {
  readonly result?: ApplyResult | undefined;
  /** What `result.done` is made of. */
  readonly doneByAction?: Readonly<Record<CountedAction, number>> | undefined;
}

export interface ResultPart {
  readonly kind: CountedAction | Exclude<keyof ApplyResult, "done">;
  readonly count: number;
  readonly words: string;
}

const undoneWords = { running: "running", failed: "failed", inDoubt: "in doubt", notStarted: "not started" } as const;

/** Those that are not zero. */
export function resultParts({ result, doneByAction }: Applied): ResultPart[] {
  const counts = { ...doneByAction, ...result };
  return Object.entries({ ...pastTenses, ...undoneWords }).flatMap(([name, words]) => {
    const kind = name as ResultPart["kind"];
    const count = counts[kind] ?? 0;
    return count > 0 ? [{ kind, count, words }] : [];
  });
}

/** Such as "13 created, 388 not started". Empty without a result, or without operations. */
export function describeResult(applied: Applied): string {
  return resultParts(applied)
    .map(({ count, words }) => `${count.toLocaleString("en-US")} ${words}`)
    .join(", ");
}

/** The apply has not done all that was planned, or not yet. So the plan's counts would mislead. */
export function fallsShort({ result }: Applied): boolean {
  return result !== undefined && result.failed + result.inDoubt + result.notStarted + (result.running ?? 0) > 0;
}

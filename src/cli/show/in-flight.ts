import type { RunEvent } from "../../client/operations.js";

export interface Operation {
  /** The event that announced it, such as "aws_instance.a: Creating...". */
  readonly message: string;
  readonly since: number;
  /** When it was last spoken of. */
  mentioned: number;
}

const REMINDER_MS = 10_000;

/** The operations of a run that have started and not ended, going by its events. */
export class InFlight {
  /** By action and address. The deposed objects of one instance share both. */
  private readonly byKey = new Map<string, Operation[]>();

  get operations(): Operation[] {
    return [...this.byKey.values()].flat();
  }

  note({ type, address, action, message, time }: RunEvent, now = Date.now()): void {
    const key = `${action} ${address}`;
    const alike = this.byKey.get(key) ?? [];
    if (type === "apply_start" || type === "action_start") {
      // Whoever joins a run late gets old events. The service's clock may be ahead of this one.
      this.byKey.set(key, [...alike, { message, since: Math.min(now, Date.parse(time)), mentioned: now }]);
    } else if (endsOperation(type)) {
      const ended = alike.find((operation) => message.startsWith(operation.message.replace(/\w+\.\.\.$/, "")));
      const left = alike.filter((operation) => operation !== (ended ?? alike[0]));
      if (left.length > 0) this.byKey.set(key, left);
      else this.byKey.delete(key);
    }
  }

  /**
   * A line for each operation that has had none for ten seconds, such as "aws_instance.a: Still creating... [10s elapsed]".
   * A log has no status line, and a CI system may end a job that prints nothing.
   */
  reminders(now = Date.now()): string[] {
    const due = this.operations.filter(({ mentioned }) => now - mentioned >= REMINDER_MS);
    for (const operation of due) operation.mentioned = now - ((now - operation.mentioned) % REMINDER_MS);
    return due.map(({ message, since }) => {
      const still = message.replace(/\w+\.\.\.$/, (doing) => `Still ${doing.toLowerCase()}`);
      return `${still} [${elapsed(since, now)} elapsed]`;
    });
  }
}

export function endsOperation(type: RunEvent["type"]): boolean {
  return /^(apply|action)_(complete|errored|skipped)$/.test(type);
}

export function elapsed(since: number, now = Date.now()): string {
  const seconds = Math.floor((now - since) / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`;
}

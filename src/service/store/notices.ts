import type { Client } from "pg";
import type { Logger } from "pino";
import { keepsSessions, needsSessions } from "./pooler.js";
import type { Queryable } from "./store.js";

/** Statements notify this channel with a `Topic`. */
export const noticeChannel = "plinth";

export type Topic =
  | `${"settled" | "events" | "stop" | "pool" | "changeset"}:${string}`
  | "tokens"
  | "webhooks"
  | "drift"
  | "rules"
  | "checks"
  | "changesets";

/** A notice only says "look again". Every subscriber gets one after a gap in the connection. */
export interface Notices {
  /** The result unsubscribes. */
  subscribe(topic: Topic, onNotice: () => void): () => void;
  /** Says so in the log, and connects again, if notices no longer arrive. A pooler's mode can change under us. */
  verify(sender: Queryable): Promise<void>;
  close(): Promise<void>;
}

const reconnectMilliseconds = 500;

/** One connection serves all the waiting clients and running phases of a process. */
export async function listenForNotices(newClient: () => Client, log: Logger): Promise<Notices> {
  const subscribers = new Map<string, Set<() => void>>();
  let client: Client;
  let timer: NodeJS.Timeout | undefined;
  let listening = false;
  let closed = false;

  function deliver(topic: string): void {
    for (const onNotice of subscribers.get(topic) ?? []) onNotice();
  }

  async function connect(): Promise<void> {
    client = newClient();
    client.on("error", (error) => log.warn({ err: error }, "lost the connection that listens for notices"));
    client.on("notification", ({ channel, payload }) => channel === noticeChannel && deliver(payload ?? ""));
    await client.connect();
    await client.query(`listen ${noticeChannel}`);
    listening = true;
    client.once("end", reconnectSoon);
    for (const topic of subscribers.keys()) deliver(topic);
  }

  function reconnectSoon(): void {
    listening = false;
    if (closed) return;
    timer = setTimeout(() => connect().catch(() => client.end().finally(reconnectSoon)), reconnectMilliseconds);
  }

  await connect();
  return {
    subscribe(topic: Topic, onNotice: () => void): () => void {
      const group = subscribers.get(topic) ?? new Set();
      subscribers.set(topic, group.add(onNotice));
      return () => {
        if (group.delete(onNotice) && group.size === 0) subscribers.delete(topic);
      };
    },
    async verify(sender: Queryable): Promise<void> {
      if (!listening || (await keepsSessions(client, sender))) return;
      log.error(needsSessions);
      await client.end();
    },
    async close(): Promise<void> {
      closed = true;
      clearTimeout(timer);
      await client.end();
    },
  };
}

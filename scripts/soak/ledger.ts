import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../generate/random.js";

export interface Thing {
  readonly id: string;
  readonly workspace: string;
  /** The configurations never use a name again, so a second request to create or delete it is a repeat. */
  readonly name: string;
  readonly size: number;
}

const longestReplyMs = 1000;

/**
 * A REST server that knows what really exists. It chooses the ids, so nothing makes a repeated create harmless, and it
 * acts at once but replies late, so that faults fall between the two.
 */
export class Ledger {
  readonly things = new Map<string, Thing>();
  readonly counts = { created: 0, updated: 0, deleted: 0 };
  readonly repeats: string[] = [];
  /** Writes that have been made and not yet answered. */
  unanswered = 0;
  private readonly namesUsed = new Set<string>();
  private readonly writes = new EventEmitter();
  private readonly server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const thing = this.handle(request, body);
    if (request.method !== "GET") await this.delayReply();
    response.writeHead(thing ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(thing ?? {}));
  });

  constructor(private readonly random: Random) {}

  /** Gives the server's URL. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1").unref(), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  thingsOf(workspace: string): Thing[] {
    return [...this.things.values()].filter((thing) => thing.workspace === workspace);
  }

  /** Resolves at the next write, or when the time is up. */
  async nextWrite(milliseconds: number): Promise<void> {
    await once(this.writes, "write", { signal: AbortSignal.timeout(milliseconds) }).catch(() => undefined);
  }

  private handle({ method, url = "" }: IncomingMessage, body: string): Thing | undefined {
    if (method === "POST") return this.create(JSON.parse(body));
    const id = url.slice("/things/".length);
    const thing = this.things.get(id);
    if (method === "DELETE") {
      if (this.things.delete(id)) this.counts.deleted++;
      else this.repeats.push(`The object ${id} was deleted twice.`);
    } else if (method === "PUT" && thing) {
      this.counts.updated++;
      this.things.set(id, { ...thing, size: JSON.parse(body).size });
    }
    return this.things.get(id) ?? thing;
  }

  private create(wanted: Omit<Thing, "id">): Thing {
    const name = `${wanted.workspace}/${wanted.name}`;
    if (this.namesUsed.has(name)) this.repeats.push(`${name} was created twice.`);
    this.namesUsed.add(name);
    const thing = { ...wanted, id: `t${++this.counts.created}` };
    this.things.set(thing.id, thing);
    return thing;
  }

  private async delayReply(): Promise<void> {
    this.unanswered++;
    this.writes.emit("write");
    await sleep(this.random.integer(0, longestReplyMs));
    this.unanswered--;
  }
}

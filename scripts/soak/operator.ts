import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { archive, type Client, type Reply, type Run } from "../../test/support/client.js";
import type { Ledger } from "./ledger.js";
import type { Tally } from "./tally.js";

interface Doubt {
  readonly id: string;
  readonly address: string;
  readonly action: string;
  readonly hasLateResult: boolean;
  readonly objectId: string | null;
}

interface Stored {
  readonly address: string;
  readonly id: string;
}

const parallelism = 3;
/** A run that takes longer than this to settle counts as stuck. */
const stuckSeconds = 300;

/** Each generation creates 16 objects, half of them after the other half, updates 8 and deletes the oldest 16. */
function configuration(uri: string, workspace: string): string {
  return `
    terraform {
      required_providers {
        restapi = { source = "hashicorp/restapi" }
      }
    }
    provider "restapi" {
      uri                  = "${uri}"
      write_returns_object = true
    }
    variable "generation" { type = number }
    locals {
      keys = toset([for number in range(16) : tostring(var.generation * 8 + number)])
    }
    resource "restapi_object" "parent" {
      for_each                = local.keys
      path                    = "/things"
      ignore_server_additions = true
      data                    = jsonencode({ workspace = "${workspace}", name = "parent.\${each.key}", size = 0 })
    }
    resource "restapi_object" "child" {
      for_each                = local.keys
      path                    = "/things"
      ignore_server_additions = true
      data = jsonencode({ workspace = "${workspace}", name = "child.\${each.key}", size = var.generation })
      depends_on              = [restapi_object.parent]
    }`;
}

function addressOf(name: string): string {
  const [resource, key] = name.split(".");
  return `restapi_object.${resource}["${key}"]`;
}

/** Works one workspace through the API alone, as a careful person would, and holds it to the ledger after each run. */
export class Operator {
  private readonly path: string;
  private generation = 0;
  private submitted = 0;

  constructor(
    private readonly client: Client,
    private readonly workspace: string,
    private readonly ledger: Ledger,
    private readonly tally: Tally,
  ) {
    this.path = `/v1/workspaces/${workspace}`;
  }

  /** Applies generation after generation until `calm` aborts, and then until the state is exactly the ledger. */
  async work(ledgerUrl: string, calm: AbortSignal): Promise<void> {
    await this.send("PUT", this.path, {});
    const files = await archive({ "main.tf": configuration(ledgerUrl, this.workspace) });
    const bundle = (await this.send<{ id: string }>("POST", `${this.path}/bundles`, files)).body.id;
    for (;;) {
      const run = await this.run(bundle);
      const doubts = await this.audit(run);
      for (const doubt of doubts) await this.resolve(doubt);
      if (run.status !== "applied") continue;
      if (calm.aborted && doubts.length === 0) break;
      this.generation++;
    }
    const runs = await this.list<Run>("runs");
    if (runs.length !== this.submitted) this.violation(`${this.submitted} requests made ${runs.length} runs`);
  }

  private async run(bundle: string): Promise<Run> {
    const options = { bundle, autoApply: true, parallelism, variables: { generation: this.generation } };
    const key = { "idempotency-key": randomUUID() };
    let run = (await this.send<Run>("POST", `${this.path}/runs`, options, key)).body;
    this.submitted++;
    for (const deadline = Date.now() + stuckSeconds * 1000; !run.settled; ) {
      if (Date.now() > deadline) throw new Error(`The run ${run.id} is stuck: it is still ${run.status}.`);
      run = (await this.send<Run>("GET", `/v1/runs/${run.id}?wait=10`)).body;
    }
    this.tally.add(`runs: ${run.status}`);
    if (run.inDoubt.length > parallelism) this.violation(`${run.id} has more in doubt than can have been in flight`);
    const error = run.diagnostics.find(({ severity }) => severity === "error");
    if (error && error.summary !== "The worker was lost") throw new Error(`${error.summary}: ${error.detail}`);
    return run;
  }

  /** Gives the open doubts. */
  private async audit(run: Run): Promise<Doubt[]> {
    const doubts = await this.list<Doubt>("doubts");
    const stored = new Map((await this.list<Stored>("resources")).map(({ id, address }) => [id, address]));
    const inDoubt = new Set(doubts.map(({ action, address }) => `${action} ${address}`));
    for (const { id, name } of this.ledger.thingsOf(this.workspace)) {
      this.tally.add("objects checked against the state");
      if (stored.get(id) === addressOf(name) || inDoubt.has(`create ${addressOf(name)}`)) continue;
      this.violation(`after ${run.id}, ${name} exists, but is neither in the state nor in doubt`);
    }
    for (const [id, address] of stored) {
      if (this.ledger.things.has(id) || inDoubt.has(`delete ${address}`)) continue;
      this.violation(`after ${run.id}, ${address} is gone, but is in the state and not in doubt`);
    }
    return doubts;
  }

  private async resolve({ id, address, action, hasLateResult, objectId }: Doubt): Promise<void> {
    // The next apply imports it.
    if (objectId !== null) return;
    const made = this.ledger.thingsOf(this.workspace).find(({ name }) => addressOf(name) === address);
    const isStored = (await this.list<Stored>("resources")).some((stored) => stored.address === address);
    const isLateResultNeeded = hasLateResult && (isStored || action === "create");
    if (action === "delete" && isStored && !made && !hasLateResult) {
      // A refresh would not drop it: this provider keeps an object that is gone, with an empty id that it cannot read.
      await this.send("POST", `${this.path}/state/remove`, { address });
    }
    const [outcome, verb, body] = isLateResultNeeded
      ? ["late result adopted", "adopt", {}]
      : action === "create" && made
        ? ["adopted by id", "adopt", { id: `/things/${made.id}` }]
        : ["dismissed", "dismiss", {}];
    const reply = await this.send("POST", `${this.path}/doubts/${id}/${verb}`, body, {}, isLateResultNeeded);
    // A result can come so late that a newer run has changed the object. The next audit checks that nothing is lost.
    const isOutdated = isLateResultNeeded && reply.status === 409;
    if (isOutdated) await this.send("POST", `${this.path}/doubts/${id}/dismiss`, {}, {}, true);
    this.tally.add(`doubts: ${isOutdated ? "outdated late result dismissed" : outcome}`);
  }

  private async list<Item>(what: string): Promise<Item[]> {
    return (await this.send<{ items: Item[] }>("GET", `${this.path}/${what}?limit=1000`)).body.items;
  }

  /** Repeats the request until the service answers it. */
  private async send<Body>(
    method: string,
    path: string,
    body?: unknown,
    headers?: Record<string, string>,
    mayConflict = false,
  ): Promise<Reply<Body>> {
    for (let repeated = false; ; repeated = true) {
      const reply = await this.client.request<Body>(method, path, body, headers).catch(() => undefined);
      if (reply && reply.status !== 503) {
        // The attempt whose reply was lost may have made this change already.
        const mayBeDone = repeated && reply.status < 500 && /\/(adopt|dismiss|remove)$/.test(path);
        if (reply.status < 300 || mayBeDone || (mayConflict && reply.status === 409)) return reply;
        throw new Error(`${method} ${path}: ${reply.status} ${reply.text}`);
      }
      if (!repeated) this.tally.add("requests repeated");
      await sleep(200);
    }
  }

  private violation(text: string): void {
    this.tally.violation(`In ${this.workspace}, ${text}.`);
  }
}

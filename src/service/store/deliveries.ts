import { NotFound } from "../not-found.js";
import { noticeChannel } from "./notices.js";
import { type EventType, testEventType } from "./outbox.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { type Db, firstRow, rows } from "./store.js";
import { openContent, type WebhookContent } from "./webhooks.js";

export const deliveryStatuses = ["pending", "delivered", "failed"] as const;

export interface AttemptResult {
  /** Null if there was no answer. */
  readonly responseStatus: number | null;
  /** Null for a success. */
  readonly error: string | null;
}

export interface Delivery extends AttemptResult {
  /** The `webhook-id` of every attempt. */
  readonly id: string;
  readonly type: EventType | typeof testEventType;
  readonly payload: unknown;
  readonly status: (typeof deliveryStatuses)[number];
  readonly attempts: number;
  readonly createdAt: Date;
  readonly lastAttemptAt: Date | null;
  readonly nextAttemptAt: Date | null;
}

export interface Attempt extends Pick<WebhookContent, "url" | "format"> {
  /** Each signs the request. */
  readonly secrets: readonly string[];
  readonly deliveryId: string;
  /** Counts from 1. */
  readonly number: number;
  /** How many attempts came before the last redelivery. */
  readonly earlier: number;
  readonly payload: Buffer;
}

/** Of `webhook_deliveries d` and `webhooks w`. */
const isDue = `d.webhook_id = w.id and d.status = 'pending' and d.next_attempt_at <= now()
  and (w.enabled or d.type = '${testEventType}')`;

export async function webhooksWithWork(db: Db): Promise<string[]> {
  const text = `select id from webhooks w where exists (select from webhook_deliveries d where ${isDue})`;
  return (await rows<{ id: string }>(db, text)).map(({ id }) => id);
}

/** Takes the delivery that has been due longest. No other process takes it for `seconds`. */
export async function claimAttempt(db: Db, webhookId: string, seconds: number): Promise<Attempt | undefined> {
  const row = await firstRow<{ id: string; attempts: number; earlier: number; payload: Buffer; content: Buffer }>(
    db,
    `with due as (
       select d.id, w.content from webhook_deliveries d, webhooks w where w.id = $1 and ${isDue}
       order by d.next_attempt_at, d.number limit 1 for no key update of d skip locked
     )
     update webhook_deliveries d
     set attempts = attempts + 1, last_attempt_at = now(), next_attempt_at = now() + make_interval(secs => $2)
     from due where d.id = due.id returning d.id, d.attempts, d.earlier_attempts as earlier, d.payload, due.content`,
    [webhookId, seconds],
  );
  if (row === undefined) return undefined;
  const { id: deliveryId, attempts: number, earlier } = row;
  const { url, format, secret, previousSecrets } = openContent(db, row.content);
  const secrets = [secret, ...previousSecrets.map((previous) => previous.secret)];
  return { deliveryId, number, earlier, payload: db.keyring.open(row.payload), url, format, secrets };
}

/** Without `retrySeconds` a failure is the last. One that comes after a later attempt or a redelivery is dropped. */
export async function finishAttempt(
  db: Db,
  { deliveryId, number }: Attempt,
  { responseStatus, error }: AttemptResult,
  retrySeconds: number | undefined,
): Promise<void> {
  const status = error === null ? "delivered" : retrySeconds === undefined ? "failed" : "pending";
  await rows(
    db,
    `update webhook_deliveries set status = $3::text, response_status = $4, error = $5,
       next_attempt_at = case when $3 = 'pending' then now() + make_interval(secs => $6) end
     where id = $1 and earlier_attempts < $2 and ($3 = 'delivered' or (attempts = $2 and status = 'pending'))`,
    [deliveryId, number, status, responseStatus, error, retrySeconds],
  );
}

/** Makes the delivery due now, whatever has become of it, with all its retries ahead of it. */
export async function redeliver(db: Db, webhookId: string, deliveryId: string): Promise<void> {
  const queued = await rows(
    db,
    `with queued as (
       update webhook_deliveries set status = 'pending', next_attempt_at = now(), earlier_attempts = attempts
       where webhook_id = $1 and id = $2 returning id
     )
     select id from queued, pg_notify('${noticeChannel}', 'webhooks')`,
    [webhookId, deliveryId],
  );
  if (queued.length > 0) return;
  const remedy = `GET /v1/webhooks/${webhookId}/deliveries lists those that are kept.`;
  throw new NotFound("delivery_not_found", `The webhook has no delivery ${deliveryId}.`, remedy);
}

/** Newest first. */
export async function listDeliveries(
  db: Db,
  webhookId: string,
  page: PageRequest & { readonly status?: Delivery["status"] },
): Promise<Page<Delivery>> {
  const found = await rows<Delivery & { number: string; payload: Buffer }>(
    db,
    `select id, number, type, payload, status, attempts, response_status as "responseStatus", error,
       created_at as "createdAt", last_attempt_at as "lastAttemptAt", next_attempt_at as "nextAttemptAt"
     from webhook_deliveries
     where webhook_id = $1 and ($2::text is null or status = $2) and ($3::bigint is null or number < $3)
     order by number desc limit $4`,
    [webhookId, page.status, page.after, page.limit + 1],
  );
  return toPage(
    found,
    page,
    (row) => row.number,
    ({ number, payload, ...row }) => ({ ...row, payload: db.keyring.openJson(payload) }),
  );
}

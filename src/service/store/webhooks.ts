import { randomUUID } from "node:crypto";
import { NotFound } from "../not-found.js";
import type { Refusal } from "../refusal.js";
import type { Audit } from "./audit.js";
import type { EventType } from "./outbox.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { type Db, firstRow, inTransaction, oneRow, rows, type Store, type Transaction } from "./store.js";

/** `event` sends the event as it is, and `slack` a message about it. */
export const webhookFormats = ["event", "slack"] as const;

export interface WebhookSettings {
  readonly url: string;
  readonly format: (typeof webhookFormats)[number];
  readonly description: string;
  readonly events: readonly EventType[];
  /** Patterns of names. */
  readonly workspaces: readonly string[];
  readonly enabled: boolean;
}

export interface Webhook extends WebhookSettings {
  readonly id: string;
  /** When the last of the replaced secrets stops signing. Null if none signs. */
  readonly previousSecretExpiresAt: string | null;
  readonly createdAt: Date;
  readonly updatedAt: Date;
}

/** Encrypted, since many receivers keep a credential in the URL. */
export interface WebhookContent extends Pick<WebhookSettings, "url" | "description" | "format"> {
  readonly secret: string;
  /** Those that were replaced, and still sign beside `secret`. */
  readonly previousSecrets: readonly { readonly secret: string; readonly expiresAt: string }[];
}

/** Each adds a signature to a header. */
const mostPreviousSecrets = 10;

export function openContent({ keyring }: Db, sealed: Buffer): WebhookContent {
  type Stored = Pick<WebhookContent, "url" | "description" | "secret"> & Partial<WebhookContent>;
  const { format = "event", previousSecrets = [], ...rest } = keyring.openJson<Stored>(sealed);
  const now = new Date().toISOString();
  return { ...rest, format, previousSecrets: previousSecrets.filter(({ expiresAt }) => expiresAt > now) };
}

interface WebhookRow extends Omit<Webhook, keyof WebhookContent | "previousSecretExpiresAt"> {
  readonly number: string;
  readonly content: Buffer;
}

const columns = `id, number, content, events, workspaces, enabled, created_at as "createdAt", updated_at as "updatedAt"`;

function toWebhook(db: Db, { number, content, ...row }: WebhookRow): Webhook {
  const { url, description, format, previousSecrets } = openContent(db, content);
  return { ...row, url, description, format, previousSecretExpiresAt: previousSecrets.at(-1)?.expiresAt ?? null };
}

export function webhookNotFound(id: string): Refusal {
  return new NotFound("webhook_not_found", `There is no webhook ${id}.`, "GET /v1/webhooks lists the webhooks.");
}

export async function insertWebhook(db: Db, settings: WebhookSettings, secret: string): Promise<Webhook> {
  const { url, description, format, events, workspaces, enabled } = settings;
  const row = await oneRow<WebhookRow>(
    db,
    `insert into webhooks (id, content, events, workspaces, enabled) values ($1, $2, $3, $4, $5) returning ${columns}`,
    [randomUUID(), db.keyring.sealJson({ url, description, format, secret }), events, workspaces, enabled],
  );
  return toWebhook(db, row);
}

export async function getWebhook(db: Db, id: string): Promise<Webhook> {
  const row = await firstRow<WebhookRow>(db, `select ${columns} from webhooks where id = $1`, [id]);
  if (row === undefined) throw webhookNotFound(id);
  return toWebhook(db, row);
}

/** Oldest first. */
export async function listWebhooks(db: Db, page: PageRequest): Promise<Page<Webhook>> {
  const text = `select ${columns} from webhooks where number > $1 order by number limit $2`;
  const found = await rows<WebhookRow>(db, text, [page.after ?? 0, page.limit + 1]);
  return toPage(
    found,
    page,
    (row) => row.number,
    (row) => toWebhook(db, row),
  );
}

/** Settings that are left out keep their values. */
export function updateWebhook(
  store: Store,
  id: string,
  changes: Partial<WebhookSettings>,
  audit?: Audit<Webhook>,
): Promise<Webhook> {
  const { events, workspaces, enabled, ...sealed } = changes;
  return inTransaction(
    store,
    async (tx) => writeWebhook(tx, id, { ...(await holdContent(tx, id)), ...sealed }, { events, workspaces, enabled }),
    audit,
  );
}

/**
 * The secrets in use go on signing for `graceSeconds` at most. Those of earlier rotations are among them, since the
 * receiver may still have one: the reply to the last rotation may have been lost.
 */
export async function rotateSecret(
  tx: Transaction,
  id: string,
  secret: string,
  graceSeconds: number,
): Promise<Webhook> {
  const content = await holdContent(tx, id);
  const end = new Date(Date.now() + graceSeconds * 1000).toISOString();
  const previousSecrets = [...content.previousSecrets, { secret: content.secret, expiresAt: end }]
    .map((previous) => (previous.expiresAt < end ? previous : { ...previous, expiresAt: end }))
    .slice(-mostPreviousSecrets);
  return writeWebhook(tx, id, { ...content, secret, previousSecrets: graceSeconds > 0 ? previousSecrets : [] }, {});
}

async function holdContent(tx: Transaction, id: string): Promise<WebhookContent> {
  const text = "select content from webhooks where id = $1 for no key update";
  const held = await firstRow<{ content: Buffer }>(tx, text, [id]);
  if (held === undefined) throw webhookNotFound(id);
  return openContent(tx, held.content);
}

async function writeWebhook(
  tx: Transaction,
  id: string,
  content: WebhookContent,
  { events, workspaces, enabled }: Partial<WebhookSettings>,
): Promise<Webhook> {
  const row = await oneRow<WebhookRow>(
    tx,
    `update webhooks set content = $2, events = coalesce($3, events), workspaces = coalesce($4, workspaces),
       enabled = coalesce($5, enabled), updated_at = now()
     where id = $1 returning ${columns}`,
    [id, tx.keyring.sealJson(content), events, workspaces, enabled],
  );
  return toWebhook(tx, row);
}

/** Takes its deliveries with it, sent or not. */
export async function deleteWebhook(db: Db, id: string): Promise<void> {
  const deleted = await rows(db, "delete from webhooks where id = $1 returning id", [id]);
  if (deleted.length === 0) throw webhookNotFound(id);
}

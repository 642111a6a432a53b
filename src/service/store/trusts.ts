import { NotFound } from "../not-found.js";
import type { Grant } from "../principal.js";
import type { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { type Db, firstRow, rows, type Transaction } from "./store.js";
import { announceAccessChange } from "./tokens.js";

/** Gives its grant to every CI job whose identity token has this issuer, this audience and these claims. */
export interface TrustSettings extends Grant {
  readonly issuer: string;
  readonly audience: string;
  /** A pattern for each claim's name. */
  readonly claims: Readonly<Record<string, string>>;
  readonly workspaces: string[];
}

export interface Trust extends TrustSettings {
  readonly name: string;
  readonly createdAt: Date;
  readonly updatedAt: Date;
}

const columns = `name, issuer, audience, claims, actions, workspaces, created_at as "createdAt",
  updated_at as "updatedAt"`;

function trustNotFound(name: string): Refusal {
  return new NotFound("trust_not_found", `There is no trust "${name}".`, "GET /v1/trusts lists the trusts.");
}

export async function getTrust(db: Db, name: string): Promise<Trust> {
  const trust = await firstRow<Trust>(db, `select ${columns} from trusts where name = $1`, [name]);
  if (trust === undefined) throw trustNotFound(name);
  return trust;
}

export async function listTrusts(db: Db, page: PageRequest): Promise<Page<Trust>> {
  const text = `select ${columns} from trusts where name > $1 order by name limit $2`;
  return toPage(
    await rows<Trust>(db, text, [page.after ?? "", page.limit + 1]),
    page,
    (trust) => trust.name,
    (trust) => trust,
  );
}

export async function isTrustedIssuer(db: Db, issuer: string): Promise<boolean> {
  return (await rows(db, "select from trusts where issuer = $1 limit 1", [issuer])).length > 0;
}

/** A change to one of them waits for the commit, and so finds and ends the token that is made from them. */
export function holdTrustsOf(tx: Transaction, issuer: string): Promise<Trust[]> {
  return rows<Trust>(tx, `select ${columns} from trusts where issuer = $1 order by name for share`, [issuer]);
}

/** A change ends the trust's tokens. Saving it again as it is does not, so a script can do that while jobs run. */
export async function putTrust(
  tx: Transaction,
  name: string,
  { issuer, audience, claims, actions, workspaces }: TrustSettings,
): Promise<Trust & { readonly created: boolean }> {
  const written = await firstRow<Trust & { created: boolean }>(
    tx,
    `insert into trusts as t (name, issuer, audience, claims, actions, workspaces) values ($1, $2, $3, $4, $5, $6)
     on conflict (name) do update
       set issuer = $2, audience = $3, claims = $4, actions = $5, workspaces = $6, updated_at = now()
       where (t.issuer, t.audience, t.claims, t.actions, t.workspaces) <> ($2, $3, $4, $5, $6)
     returning ${columns}, xmax = 0 as created`,
    [name, issuer, audience, JSON.stringify(claims), actions, workspaces],
  );
  if (written === undefined) return { ...(await getTrust(tx, name)), created: false };
  if (!written.created) await endTokensOf(tx, name);
  return written;
}

export async function deleteTrust(tx: Transaction, name: string): Promise<void> {
  const deleted = await rows(tx, "delete from trusts where name = $1 returning name", [name]);
  if (deleted.length === 0) throw trustNotFound(name);
  await endTokensOf(tx, name);
}

async function endTokensOf(tx: Transaction, name: string): Promise<void> {
  await rows(
    tx,
    `update tokens set revoked_at = now()
     where job is not null and job->'trusts' ? $1 and revoked_at is null`,
    [name],
  );
  await announceAccessChange(tx);
}

/** False if the identity token was exchanged before, unless that was with the same renewal key. */
export async function useIdentity(
  tx: Transaction,
  identityHash: Buffer,
  renewalKeyHash: Buffer | undefined,
  expiresAt: Date,
): Promise<boolean> {
  // The primary key settles a race between two processes. A null key equals nothing.
  const used = await rows(
    tx,
    `insert into used_identities as u (identity_hash, renewal_key_hash, expires_at) values ($1, $2, $3)
     on conflict (identity_hash) do update set expires_at = greatest(u.expires_at, $3) where u.renewal_key_hash = $2
     returning expires_at`,
    [identityHash, renewalKeyHash, expiresAt],
  );
  return used.length > 0;
}

/**
 * Removes some of what expired over a day ago, which is long enough for any clock that is behind. Each exchange calls
 * it and removes more than it adds, so the tables stay small even where retention is off.
 */
export async function pruneExchanges(db: Db): Promise<void> {
  const isOld = "expires_at < now() - interval '1 day' limit 20 for update skip locked";
  await rows(
    db,
    `with identities as (
       delete from used_identities where identity_hash in (select identity_hash from used_identities where ${isOld})
     )
     delete from tokens where id in (select id from tokens where job is not null and ${isOld})`,
  );
}

// Who reads whose outputs now. output-reads.ts has the record that this is taken from.
import type { OutputsKind } from "./output-reads.js";
import type { RunDocument } from "./run-document.js";
import { isRepeatable } from "./run-record.js";
import { type Db, rows } from "./store.js";

export interface Reading {
  readonly reader: string;
  readonly upstream: string;
  readonly kind: OutputsKind;
  /** The reader is a stack. */
  readonly isDeployment: boolean;
  /** Of the outputs with which the reader's last apply ended well. Null if it did not, and before its first. */
  readonly appliedDigest: Buffer | null;
  readonly isApplied: boolean;
}

/**
 * Of `states s`: the run last applied. A state that was imported has none yet, so all its plans stand in.
 * The newest alone would not do, since it may have had targets, or be of a branch that drops a read.
 */
const tellingRuns = `case when s.last_applied_run_id is not null then array[s.last_applied_run_id] else array(
  select id from runs where state_id = s.id and operation = 'plan' and status in ('planned', 'stale')) end`;

/** Those of some readers, or of some upstreams. A workspace that has been destroyed reads nothing. */
export async function listReadings(
  db: Db,
  of: { readonly readers: readonly string[] } | { readonly upstreams: readonly string[] },
): Promise<Reading[]> {
  const [column, names] = "readers" in of ? ["w.name", of.readers] : ["o.upstream", of.upstreams];
  const found = await rows<Reading & { options: Buffer }>(
    db,
    `select distinct on (w.name, o.upstream, o.kind, s.id) w.name as reader,
       o.upstream, o.kind, s.deployment <> '' as "isDeployment", r.options,
       case when r.status = 'applied' then o.read_digest end as "appliedDigest",
       s.last_applied_run_id is not null as "isApplied"
     from workspaces w join states s on s.workspace_id = w.id join runs r on r.id = any(${tellingRuns})
       join output_reads o on o.run_id = r.id
     where ${column} = any($1) order by w.name, o.upstream, o.kind, s.id`,
    [names],
  );
  return found.flatMap(({ options, ...reading }) =>
    !reading.isApplied || isRepeatable(db.keyring.openJson<RunDocument>(options)) ? reading : [],
  );
}

/** Those of `names` that have a state and no run to tell what they read. */
export async function withUnknownReadings(db: Db, names: readonly string[]): Promise<string[]> {
  const found = await rows<{ name: string }>(
    db,
    `select w.name from workspaces w join states s on s.workspace_id = w.id and s.deployment = ''
     where w.name = any($1) and s.version > 0 and cardinality(${tellingRuns}) = 0`,
    [names],
  );
  return found.map((row) => row.name);
}

/** By run: the workspaces whose states' outputs it has asked for. */
export async function upstreamsOfRuns(db: Db, runIds: readonly string[]): Promise<Map<string, string[]>> {
  const found = await rows<{ id: string; upstreams: string[] }>(
    db,
    `select run_id as id, array_agg(upstream order by upstream) as upstreams from output_reads
     where run_id = any($1) and kind = 'state' group by run_id`,
    [runIds],
  );
  return new Map(found.map(({ id, upstreams }) => [id, upstreams]));
}

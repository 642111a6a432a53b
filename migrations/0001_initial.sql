-- Columns of type bytea hold ciphertext (src/service/store/keyring.ts), but for those named as digests or hashes.

-- Data keys, each encrypted under the operator's key. The newest "data" key encrypts; every one decrypts.
create table encryption_keys (
  id integer primary key,
  purpose text not null,
  wrapped bytea not null,
  created_at timestamptz not null default now()
);

create table tokens (
  id uuid primary key,
  name text not null,
  secret_hash bytea not null unique,
  actions text[] not null,
  -- Patterns of names, in which * matches any run of characters.
  workspaces text[] not null,
  from_settings boolean not null default false,
  created_at timestamptz not null default now(),
  expires_at timestamptz,
  revoked_at timestamptz
);

-- No foreign keys: an entry outlives what it describes.
create table audit_entries (
  id bigint generated always as identity primary key,
  created_at timestamptz not null default now(),
  workspace text,
  content bytea not null
);
create index audit_entries_by_workspace on audit_entries (workspace, id);

create table workspaces (
  id uuid primary key,
  name text collate "C" not null unique,
  settings bytea not null,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now()
);

create table variable_sets (
  id uuid primary key,
  name text collate "C" not null unique,
  -- Patterns of the names of the workspaces that use the set.
  workspaces text[] not null,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now()
);

create table variables (
  workspace_id uuid references workspaces on delete cascade,
  set_id uuid references variable_sets on delete cascade,
  key text collate "C" not null,
  content bytea not null,
  updated_at timestamptz not null default now(),
  check (num_nonnulls(workspace_id, set_id) = 1),
  unique (workspace_id, key),
  unique (set_id, key)
);

create table bundles (
  id uuid primary key,
  workspace_id uuid not null references workspaces on delete cascade,
  sha256 text not null,
  files integer not null,
  bytes bigint not null,
  created_at timestamptz not null default now(),
  unique (workspace_id, sha256)
);

create table bundle_chunks (
  bundle_id uuid not null references bundles on delete cascade,
  position integer not null,
  content bytea not null,
  primary key (bundle_id, position)
);

-- One state and one line of runs. A workspace that is not a stack has one, whose deployment is ''.
-- Whoever orders runs or writes the state locks this row first, and a run's row second.
create table states (
  id bigint generated always as identity primary key,
  workspace_id uuid not null references workspaces on delete cascade,
  deployment text collate "C" not null,
  -- The newest published version; 0 before the first. Rows of the next one belong to the apply in progress.
  version integer not null default 0,
  last_applied_run_id uuid,
  -- Provider source address to the version in use.
  providers jsonb not null default '{}',
  manual_lock bytea,
  unique (workspace_id, deployment)
);

create table state_versions (
  state_id bigint not null references states on delete cascade,
  version integer not null,
  cause text not null,
  run_id uuid,
  created_by text not null,
  created_at timestamptz not null default now(),
  objects integer not null,
  -- The lineage, the serial, and what else a state file says about itself.
  header bytea not null,
  primary key (state_id, version)
);

-- One revision of one object, or of the outputs or the checks. It is part of the versions from from_version up to,
-- but not including, to_version, which is 2147483647 until the revision is replaced.
-- A foreign key would cost a lookup for each row written, so deleting a workspace deletes these rows itself.
create table state_revisions (
  state_id bigint not null,
  to_version integer not null,
  from_version integer not null,
  -- A key can be longer than an index entry.
  key_digest bytea not null,
  key text collate "C" not null,
  -- Keyed digests: they tell equal from unequal without decrypting, and nothing more.
  content_digest bytea not null,
  id_digest bytea,
  -- Of what the provider's schema calls sensitive. That is no part of the state, and is brought up to date in place.
  masks_digest bytea,
  -- False for data sources, the outputs and the checks.
  managed boolean not null,
  -- These three are null for the outputs and the checks.
  type text,
  module text,
  provider text,
  content bytea not null,
  primary key (state_id, to_version, key_digest)
);
create index state_revisions_by_id on state_revisions (id_digest) where id_digest is not null;

create sequence run_turns;

create table runs (
  id uuid primary key,
  number bigint generated always as identity unique,
  state_id bigint not null references states on delete cascade,
  bundle_id uuid references bundles on delete set null,
  status text not null,
  operation text not null,
  speculative boolean not null,
  auto_apply boolean not null,
  -- The place in the state's line, taken on arrival and again on approval. Null for a run that waits for no other.
  turn bigint,
  options bytea not null,
  -- Variables, environment and provider inputs. Erased when the run ends.
  inputs bytea,
  -- The summary, diagnostics, timings, provider versions and doubts so far.
  outcome bytea,
  -- The version of the state that the plan was made from.
  base_version integer,
  published_version integer,
  plan_attempts integer not null default 0,
  -- Every write of a worker names the lease that it holds.
  lease_id uuid,
  lease_expires_at timestamptz,
  -- The number of the last batch committed under this lease, which makes a repeated commit harmless.
  last_batch integer not null default 0,
  last_event integer not null default 0,
  -- Null, 'cancel' or 'kill'.
  stop_request text,
  idempotency_key text,
  request_digest bytea,
  created_by text not null,
  approved_by text,
  created_at timestamptz not null default now(),
  updated_at timestamptz not null default now(),
  finished_at timestamptz
) with (fillfactor = 70);
create index runs_by_state on runs (state_id, number);
create index runs_by_bundle on runs (bundle_id);
create index runs_unfinished on runs (state_id) where finished_at is null;
create unique index runs_by_idempotency_key on runs (state_id, idempotency_key) where idempotency_key is not null;
create unique index runs_one_apply on runs (state_id) where status = 'applying';

create table plan_chunks (
  run_id uuid not null references runs on delete cascade,
  position integer not null,
  content bytea not null,
  primary key (run_id, position)
);

-- The events of one commit, numbered up to last_seq.
create table run_events (
  run_id uuid not null references runs on delete cascade,
  last_seq integer not null,
  content bytea not null,
  primary key (run_id, last_seq)
);

-- The journal: a row is an intent, and finished_at says that its result is in the state. No foreign key, as above.
create table run_operations (
  run_id uuid not null,
  operation integer not null,
  address text not null,
  deposed text,
  action text not null,
  started_at timestamptz not null default now(),
  finished_at timestamptz,
  primary key (run_id, operation)
);

-- An intent that had no result when its run ended.
create table doubts (
  id bigint generated always as identity primary key,
  state_id bigint not null references states on delete cascade,
  run_id uuid not null references runs on delete cascade,
  operation integer not null,
  address text not null,
  deposed text,
  action text not null,
  late_result bytea,
  resolution text,
  resolved_by text,
  resolved_at timestamptz,
  created_at timestamptz not null default now(),
  unique (run_id, operation)
);
create index doubts_by_state on doubts (state_id, id);

-- Ciphertext does not compress.
alter table bundle_chunks alter content set storage external;
alter table plan_chunks alter content set storage external;
alter table run_events alter content set storage external;
alter table state_revisions alter content set storage external;

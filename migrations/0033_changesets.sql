-- A changeset's bundle serves many workspaces, and belongs to none.
alter table bundles alter workspace_id drop not null;
create unique index shared_bundles on bundles (sha256) where workspace_id is null;

-- Runs of several workspaces as one change. Whoever changes its progress locks this row, and no state's.
create table changesets (
  id uuid primary key,
  number bigint generated always as identity unique,
  bundle_id uuid references bundles on delete set null,
  status text not null,
  -- The names of its members that are not left out. No foreign key: a changeset outlives a workspace.
  workspaces text[] not null,
  -- What was asked, and by whom.
  terms bytea not null,
  -- Its members, and how far each has come.
  progress bytea not null,
  revision integer not null default 0,
  -- What its runs are given. Null once it has ended.
  inputs bytea,
  -- The runs that were under way, and those that waited for a person, when the progress was written.
  running_runs uuid[] not null default '{}',
  waiting_runs uuid[] not null default '{}',
  repository text collate "C",
  pull_request integer,
  commit_hash text,
  -- Of the author and their Idempotency-Key, and of the request that came with it.
  key_digest bytea unique,
  request_digest bytea,
  created_at timestamptz not null default now(),
  finished_at timestamptz
);
create index changesets_open on changesets (number) where finished_at is null;
create index changesets_by_bundle on changesets (bundle_id);
create index changesets_by_pull_request on changesets (repository, pull_request) where repository is not null;

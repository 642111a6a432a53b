-- The keys of identity tokens. The newest whose time has come signs.
create table signing_keys (
  id integer primary key,
  public_key jsonb not null,
  private_key bytea not null,
  created_at timestamptz not null default now(),
  signs_from timestamptz not null default now()
);

-- Each process that takes runs keeps its row fresh. It is for reports: nothing is decided by it.
create table workers (
  id uuid primary key,
  host text not null,
  slots integer not null,
  isolation text not null,
  isolation_notes text[] not null,
  started_at timestamptz not null default now(),
  seen_at timestamptz not null default now()
);

-- Retention has removed the run's plan, events and journal.
alter table runs add column pruned boolean not null default false;
create index runs_to_prune on runs (finished_at) where finished_at is not null and not pruned;

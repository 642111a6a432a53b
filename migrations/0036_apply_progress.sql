-- How far an apply has got (src/service/store/apply-progress.ts). Both columns are null before the apply, and for the
-- applies of earlier releases.
alter table runs add apply_started_at timestamptz, add tally jsonb;

-- Who asked the run to stop, and when: the first request, and the first with force.
alter table runs add cancels jsonb not null default '[]';

-- The operations whose status changed in one commit of the journal.
create table run_progress (
  run_id uuid not null references runs on delete cascade,
  batch integer not null,
  content bytea not null,
  primary key (run_id, batch)
);

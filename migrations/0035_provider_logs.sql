-- What a run's providers logged under TF_LOG, in parts of whole lines. Only the last ones of a long log are kept.
create table provider_logs (
  run_id uuid not null references runs on delete cascade,
  -- With the lease, it tells a part that is sent again.
  lease_id uuid not null,
  number integer not null,
  -- How long the run's whole log was with this part.
  end_offset bigint not null,
  content bytea not null,
  primary key (run_id, end_offset),
  unique (run_id, lease_id, number)
);

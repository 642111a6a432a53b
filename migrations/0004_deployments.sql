-- What the publish_output blocks of a stack last gave.
create table published_outputs (
  workspace_id uuid not null references workspaces on delete cascade,
  name text collate "C" not null,
  content bytea not null,
  primary key (workspace_id, name)
);

-- The deployments that get a new run when the published outputs of the workspace `upstream` change.
create table upstream_readers (
  state_id bigint not null references states on delete cascade,
  upstream text collate "C" not null,
  -- The deployment's own rules may approve that run.
  may_approve boolean not null,
  primary key (state_id, upstream)
);
create index upstream_readers_by_upstream on upstream_readers (upstream);

-- The scratch state of a test run: a row for each real object that exists, or whose operation has no result yet.
create table test_objects (
  run_id uuid not null references runs on delete cascade,
  -- Of the test file, the module and the object's key.
  key_digest bytea not null,
  content bytea not null,
  primary key (run_id, key_digest)
);

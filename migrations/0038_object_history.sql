-- Finds the earlier revisions of one object. The primary key finds its current one, so that is left out, and creating
-- an object costs no more than before.
create index state_revisions_by_object on state_revisions (state_id, key_digest, from_version)
  where to_version < 2147483647;

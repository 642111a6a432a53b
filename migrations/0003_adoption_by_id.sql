-- The import id of the object that an operation in doubt created. The doubt stays open until the state holds the object.
alter table doubts add column object_id bytea;

-- The status that a doubt's late result gives its operation, such as `done` or `tainted`.
alter table doubts add late_status text;

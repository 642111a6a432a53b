-- The run only carries an expression of the console to a runner. No list shows it, and it is deleted once it has answered.
alter table runs add evaluation boolean not null default false;
create index runs_that_evaluate on runs (finished_at) where evaluation;

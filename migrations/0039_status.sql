-- Finds the run that gives a state its status, however many speculative or abandoned plans have come after it.
create index runs_that_count on runs (state_id, turn, number)
  where turn is not null and status not in ('discarded', 'stale');

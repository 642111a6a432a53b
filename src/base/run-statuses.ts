// Apart from the record of a run, so that the command can offer them without loading the service.

export const runStatuses = [
  "queued",
  "validating",
  "validated",
  "planning",
  "planned",
  "apply_queued",
  "applying",
  "applied",
  "testing",
  "tests_passed",
  "tests_failed",
  "failed",
  "canceled",
  "discarded",
  "stale",
  "interrupted",
] as const;

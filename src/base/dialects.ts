// Apart from the table in engine/dialect.ts, since every command needs the names and must not load the engine.

export const dialects = ["opentofu", "terraform"] as const;
export type Dialect = (typeof dialects)[number];

export const defaultDialect: Dialect = "opentofu";

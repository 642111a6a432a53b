import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Dialect, dialects } from "../../src/engine/dialect.js";

/** Each case is a root module with its test files, and the outcomes that record.ts writes. */
export const casesDirectory = fileURLToPath(new URL("cases", import.meta.url));

/** OpenTofu cannot load the files of a case that is named `terraform-…`. */
export function dialectsOf(name: string): readonly Dialect[] {
  return name.startsWith("terraform-") ? ["terraform"] : dialects;
}

export function outcomesFile(name: string, dialect: Dialect): string {
  return join(casesDirectory, name, dialect === "opentofu" ? "outcomes.json" : "outcomes.terraform.json");
}

/** By test file, without those that the CLI cannot load. A run is written as `name: status`. */
export type Outcomes = Record<string, { readonly status: string; readonly runs: readonly string[] }>;

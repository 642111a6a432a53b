// Terragrunt makes roots out of shared modules, and keeps their backends and inputs in files of its own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { LoadedRoot, Root } from "./trees.js";

export const TERRAGRUNT_FILE = /^terragrunt(\.stack)?\.hcl(\.json)?$/;

export const TERRAGRUNT_REFUSAL =
  "Plinth does not support Terragrunt, and would miss the backend, inputs and files that it adds. Give each unit a root module that calls the shared one.";

/**
 * Beside Terragrunt, a module that nothing calls is most likely the `source` of a unit, whose expression only
 * Terragrunt can evaluate. It counts as a root only if it names a state, or has one.
 */
export function standsAlone({ kind, directory }: Root, { trees }: LoadedRoot): boolean {
  const backend = trees[0]?.backend;
  if (kind === "stack" || (backend && (backend.backend === "cloud" || Object.keys(backend.config).length > 0)))
    return true;
  return ["terraform.tfstate", "terraform.tfstate.d"].some((name) => existsSync(join(directory, name)));
}

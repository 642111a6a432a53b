import type { Arguments } from "../../../providers/arguments.js";

/** The host's own name for a CLI workspace of a `cloud` block or a `remote` backend. */
export function hostedName(config: Arguments, cliWorkspace: string): string {
  const workspaces = config.nested("workspaces");
  return workspaces.setting("name") ?? `${workspaces.setting("prefix") ?? ""}${cliWorkspace}`;
}

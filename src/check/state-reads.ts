// The state files that a module reads with `terraform_remote_state`, as far as that can be told without a plan.
import { posix } from "node:path";
import type { ModuleNode, Resource } from "../engine/config/configuration.js";
import { readAttributes } from "../language/syntax/body.js";
import { dynamicNull, type Value } from "../language/values/value.js";
import { childAt } from "../language/values/walk.js";
import { DEFAULT_WORKSPACE } from "../providers/backends/kinds.js";
import { REMOTE_STATE_TYPE } from "../providers/builtin/remote-state/credentials.js";
import { BUILTIN_PROVIDER } from "../providers/provider.js";
import type { FileRead } from "./file-reads.js";
import type { StaticValues } from "./static-values.js";

const STATE_FILE = "terraform.tfstate";

export function remoteStatesIn({ module }: ModuleNode): Resource[] {
  return [...module.resources.values()].filter(
    ({ mode, type, providerSource }) =>
      mode === "data" && type === REMOTE_STATE_TYPE && providerSource === BUILTIN_PROVIDER,
  );
}

/** One for each block whose backend is `local`, or may be. */
export function localStateReadsOf(values: StaticValues): FileRead[] {
  return remoteStatesIn(values.node).flatMap(({ body, range }): FileRead[] => {
    const attributes = readAttributes(body, []);
    const argument = (name: string): Value => {
      const attribute = attributes.get(name);
      return attribute ? values.value(attribute.expression) : dynamicNull;
    };
    const [backend, config, workspace] = [argument("backend"), argument("config"), argument("workspace")];
    if (backend.kind === "string" && backend.value !== "local") return [];
    const read = (setting: string, fallback: string, rest: string | undefined): FileRead => {
      const value = childAt(config, setting) ?? dynamicNull;
      if (value.kind === "unknown") return { kind: "computed", range, prefix: value.refinements.prefix };
      const start = value.kind === "string" ? value.value : fallback;
      if (rest === undefined) return { kind: "computed", range, prefix: `${start}/` };
      return { kind: "constant", range, path: posix.join(start, rest) };
    };
    const name = workspace.kind === "string" ? workspace.value : DEFAULT_WORKSPACE;
    const inFolder = (rest?: string): FileRead => read("workspace_dir", `${STATE_FILE}.d`, rest);
    if (name !== DEFAULT_WORKSPACE) return [inFolder(posix.join(name, STATE_FILE))];
    return [read("path", STATE_FILE, ""), ...(workspace.kind === "unknown" ? [inFolder()] : [])];
  });
}

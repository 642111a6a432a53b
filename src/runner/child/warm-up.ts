import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { loadConfiguration } from "../../engine/config/load.js";
import { apply, plan } from "../../engine/engine.js";
import type { Environment } from "../../engine/environment.js";
import { decodePlan, encodePlan } from "../../engine/plan/codec.js";
import { emptyState } from "../../engine/state/state.js";
import { BUILTIN_PROVIDER_ADDRESS, builtinProvider } from "../../providers/builtin/provider.js";
import { openBundle } from "../../sources/bundles/bundle.js";
import { writeTar } from "../../sources/bundles/tar.js";
import { writeTree } from "../../sources/bundles/unpack.js";

const sample = `
variable "names" {
  type    = list(string)
  default = ["a", "b", "c"]
}
locals {
  items = { for index, name in var.names : name => merge({ index = index + 1 }, { name = upper(name) }) }
}
resource "terraform_data" "first" {
  for_each = local.items
  input    = each.value
}
resource "terraform_data" "second" {
  count = length(var.names)
  input = "\${terraform_data.first[var.names[count.index]].id}-\${count.index > 0 ? "x" : "y"}"
}
output "ids" {
  value = terraform_data.second[*].output
}
`;

/** Plans and applies a sample in memory. A function's first call costs far more than its second. */
export async function warmUp(signal: AbortSignal): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "plinth-warm-"));
  const environment = await loadSample(root, signal).finally(() => rmSync(root, { recursive: true, force: true }));
  if (!environment || signal.aborted) return;
  const inputs = new Map();
  const selection = { targets: [], excludes: [], replace: [] };
  const result = await plan(environment, {
    state: emptyState,
    inputs,
    mode: "normal",
    refresh: true,
    forget: false,
    ...selection,
  });
  if (result.plan && !signal.aborted) await apply(environment, { plan: decodePlan(encodePlan(result.plan)), inputs });
}

async function loadSample(root: string, signal: AbortSignal): Promise<Environment | undefined> {
  const archive = writeTar(new Map([["main.tf", { kind: "file", mode: 0o644, content: Buffer.from(sample) }]]));
  writeTree((await openBundle(gzipSync(archive), ".", { files: 1, unpackedBytes: archive.length })).tree, root);
  const { configuration } = await loadConfiguration({ root, directory: ".", workspace: "default", inputs: {} });
  const surroundings = { workingDirectory: root, readableDirectories: [] };
  return (
    configuration && {
      ...surroundings,
      configuration,
      providers: new Map([[BUILTIN_PROVIDER_ADDRESS, builtinProvider({ ...surroundings, env: {} })]]),
      provisioners: new Map(),
      homeDirectory: root,
      workspace: "default",
      providerInputs: new Map(),
      parallelism: 10,
      observer: { event: () => {}, record: async () => {} },
      signal,
    }
  );
}

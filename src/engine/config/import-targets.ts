import { emptyBody } from "../../language/syntax/body.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { decodeResource } from "./blocks/resource.js";
import type { Import, Module } from "./configuration.js";
import { providerSource } from "./provider-source.js";

/** A block for several instances needs expressions, and one in a module would have to be written into that module. */
export function canGenerateFor({ to, forEach }: Import): boolean {
  return to.module.length === 0 && !to.key && !forEach;
}

/** The root module with an empty block for each import that lacks one. The plan fills it in from the object. */
export function withImportTargets(module: Module, diagnostics: Diagnostic[]): Module {
  const resources = new Map(module.resources);
  for (const { to, provider, range } of module.imports.filter(canGenerateFor)) {
    const key = `${to.type}.${to.name}`;
    if (resources.has(key)) continue;
    const header = { type: "resource", labels: [to.type, to.name], labelRanges: [to.range, to.range], range };
    const block = { ...header, typeRange: range, body: emptyBody(range) };
    const empty = decodeResource({ block, overrides: [] }, module, undefined, diagnostics);
    const chosen = provider && { provider, providerSource: providerSource(module, provider.localName) };
    resources.set(key, { ...empty, ...chosen, isGenerated: true });
  }
  return { ...module, resources };
}

// What a module needs evaluated before it is complete: its provider requirements, and its `const` variables.
//
//     required_providers {
//       aws = { source = "${var.mirror}/hashicorp/aws", version = local.aws_version }
//     }
//
// A directory is decoded once, with no variables at hand, so such an entry is at first left open. Each call of the
// module then gets a copy in which it is filled in, as is the provider of every block that goes by that name.

import type { Expression } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { remember } from "../collections.js";
import { readVersion } from "./blocks/arguments.js";
import { readSource } from "./blocks/required-providers.js";
import { earlyString } from "./call-source.js";
import type { Module, ModuleNode, RequiredProvider, Resource } from "./configuration.js";
import type { EarlyEvaluator } from "./early.js";
import { providerSource } from "./provider-source.js";

/** Calls that come to the same requirements share one copy, as all calls of a module otherwise share the module. */
const copies = new WeakMap<Module, Map<string, Module>>();

export function withRequirements<N extends ModuleNode>(node: N, early: EarlyEvaluator, diagnostics: Diagnostic[]): N {
  const { module } = node;
  if (![...module.requiredProviders.values()].some(({ open }) => open)) return node;
  const requiredProviders = mapValues(module.requiredProviders, (entry): RequiredProvider => {
    const field = (name: "source" | "version"): { name: string; expression: Expression } | undefined => {
      const written = entry.open?.[name];
      const text = written && earlyString("provider", name, written, node, early, diagnostics);
      if (!written || text === undefined) return undefined;
      const { range } = written;
      return { name, expression: text === null ? { kind: "null", range } : { kind: "string", value: text, range } };
    };
    const source = readSource(field("source"), diagnostics) ?? entry.source;
    return { ...entry, source, version: readVersion(field("version"), diagnostics) ?? entry.version };
  });
  const key = JSON.stringify(Array.from(requiredProviders.values(), ({ source, version }) => [source, version?.text]));
  const known = copies.get(module) ?? new Map<string, Module>();
  copies.set(module, known);
  return { ...node, module: remember(known, key, () => withProviders(module, requiredProviders)) };
}

function withProviders(module: Module, requiredProviders: Module["requiredProviders"]): Module {
  const sourceOf = (localName: string): string => providerSource({ requiredProviders }, localName);
  const resources = mapValues(
    module.resources,
    (resource): Resource => ({ ...resource, providerSource: sourceOf(resource.provider.localName) }),
  );
  return {
    ...module,
    requiredProviders,
    resources,
    checks: mapValues(module.checks, (check) => ({ ...check, data: check.data && resources.get(check.data.key) })),
    providers: mapValues(module.providers, (block) => ({ ...block, source: sourceOf(block.localName) })),
    providerMetas: new Map(Array.from(module.providerMetas.values(), (meta) => [sourceOf(meta.localName), meta])),
  };
}

function mapValues<T>(map: ReadonlyMap<string, T>, change: (value: T) => T): Map<string, T> {
  return new Map(Array.from(map, ([key, value]) => [key, change(value)]));
}

/** What a call gives a `const` variable must be known this early, whether or not anything needs it. */
export function checkConstArguments(
  { module, call, parent }: ModuleNode,
  early: EarlyEvaluator,
  diagnostics: Diagnostic[],
): void {
  for (const variable of module.variables.values()) {
    const argument = variable.const ? call?.arguments.get(variable.name) : undefined;
    if (argument && parent) early.evaluate(argument.expression, parent, diagnostics);
  }
}

import type { Configuration, Module, ProviderBlock, ProviderReference } from "../engine/config/configuration.js";
import { providerSource } from "../engine/config/provider-source.js";
import { bodyReferences } from "../language/expressions/body-references.js";
import { references } from "../language/expressions/references.js";
import type { Traversal } from "../language/syntax/ast.js";
import { emptyBody } from "../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../language/syntax/diagnostic.js";
import { didYouMean } from "../language/syntax/suggest.js";
import type { ProviderFactory } from "../providers/provider.js";
import type { RunBlock, TestFile, TestProvider } from "./test-file.js";
import { nameAfter, untypedVariable } from "./variables.js";

/** The variable through which a test's provider block, once it is part of the module, reads `run`. */
export const RUN_VARIABLE = "(run)";

/** The file's providers that stand in for the module's, renamed as the module knows them. */
export function chooseProviders(
  file: TestFile,
  run: RunBlock,
  configuration: Configuration,
  diagnostics: Diagnostic[],
): TestProvider[] {
  const { module } = configuration.root;
  const pairs =
    run.providers.length > 0
      ? run.providers
      : Array.from(file.providers.values(), ({ block }) => ({ inChild: block, inParent: block }));
  const sources = new Set(
    configuration.modules.flatMap(({ module: { resources, actions } }) =>
      [...resources.values(), ...actions.values()].map((each) => each.providerSource),
    ),
  );
  const named = new Set([...module.providers.keys(), ...referencesIn(module).map(({ name }) => name)]);
  return pairs.flatMap(({ inChild: { localName, alias, name }, inParent }) => {
    const provider = file.providers.get(inParent.name);
    const source = providerSource(module, localName);
    if (!provider) {
      const detail = `The test file declares no provider "${inParent.name}".${didYouMean(inParent.name, file.providers.keys())}`;
      diagnostics.push(
        errorAt(inParent.range, "missing_provider_configuration", "Provider configuration not present", detail),
      );
      return [];
    }
    // A block that this module has no use for may read a run that is still to come.
    if (!sources.has(source) || (alias !== undefined && !named.has(name))) return [];
    return { ...provider, block: { ...provider.block, localName, alias, name, source } };
  });
}

function referencesIn({ resources, actions, calls }: Module): ProviderReference[] {
  return [
    ...[...resources.values(), ...actions.values()].map(({ provider }) => provider),
    ...[...calls.values()].flatMap(({ providers }) => providers.map(({ inParent }) => inParent)),
  ];
}

/** The module with the test's blocks in place of its own, and with a variable for each value that only they read. */
export function withProviders(
  module: Module,
  chosen: readonly TestProvider[],
  factories: ReadonlyMap<string, ProviderFactory>,
): Module {
  const providers = new Map(module.providers);
  const variables = new Map(module.variables);
  const mocked = new Set<string>();
  for (const { kind, block } of chosen) {
    if (kind === "mock") {
      mocked.add(block.name);
      providers.set(block.name, { ...block, body: emptyBody(block.range), empty: true, forEach: undefined });
      continue;
    }
    const traversals = traversalsIn(block, factories.get(block.source));
    for (const traversal of traversals) {
      const name = traversal.root === "run" ? RUN_VARIABLE : nameAfter("var", traversal);
      if (name === undefined || variables.has(name)) continue;
      variables.set(name, { ...untypedVariable(name), range: traversal.range });
    }
    providers.set(block.name, throughVariable(block, new Set(traversals.filter(({ root }) => root === "run"))));
  }
  // One mock serves every instance of a provider with for_each.
  const unkeyed = (reference: ProviderReference): ProviderReference =>
    mocked.has(reference.name) ? { ...reference, key: undefined } : reference;
  return {
    ...module,
    providers,
    variables,
    resources: mapValues(module.resources, (resource) => ({ ...resource, provider: unkeyed(resource.provider) })),
    actions: mapValues(module.actions, (action) => ({ ...action, provider: unkeyed(action.provider) })),
    calls: mapValues(module.calls, (call) => ({
      ...call,
      providers: call.providers.map((passed) => ({ ...passed, inParent: unkeyed(passed.inParent) })),
    })),
  };
}

function mapValues<T>(map: ReadonlyMap<string, T>, change: (value: T) => T): Map<string, T> {
  return new Map(Array.from(map, ([key, value]) => [key, change(value)]));
}

function traversalsIn({ body, forEach }: ProviderBlock, factory: ProviderFactory | undefined): Traversal[] {
  const found = [factory && bodyReferences(body, factory.schema.config), forEach && references(forEach)];
  return found.flatMap((each) => each?.traversals.map(({ traversal }) => traversal) ?? []);
}

/** A copy of the syntax tree in which the given references to `run` read its variable. */
function throughVariable(block: ProviderBlock, targets: ReadonlySet<Traversal>): ProviderBlock {
  const replacements = new Map<unknown, Traversal>();
  for (const traversal of targets) {
    const { steps, range } = traversal;
    replacements.set(traversal, {
      ...traversal,
      root: "var",
      steps: [{ kind: "attribute", name: RUN_VARIABLE, range }, ...steps],
    });
  }
  const copy = (node: unknown): unknown => {
    if (typeof node !== "object" || node === null || "file" in node) return node;
    if (node instanceof Map) return mapValues(node, copy);
    if (Array.isArray(node)) return node.map(copy);
    return replacements.get(node) ?? Object.fromEntries(Object.entries(node).map(([key, inner]) => [key, copy(inner)]));
  };
  return targets.size === 0 ? block : (copy(block) as ProviderBlock);
}

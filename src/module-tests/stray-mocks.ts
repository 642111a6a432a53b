import type { Configuration } from "../engine/config/configuration.js";
import { providerSource } from "../engine/config/provider-source.js";
import { requirementsOfAll } from "../engine/config/requirements.js";
import { type Diagnostic, warningAt } from "../language/syntax/diagnostic.js";
import { didYouMean } from "../language/syntax/suggest.js";
import type { TestFile } from "./test-file.js";

/**
 * A warning for each of the file's mocks that stands in for no provider of these modules.
 *
 * With `mock_provider "asw" {}`, the author believes that nothing real is touched, and every `aws` resource is real.
 * So a file with such a mock may change nothing real. The CLIs refuse the whole file, but they know the helper modules
 * of all files, and a filter may have kept from us the one that needs this provider.
 */
export function strayMocks({ providers, runs }: TestFile, configurations: readonly Configuration[]): Diagnostic[] {
  const required = requirementsOfAll(configurations);
  const roots = configurations.map(({ root }) => root.module);
  const passed = new Set(runs.flatMap((run) => run.providers.map(({ inParent }) => inParent.name)));
  return [...providers.values()].flatMap(({ kind, block: { name, localName, range } }) => {
    const isUsed = passed.has(name) || roots.some((root) => required.has(providerSource(root, localName)));
    if (kind !== "mock" || isUsed) return [];
    const types = Array.from(required.keys(), (source) => source.slice(source.lastIndexOf("/") + 1));
    // A called module has such a provider, but the name means another one where the test file is read.
    const hint = types.includes(localName)
      ? " List it in the root module's required_providers."
      : didYouMean(localName, [...roots.flatMap((root) => [...root.requiredProviders.keys()]), ...types]);
    const detail = `No module under test has a provider "${localName}", so this block mocks nothing.${hint}`;
    return warningAt(range, "undeclared_provider", "Mock of an unknown provider", detail);
  });
}

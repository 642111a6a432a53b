import { blocksOf, constantBool, onlyBlock, unsupportedFeature } from "../../engine/config/blocks/arguments.js";
import { decodeProvider } from "../../engine/config/blocks/provider.js";
import { decodeVariable } from "../../engine/config/blocks/variable.js";
import type { Variable } from "../../engine/config/configuration.js";
import { duplicate } from "../../engine/config/module.js";
import type { Body } from "../../language/syntax/ast.js";
import { bodyShape, readAttributes, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange } from "../../language/syntax/source.js";
import type { TestFile, TestProvider } from "../test-file.js";
import { decodeMockProvider, decodeOverrides, type MockFiles, OVERRIDE_BLOCKS } from "./mocks.js";
import { decodeRun } from "./run.js";

const FILE = bodyShape({
  blocks: { run: 1, variables: 0, provider: 1, mock_provider: 1, ...OVERRIDE_BLOCKS, test: 0, variable: 1 },
});
const MOCK_SOURCE = bodyShape({ optional: ["source"] });
const TEST = bodyShape({ optional: ["parallel"] });

export function decodeTestFile(path: string, body: Body, mockFiles: MockFiles, diagnostics: Diagnostic[]): TestFile {
  const content = readBody(body, FILE, diagnostics);
  const settings = onlyBlock(content, "test", diagnostics);
  if (settings) constantBool(readBody(settings.body, TEST, diagnostics).attributes.get("parallel"), diagnostics);
  const declarations = new Map<string, Variable>();
  for (const block of blocksOf(content, "variable")) {
    const variable = decodeVariable({ block, overrides: [] }, diagnostics);
    const first = declarations.get(variable.name);
    if (first) diagnostics.push(duplicate("variable", variable.name, first.range, block.range));
    declarations.set(variable.name, variable);
  }
  const providers = new Map<string, TestProvider>();
  for (const block of content.blocks) {
    if (block.type !== "provider" && block.type !== "mock_provider") continue;
    // No other provider block can have a `source`.
    const own =
      block.type === "provider" ? undefined : readBody(block.body, MOCK_SOURCE, diagnostics, { partial: true });
    const rest = { ...block, body: own?.remainder ?? block.body };
    // What a provider's name means is up to the module that each run loads.
    const declared = decodeProvider({ block: rest, overrides: [] }, { requiredProviders: new Map() }, diagnostics);
    const first = providers.get(declared.name);
    if (first) {
      const detail = `"${declared.name}" is already declared at ${formatRange(first.block.range)}. Give one an alias.`;
      diagnostics.push(errorAt(block.range, "duplicate_declaration", "Duplicate provider configuration", detail));
    }
    if (declared.version) {
      const advice = "Put the constraint in the module's required_providers.";
      diagnostics.push(unsupportedFeature(declared.version.range, "provider versions in test files", advice));
    }
    providers.set(
      declared.name,
      block.type === "provider"
        ? { kind: "real", block: declared }
        : decodeMockProvider(declared, own?.attributes.get("source"), mockFiles, diagnostics),
    );
  }
  const variables = onlyBlock(content, "variables", diagnostics);
  return {
    path,
    variables: variables ? readAttributes(variables.body, diagnostics) : new Map(),
    declarations,
    providers,
    overrides: decodeOverrides(content, diagnostics),
    runs: blocksOf(content, "run").map((block) => decodeRun(block, diagnostics)),
  };
}

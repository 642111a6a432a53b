import { blocksOf, constantString, readTraversal } from "../../engine/config/blocks/arguments.js";
import type { ProviderBlock } from "../../engine/config/configuration.js";
import { addressFromTraversal, formatInstance, formatModule, type ParsedAddress } from "../../engine/state/address.js";
import type { Attribute, Body, Expression } from "../../language/syntax/ast.js";
import { type BodyContent, bodyShape, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { checkGivenValues } from "../given-values.js";
import type { GivenValues, MockProviderBlock, ModuleOverride, Overrides, ResourceOverride } from "../test-file.js";
import { readKeyword } from "./keyword.js";

export const OVERRIDE_BLOCKS = { override_resource: 0, override_data: 0, override_module: 0 };

const MOCK_PROVIDER = bodyShape({
  optional: ["override_during"],
  blocks: { mock_resource: 1, mock_data: 1, override_resource: 0, override_data: 0 },
});
const MOCK_TYPE = bodyShape({ optional: ["defaults", "override_during"] });
const OVERRIDE_RESOURCE = bodyShape({ required: ["target"], optional: ["values", "override_during"] });
const OVERRIDE_MODULE = bodyShape({ required: ["target"], optional: ["outputs", "override_during"] });

type During = GivenValues["during"];

/** Gives the `.tfmock.hcl` files in the directory that a mock's `source` names. */
export type MockFiles = (source: string, range: Range) => readonly Body[];

/** The block's own mocks and overrides win over those of its `source`, which is `argument`. */
export function decodeMockProvider(
  block: ProviderBlock,
  argument: Attribute | undefined,
  mockFiles: MockFiles,
  diagnostics: Diagnostic[],
): MockProviderBlock {
  const content = readBody(block.body, MOCK_PROVIDER, diagnostics);
  const during = readDuring(content, undefined, diagnostics);
  const source = constantString(argument, diagnostics);
  const files = argument && source !== undefined ? mockFiles(source, argument.expression.range) : [];
  const layers = [...files.map((body) => readBody(body, MOCK_PROVIDER, diagnostics)), content];
  const defaultsOf = (type: string): Map<string, GivenValues> =>
    new Map(layers.flatMap((layer) => [...decodeDefaults(layer, type, readDuring(layer, during, []), diagnostics)]));
  const overrides = layers.map((layer) => decodeOverrides(layer, diagnostics, readDuring(layer, during, [])));
  return {
    kind: "mock",
    block,
    defaults: { managed: defaultsOf("mock_resource"), data: defaultsOf("mock_data") },
    overrides: {
      resources: new Map(overrides.flatMap(({ resources }) => [...resources])),
      modules: new Map(),
      problems: overrides.flatMap(({ problems }) => problems),
    },
  };
}

function decodeDefaults(
  content: BodyContent,
  blockType: string,
  during: During,
  diagnostics: Diagnostic[],
): Map<string, GivenValues> {
  const defaults = new Map<string, GivenValues>();
  for (const { labels, body, range } of blocksOf(content, blockType)) {
    const [type = ""] = labels;
    if (defaults.has(type)) {
      diagnostics.push(
        errorAt(range, "duplicate_block", `Duplicate ${blockType} block`, `This mock already has one for "${type}".`),
      );
    }
    defaults.set(type, readGiven(readBody(body, MOCK_TYPE, diagnostics), "defaults", during, diagnostics));
  }
  return defaults;
}

export function decodeOverrides({ blocks }: BodyContent, diagnostics: Diagnostic[], during?: During): Overrides {
  const resources = new Map<string, ResourceOverride>();
  const modules = new Map<string, ModuleOverride>();
  const problems: Diagnostic[] = [];
  const add = <T extends { range: Range }>(overrides: Map<string, T>, address: string, override: T): void => {
    const first = overrides.get(address);
    const detail = first && `${address} is already overridden at ${formatRange(first.range)}.`;
    if (detail) problems.push(errorAt(override.range, "invalid_mock_target", "Duplicate override", detail));
    overrides.set(address, override);
  };
  for (const { type, body } of blocks.filter((block) => Object.hasOwn(OVERRIDE_BLOCKS, block.type))) {
    const ofModule = type === "override_module";
    const content = readBody(body, ofModule ? OVERRIDE_MODULE : OVERRIDE_RESOURCE, diagnostics);
    const expression = content.attributes.get("target")?.expression;
    const target = expression && readTarget(expression, diagnostics);
    if (!target) continue;
    const { range } = expression;
    const given = { ...readGiven(content, ofModule ? "outputs" : "values", during, diagnostics), range };
    if (target.kind === "module" && ofModule) {
      add(modules, formatModule(target.module), { ...given, target: target.module });
    } else if (target.kind === "resource" && type === BLOCK_FOR_MODE[target.resource.mode]) {
      add(resources, formatInstance(target.resource), { ...given, target: target.resource });
    } else {
      const detail =
        "override_resource is for resources, override_data for data sources and override_module for modules.";
      problems.push(errorAt(range, "invalid_mock_target", `Invalid target in ${type}`, detail));
    }
  }
  return { resources, modules, problems };
}

const BLOCK_FOR_MODE = { managed: "override_resource", data: "override_data", ephemeral: undefined };

function readGiven(content: BodyContent, name: string, outer: During, diagnostics: Diagnostic[]): GivenValues {
  const argument: Attribute | undefined = content.attributes.get(name);
  if (argument) checkGivenValues(argument, diagnostics);
  return { argument, during: readDuring(content, outer, diagnostics) };
}

function readDuring({ attributes }: BodyContent, outer: During, diagnostics: Diagnostic[]): During {
  const argument = attributes.get("override_during");
  return argument ? readKeyword(argument, ["apply", "plan"], diagnostics) : outer;
}

function readTarget(expression: Expression, diagnostics: Diagnostic[]): ParsedAddress | undefined {
  const traversal = readTraversal(expression, diagnostics);
  const parsed = traversal && addressFromTraversal(traversal);
  if (parsed?.kind !== "invalid") return parsed;
  diagnostics.push(errorAt(expression.range, "invalid_mock_target", "Invalid override target", parsed.problem));
  return undefined;
}

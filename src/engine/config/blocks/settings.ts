import type { Attribute, Block } from "../../../language/syntax/ast.js";
import { type BodyContent, bodyShape, readAttributes, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt, warningAt } from "../../../language/syntax/diagnostic.js";
import { formatRange } from "../../../language/syntax/source.js";
import { staticKeyword } from "../../../language/syntax/static.js";
import type { Module, ProviderMeta, RequiredProvider } from "../configuration.js";
import { encryptionIgnored } from "../encryption.js";
import { providerSource } from "../provider-source.js";
import { blocksOf, constantValue, onlyBlock, unsupportedFeature } from "./arguments.js";
import { checkProviderName } from "./provider.js";
import { decodeRequiredProvider } from "./required-providers.js";
import { checkRequiredVersion } from "./required-version.js";

const SETTINGS = bodyShape({
  optional: ["required_version", "experiments", "language"],
  blocks: { required_providers: 0, provider_meta: 1, backend: 1, cloud: 0, encryption: 0, state_store: 1 },
});

type Settings = Pick<Module, "requiredProviders" | "providerMetas" | "backend" | "encryption">;

/** Reads the `terraform` blocks of the ordinary files and then of the override files. */
export function decodeSettings(
  blocks: readonly Block[],
  overrides: readonly Block[],
  diagnostics: Diagnostic[],
): Settings {
  const read = ({ body }: Block): BodyContent => readBody(body, SETTINGS, diagnostics);
  const base = blocks.map(read);
  const overriding = overrides.map(read);
  for (const content of [...base, ...overriding]) checkLanguage(content, diagnostics);
  for (const constraint of requiredVersions(base, overriding)) checkRequiredVersion(constraint, diagnostics);

  const nested = { blocks: base.flatMap((content) => content.blocks) };
  const nestedOverrides = { blocks: overriding.flatMap((content) => content.blocks) };
  const backend = chooseBackend(nested, nestedOverrides, diagnostics);
  const encryption = [nested, nestedOverrides].flatMap((each) => blocksOf(each, "encryption"));
  for (const block of encryption) diagnostics.push(encryptionIgnored(block));

  const requiredProviders = new Map<string, RequiredProvider>();
  const required = onlyBlock(nested, "required_providers", diagnostics);
  for (const { body } of [...(required ? [required] : []), ...blocksOf(nestedOverrides, "required_providers")]) {
    for (const entry of readAttributes(body, diagnostics).values()) {
      requiredProviders.set(entry.name, decodeRequiredProvider(entry, diagnostics));
    }
  }
  return {
    requiredProviders,
    backend,
    encryption,
    providerMetas: decodeProviderMetas(nested, { requiredProviders }, diagnostics),
  };
}

/** Those of the last override file that has any replace all others. */
function requiredVersions(base: readonly BodyContent[], overriding: readonly BodyContent[]): Attribute[] {
  const pick = ({ attributes }: BodyContent): Attribute | [] => attributes.get("required_version") ?? [];
  const replacements = overriding.flatMap(pick);
  const file = replacements.at(-1)?.range.file;
  return file ? replacements.filter(({ range }) => range.file === file) : base.flatMap(pick);
}

function checkLanguage(content: BodyContent, diagnostics: Diagnostic[]): void {
  const edition = content.attributes.get("language");
  if (edition && staticKeyword(edition.expression) !== "TF2021") {
    diagnostics.push(
      errorAt(
        edition.range,
        "invalid_language_edition",
        "Unsupported language edition",
        "The only edition is TF2021, without quotes.",
      ),
    );
  }
  const experiments = content.attributes.get("experiments");
  if (experiments) {
    diagnostics.push(unsupportedFeature(experiments.range, "language experiments", "Remove this argument."));
  }
  for (const { range } of blocksOf(content, "state_store")) {
    diagnostics.push(
      unsupportedFeature(range, '"state_store" blocks', "It keeps the state itself; remove this block."),
    );
  }
}

type Nested = Pick<BodyContent, "blocks">;

function chooseBackend(nested: Nested, overrides: Nested, diagnostics: Diagnostic[]): Block | undefined {
  const backend = onlyBlock(nested, "backend", diagnostics);
  const cloud = onlyBlock(nested, "cloud", diagnostics);
  if (backend && cloud) {
    const detail = `A module has one or the other, and the cloud block is at ${formatRange(cloud.range)}.`;
    diagnostics.push(errorAt(backend.range, "duplicate_block", "Both a backend and a cloud block", detail));
  }
  for (const file of new Set(overrides.blocks.map(({ range }) => range.file))) {
    const own = { blocks: overrides.blocks.filter(({ range }) => range.file === file) };
    for (const type of ["backend", "cloud"]) onlyBlock(own, type, diagnostics);
  }
  const effective = overrides.blocks.findLast(({ type }) => type === "backend" || type === "cloud") ?? backend ?? cloud;
  if (!effective) return undefined;
  const detail =
    "Plinth keeps this workspace's state itself, and neither reads nor writes the one that this block names.";
  diagnostics.push(
    warningAt(
      effective.range,
      effective.type === "cloud" ? "cloud_block_ignored" : "backend_block_ignored",
      `The ${effective.type} block is ignored`,
      detail,
    ),
  );
  return effective;
}

function decodeProviderMetas(
  nested: Nested,
  module: Pick<Module, "requiredProviders">,
  diagnostics: Diagnostic[],
): Map<string, ProviderMeta> {
  const metas = new Map<string, ProviderMeta>();
  for (const { labels, body, range } of blocksOf(nested, "provider_meta")) {
    const [localName = ""] = labels;
    checkProviderName(localName, range, diagnostics);
    for (const { expression } of readAttributes(body, diagnostics).values()) constantValue(expression, diagnostics);
    const source = providerSource(module, localName);
    const first = metas.get(source);
    if (first) {
      const detail = `This provider already has one at ${formatRange(first.range)}.`;
      diagnostics.push(errorAt(range, "duplicate_block", "Duplicate provider_meta block", detail));
    } else metas.set(source, { localName, body, range });
  }
  return metas;
}

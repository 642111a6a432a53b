import type { Block, Expression } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt, warningAt } from "../../../language/syntax/diagnostic.js";
import type { Range } from "../../../language/syntax/source.js";
import { staticExpression, staticTraversal } from "../../../language/syntax/static.js";
import type { Module, ProviderBlock, ProviderReference } from "../configuration.js";
import { isProviderName, providerSource } from "../provider-source.js";
import { checkName, constantString, readVersion, refuseBlocks, remainderWithEscapes, unquoted } from "./arguments.js";
import { type Declaration, mergedBody, overrideIgnored } from "./declaration.js";

const RESERVED = ["count", "depends_on", "source"];
const PROVIDER = bodyShape({
  optional: ["alias", "version", "for_each", ...RESERVED],
  blocks: { _: 0, lifecycle: 0, locals: 0 },
});
const NOTHING = bodyShape({});

function configurationName(localName: string, alias: string | undefined): string {
  return alias === undefined ? localName : `${localName}.${alias}`;
}

/** `aws` or `aws.west`. Any fault in the block is left for `decodeProvider`. */
export function providerBlockName({ labels: [localName = ""], body }: Block): string {
  const { attributes } = readBody(body, PROVIDER, [], { partial: true });
  return configurationName(localName, constantString(attributes.get("alias"), []));
}

export function decodeProvider(
  declaration: Declaration,
  module: Pick<Module, "requiredProviders">,
  diagnostics: Diagnostic[],
): ProviderBlock {
  const { block } = declaration;
  const [localName = ""] = block.labels;
  checkProviderName(localName, block.range, diagnostics);
  const content = readBody(mergedBody(declaration), PROVIDER, diagnostics, { partial: true });
  const { attributes } = content;
  refuseBlocks(content, ["lifecycle", "locals"], "a provider block", diagnostics);
  for (const { name, nameRange } of attributes.values()) {
    if (!RESERVED.includes(name)) continue;
    diagnostics.push(
      errorAt(
        nameRange,
        "unexpected_argument",
        "Reserved argument name",
        `"${name}" is not allowed in a provider block.`,
      ),
    );
  }
  const alias = constantString(attributes.get("alias"), diagnostics);
  if (alias !== undefined) checkName(alias, attributes.get("alias")?.range, "provider alias", diagnostics);
  const forEach = readBody(block.body, PROVIDER, [], { partial: true }).attributes.get("for_each");
  const overriding = attributes.get("for_each");
  if (overriding && overriding.range.file !== block.range.file) diagnostics.push(overrideIgnored(overriding));
  if (forEach && !attributes.has("alias")) {
    const detail = "A default provider configuration has exactly one instance. Add an alias to use for_each.";
    diagnostics.push(errorAt(forEach.range, "missing_provider_alias", 'Alias required with "for_each"', detail));
  }
  const version = readVersion(attributes.get("version"), diagnostics);
  if (version) {
    const detail = "Move the constraint to the provider's entry in required_providers.";
    diagnostics.push(
      warningAt(version.range, "version_in_provider_block", "Versions in provider blocks are deprecated", detail),
    );
  }
  const body = remainderWithEscapes(content, diagnostics);
  const settings: Diagnostic[] = [];
  readBody(body, NOTHING, settings);
  return {
    localName,
    alias,
    name: configurationName(localName, alias),
    source: providerSource(module, localName),
    body,
    empty: settings.length === 0 && !version,
    forEach: forEach?.expression,
    version,
    range: block.range,
  };
}

/** That of a resource or an action that names none: its type's first word. */
export function impliedProvider({ labels: [type = ""], range }: Block, diagnostics: Diagnostic[]): ProviderReference {
  const underscore = type.indexOf("_");
  const localName = (underscore < 0 ? type : type.slice(0, underscore)).toLowerCase();
  checkProviderName(localName, range, diagnostics);
  return { localName, alias: undefined, name: localName, key: undefined, range };
}

export function checkProviderName(name: string, range: Range, diagnostics: Diagnostic[]): void {
  if (isProviderName(name)) return;
  const detail = `"${name}" cannot name a provider. Use lower-case letters and digits, with single dashes between them.`;
  diagnostics.push(errorAt(range, "invalid_name", "Invalid provider local name", detail));
}

export function readProviderReference(written: Expression, diagnostics: Diagnostic[]): ProviderReference | undefined {
  const { range } = written;
  const expression = staticExpression(unquoted(written, diagnostics));
  const traversal = staticTraversal(expression.kind === "index" ? expression.collection : expression);
  const [first, second, third] = traversal?.steps ?? [];
  const alias = first?.kind === "attribute" ? first.name : undefined;
  const computedKey = expression.kind === "index" ? expression.key : undefined;
  const key = second?.kind === "index" ? second.key : computedKey;
  const extra = third !== undefined || (second !== undefined && (second.kind !== "index" || computedKey !== undefined));
  if (!traversal || extra || (alias === undefined && (first || key))) {
    const detail = "A provider is named as in aws, aws.west, or aws.by_region[key] for one that sets for_each.";
    diagnostics.push(errorAt(range, "invalid_provider_reference", "Invalid provider configuration reference", detail));
    return undefined;
  }
  checkProviderName(traversal.root, range, diagnostics);
  return { localName: traversal.root, alias, name: configurationName(traversal.root, alias), key, range };
}

import type { Attribute, Expression } from "../../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { staticMap } from "../../../language/syntax/static.js";
import { didYouMean } from "../../../language/syntax/suggest.js";
import type { ProviderReference, RequiredProvider } from "../configuration.js";
import { impliedSource, parseProviderSource } from "../provider-source.js";
import { constantString, isConstant, readList, readVersion, unsupportedFeature } from "./arguments.js";
import { checkProviderName, readProviderReference } from "./provider.js";

const FIELDS = ["source", "version", "configuration_aliases"];

type Field = Pick<Attribute, "name" | "expression">;

/** An entry is an object, or in its older form a version constraint alone. */
export function decodeRequiredProvider(entry: Attribute, diagnostics: Diagnostic[]): RequiredProvider {
  const { name: localName, expression, range } = entry;
  checkProviderName(localName, range, diagnostics);
  const fields = readFields(expression, diagnostics);
  const open = (name: string): Expression | undefined => {
    const written = fields.get(name)?.expression;
    return written && !isConstant(written) ? written : undefined;
  };
  const [source, version] = [open("source"), open("version")];
  return {
    localName,
    source: readSource(source ? undefined : fields.get("source"), diagnostics) ?? impliedSource(localName),
    version: readVersion(version ? undefined : fields.get("version"), diagnostics),
    ...((source || version) && { open: { source, version } }),
    aliases: readList(fields.get("configuration_aliases"), diagnostics).flatMap(
      (item) => readAlias(item, localName, diagnostics) ?? [],
    ),
    range,
  };
}

function readFields(expression: Expression, diagnostics: Diagnostic[]): ReadonlyMap<string, Field> {
  const items = staticMap(expression);
  if (!items) return new Map([["version", { name: "version", expression }]]);
  const fields = new Map<string, Field>();
  for (const { key, value } of items) {
    const name = constantString({ name: "key", expression: key }, diagnostics);
    if (name === undefined) continue;
    if (FIELDS.includes(name)) fields.set(name, { name, expression: value });
    else {
      const detail = `An entry holds only source, version and configuration_aliases.${didYouMean(name, FIELDS)}`;
      diagnostics.push(errorAt(key.range, "invalid_required_provider", "Invalid required_providers entry", detail));
    }
  }
  return fields;
}

export function readSource(field: Field | undefined, diagnostics: Diagnostic[]): string | undefined {
  const text = constantString(field, diagnostics);
  if (!field || text === undefined) return undefined;
  const source = parseProviderSource(text);
  if (source === undefined && /(^|\/)-\//.test(text)) {
    const advice = 'Name the namespace, as in "hashicorp/aws".';
    diagnostics.push(unsupportedFeature(field.expression.range, 'the provider namespace "-"', advice));
  } else if (source === undefined) {
    const detail =
      'A source is NAMESPACE/TYPE or HOST/NAMESPACE/TYPE, as in "hashicorp/aws": letters, digits and dashes, ' +
      'and no "terraform-provider-" before the type.';
    diagnostics.push(errorAt(field.expression.range, "invalid_provider_source", "Invalid provider source", detail));
  }
  return source;
}

function readAlias(item: Expression, localName: string, diagnostics: Diagnostic[]): ProviderReference | undefined {
  const reference = readProviderReference(item, diagnostics);
  if (!reference || (reference.localName === localName && !reference.key)) return reference;
  const detail = `Each one is this provider's name and an alias, as in ${localName}.west.`;
  diagnostics.push(errorAt(item.range, "invalid_provider_reference", "Invalid configuration_aliases value", detail));
  return undefined;
}

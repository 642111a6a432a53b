import type { Block, Body, Expression } from "../../../language/syntax/ast.js";
import { bodyShape, emptyBody, readBody } from "../../../language/syntax/body.js";
import type { Diagnostic } from "../../../language/syntax/diagnostic.js";
import type { Range } from "../../../language/syntax/source.js";
import type { Module, ProviderReference, Repetition } from "../configuration.js";
import { providerSource } from "../provider-source.js";
import { checkName, onlyBlock, readRepetition } from "./arguments.js";
import { readProviderReference } from "./provider.js";

/** A `list` block of a query file. */
export interface List {
  readonly type: string;
  readonly name: string;
  /** `list.type.name`. */
  readonly key: string;
  readonly provider: ProviderReference;
  readonly providerSource: string;
  readonly repetition: Repetition;
  readonly limit: Expression | undefined;
  readonly includeResource: Expression | undefined;
  /** Empty if there is no `config` block. */
  readonly config: Body;
  readonly range: Range;
  readonly typeRange: Range;
}

const LIST = bodyShape({
  required: ["provider"],
  optional: ["count", "for_each", "limit", "include_resource"],
  blocks: { config: 0 },
});

export function decodeList(
  { labels, labelRanges, body, range }: Block,
  module: Pick<Module, "requiredProviders">,
  diagnostics: Diagnostic[],
): List | undefined {
  const [type = "", name = ""] = labels;
  const [typeRange = range, nameRange] = labelRanges;
  checkName(type, typeRange, "resource type", diagnostics);
  checkName(name, nameRange, "list name", diagnostics);
  const content = readBody(body, LIST, diagnostics);
  const written = content.attributes.get("provider");
  const provider = written && readProviderReference(written.expression, diagnostics);
  return (
    provider && {
      type,
      name,
      key: `list.${type}.${name}`,
      provider,
      providerSource: providerSource(module, provider.localName),
      repetition: readRepetition(content, undefined, diagnostics),
      limit: content.attributes.get("limit")?.expression,
      includeResource: content.attributes.get("include_resource")?.expression,
      config: onlyBlock(content, "config", diagnostics)?.body ?? emptyBody(range),
      range,
      typeRange,
    }
  );
}

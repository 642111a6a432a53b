import type { Attribute } from "../../../language/syntax/ast.js";
import { bodyShape, readAttributes, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { formatRange } from "../../../language/syntax/source.js";
import { staticMap } from "../../../language/syntax/static.js";
import type { ModuleCall, PassedProvider } from "../configuration.js";
import {
  checkName,
  constantBool,
  onlyBlock,
  readRepetition,
  readTraversalList,
  refuseBlocks,
  remainderWithEscapes,
  spanning,
} from "./arguments.js";
import { type Declaration, mergedBody, overrideIgnored } from "./declaration.js";
import { readProviderReference } from "./provider.js";

const CALL = bodyShape({
  required: ["source"],
  optional: ["version", "count", "for_each", "depends_on", "providers", "ignore_nested_deprecations"],
  blocks: { lifecycle: 0, _: 0, locals: 0, provider: 1 },
});
const LIFECYCLE = bodyShape({ optional: ["enabled"] });

export function decodeModuleCall(declaration: Declaration, diagnostics: Diagnostic[]): ModuleCall {
  const { block } = declaration;
  const [name = ""] = block.labels;
  checkName(name, block.labelRanges[0], "module name", diagnostics);
  const content = readBody(mergedBody(declaration), CALL, diagnostics, { partial: true });
  const { attributes } = content;
  refuseBlocks(content, ["locals", "provider"], "a module block", diagnostics);
  const [enabled, ...overriding] = [block, ...declaration.overrides].map(({ body }) => {
    const lifecycle = onlyBlock(readBody(body, CALL, [], { partial: true }), "lifecycle", diagnostics);
    return lifecycle && readBody(lifecycle.body, LIFECYCLE, diagnostics).attributes.get("enabled");
  });
  for (const argument of overriding) if (argument) diagnostics.push(overrideIgnored(argument));
  return {
    name,
    source: attributes.get("source")?.expression ?? { kind: "invalid", diagnostics: [], range: block.range },
    version: attributes.get("version")?.expression,
    repetition: readRepetition(content, enabled, diagnostics, overriding.findLast(Boolean)),
    arguments: readAttributes(remainderWithEscapes(content, diagnostics), diagnostics),
    providers: readPassedProviders(attributes.get("providers"), diagnostics),
    dependsOn: readTraversalList(attributes.get("depends_on"), diagnostics),
    ignoreNestedDeprecations: constantBool(attributes.get("ignore_nested_deprecations"), diagnostics) ?? false,
    isOverridden: declaration.overrides.length > 0,
    range: block.range,
  };
}

export function readPassedProviders(argument: Attribute | undefined, diagnostics: Diagnostic[]): PassedProvider[] {
  if (!argument) return [];
  const items = staticMap(argument.expression);
  if (!items) {
    const detail = '"providers" is written out in braces, as in { aws = aws.west }. It cannot be computed.';
    diagnostics.push(errorAt(argument.expression.range, "invalid_expression", "Invalid expression", detail));
  }
  const passed = new Map<string, PassedProvider>();
  for (const { key, value } of items ?? []) {
    const inChild = readProviderReference(key, diagnostics);
    const inParent = readProviderReference(value, diagnostics);
    if (!inChild || !inParent) continue;
    const first = passed.get(inChild.name);
    if (inChild.key) {
      const detail = "The name that the called module uses takes no instance key. Put the key on the right.";
      diagnostics.push(
        errorAt(
          spanning(argument.nameRange, key.range),
          "invalid_provider_reference",
          "Invalid provider configuration reference",
          detail,
        ),
      );
    } else if (first) {
      const detail = `"${inChild.name}" is already passed at ${formatRange(first.inChild.range)}.`;
      diagnostics.push(errorAt(key.range, "duplicate_declaration", "Duplicate provider address", detail));
    } else passed.set(inChild.name, { inChild, inParent });
  }
  return [...passed.values()];
}

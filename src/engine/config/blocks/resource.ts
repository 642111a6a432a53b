import type { Block } from "../../../language/syntax/ast.js";
import { type BodyContent, type BodyShape, bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import type { ResourceMode } from "../../../providers/provider.js";
import type { Module, Resource } from "../configuration.js";
import { providerSource } from "../provider-source.js";
import { checkName, readRepetition, readTraversalList, refuseBlocks, remainderWithEscapes } from "./arguments.js";
import { type Declaration, mergedBody } from "./declaration.js";
import { decodeLifecycle } from "./lifecycle.js";
import { impliedProvider, readProviderReference } from "./provider.js";
import { decodeProvisioning } from "./provisioner.js";

const META_ARGUMENTS = ["count", "for_each", "provider", "depends_on"];
const META_BLOCKS = { lifecycle: 0, locals: 0, _: 0 };
const SHAPES: Readonly<Record<ResourceMode, BodyShape>> = {
  managed: bodyShape({ optional: META_ARGUMENTS, blocks: { ...META_BLOCKS, connection: 0, provisioner: 1 } }),
  data: bodyShape({ optional: META_ARGUMENTS, blocks: META_BLOCKS }),
  ephemeral: bodyShape({ optional: META_ARGUMENTS, blocks: { ...META_BLOCKS, connection: 0, provisioner: 1 } }),
};

export function resourceKey({ type, labels }: Block): string {
  return (type === "resource" ? labels : [type, ...labels]).join(".");
}

/** `check` names the check block that holds a scoped data source. */
export function decodeResource(
  declaration: Declaration,
  module: Pick<Module, "requiredProviders">,
  check: string | undefined,
  diagnostics: Diagnostic[],
): Resource {
  const { block } = declaration;
  const mode = block.type === "data" || block.type === "ephemeral" ? block.type : "managed";
  const [type = "", name = ""] = block.labels;
  const [typeRange = block.range, nameRange] = block.labelRanges;
  checkName(type, typeRange, "resource type", diagnostics);
  checkName(name, nameRange, "resource name", diagnostics);

  const content = readBody(mergedBody(declaration), SHAPES[mode], diagnostics, { partial: true });
  const refused = mode === "managed" ? ["locals"] : ["locals", "connection", "provisioner"];
  refuseBlocks(content, refused, `"${block.type}" blocks`, diagnostics);
  if (check !== undefined) checkScoped(content, diagnostics);
  const lifecycle = decodeLifecycle(declaration, mode, diagnostics);
  const { connection, provisioners } = decodeProvisioning(content, diagnostics);
  const written = content.attributes.get("provider");
  const provider =
    (written && readProviderReference(written.expression, diagnostics)) ?? impliedProvider(block, diagnostics);
  return {
    mode,
    type,
    name,
    key: resourceKey(block),
    body: remainderWithEscapes(content, diagnostics),
    repetition: readRepetition(content, lifecycle.enabled, diagnostics, lifecycle.overridingEnabled),
    provider,
    providerSource: providerSource(module, provider.localName),
    dependsOn: readTraversalList(content.attributes.get("depends_on"), diagnostics),
    preconditions: lifecycle.preconditions,
    postconditions: lifecycle.postconditions,
    createBeforeDestroy: lifecycle.createBeforeDestroy,
    preventDestroy: lifecycle.preventDestroy,
    skipDestroy: lifecycle.skipDestroy,
    ignoreChanges: lifecycle.ignoreChanges,
    replaceTriggeredBy: lifecycle.replaceTriggeredBy,
    connection,
    provisioners,
    actionTriggers: lifecycle.actionTriggers,
    check,
    range: block.range,
    typeRange,
  };
}

function checkScoped(content: BodyContent, diagnostics: Diagnostic[]): void {
  refuseBlocks(content, ["lifecycle"], "a check block's data source", diagnostics);
  for (const { name, nameRange } of content.attributes.values()) {
    if (name !== "count" && name !== "for_each") continue;
    diagnostics.push(
      errorAt(
        nameRange,
        "unexpected_argument",
        `Invalid "${name}" argument`,
        "A check block's data source has one instance.",
      ),
    );
  }
}

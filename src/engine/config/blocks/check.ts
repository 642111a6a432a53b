import type { Block } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import type { Check, Module } from "../configuration.js";
import { blocksOf, checkName, onlyBlock, readConditions } from "./arguments.js";
import { decodeResource } from "./resource.js";

const CHECK = bodyShape({ blocks: { data: 2, assert: 0 } });

/** `overridesOf` gives the blocks of override files that change the check's data source. */
export function decodeCheck(
  block: Block,
  module: Pick<Module, "requiredProviders">,
  overridesOf: (data: Block) => readonly Block[],
  diagnostics: Diagnostic[],
): Check {
  const [name = ""] = block.labels;
  checkName(name, block.labelRanges[0], "check name", diagnostics);
  const content = readBody(block.body, CHECK, diagnostics);
  if (blocksOf(content, "assert").length === 0) {
    diagnostics.push(
      errorAt(block.range, "missing_block", "Missing assert block", "A check needs at least one assert block."),
    );
  }
  const data = onlyBlock(content, "data", diagnostics);
  return {
    name,
    data: data && decodeResource({ block: data, overrides: overridesOf(data) }, module, name, diagnostics),
    asserts: readConditions(content, "assert", diagnostics),
    range: block.range,
  };
}

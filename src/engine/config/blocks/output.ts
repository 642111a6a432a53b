import { bodyShape, readBody } from "../../../language/syntax/body.js";
import type { Diagnostic } from "../../../language/syntax/diagnostic.js";
import type { Output } from "../configuration.js";
import {
  checkName,
  constantBool,
  constantString,
  readConditions,
  readDeprecation,
  readTraversalList,
  refuseBlocks,
} from "./arguments.js";
import { type Declaration, mergedBody } from "./declaration.js";
import { readConstraint } from "./variable.js";

const OUTPUT = bodyShape({
  required: ["value"],
  optional: ["description", "type", "sensitive", "ephemeral", "deprecated", "depends_on"],
  blocks: { precondition: 0, postcondition: 0 },
});

export function decodeOutput(declaration: Declaration, diagnostics: Diagnostic[]): Output {
  const { block } = declaration;
  const [name = ""] = block.labels;
  checkName(name, block.labelRanges[0], "output name", diagnostics);
  const content = readBody(mergedBody(declaration), OUTPUT, diagnostics);
  const { attributes } = content;
  refuseBlocks(content, ["postcondition"], "an output; use a precondition", diagnostics);
  return {
    name,
    description: constantString(attributes.get("description"), diagnostics),
    expression: attributes.get("value")?.expression ?? { kind: "invalid", diagnostics: [], range: block.range },
    constraint: readConstraint(attributes.get("type"), diagnostics),
    sensitive: constantBool(attributes.get("sensitive"), diagnostics) ?? false,
    ephemeral: constantBool(attributes.get("ephemeral"), diagnostics) ?? false,
    deprecated: readDeprecation(attributes.get("deprecated"), block, diagnostics),
    dependsOn: readTraversalList(attributes.get("depends_on"), diagnostics),
    preconditions: readConditions(content, "precondition", diagnostics),
    range: block.range,
  };
}

import type { Attribute, Block, Body } from "../../../language/syntax/ast.js";
import { bodyShape, mergeBodies, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt, warningAt } from "../../../language/syntax/diagnostic.js";
import { staticList } from "../../../language/syntax/static.js";
import { blocksOf } from "./arguments.js";

/** A named block, and the blocks of override files that change it, in file order. */
export interface Declaration {
  readonly block: Block;
  readonly overrides: readonly Block[];
}

const FIXED = bodyShape({
  optional: ["depends_on"],
  blocks: { validation: 0, precondition: 0, postcondition: 0, lifecycle: 0 },
});

export function mergedBody({ block, overrides }: Declaration): Body {
  return overrides.reduce((merged: Body, { body }) => mergeBodies(merged, body, { isOverride: true }), block.body);
}

/** Dependencies and conditions cannot be overridden, since a merge could silently drop one. */
export function checkOverride(override: Block, diagnostics: Diagnostic[]): void {
  const content = readBody(override.body, FIXED, [], { partial: true });
  const dependsOn = content.attributes.get("depends_on");
  if (dependsOn && staticList(dependsOn.expression)?.length !== 0) {
    diagnostics.push(
      errorAt(
        dependsOn.range,
        "invalid_override",
        "Unsupported override",
        '"depends_on" cannot be set in an override file.',
      ),
    );
  }
  const nested = blocksOf(content, "lifecycle").flatMap(
    ({ body }) => readBody(body, FIXED, [], { partial: true }).blocks,
  );
  for (const block of content.blocks.concat(nested)) {
    if (block.type !== "lifecycle") diagnostics.push(notOverridable(block));
  }
}

export function notOverridable({ type, range }: Block): Diagnostic {
  return errorAt(
    range,
    "invalid_override",
    "Unsupported override",
    `"${type}" blocks belong in an ordinary file, not in an override file.`,
  );
}

export function overrideIgnored({ name, nameRange }: Attribute): Diagnostic {
  const detail = `As in OpenTofu, "${name}" counts only in the original block. Move it there.`;
  return warningAt(nameRange, "override_ignored", "Override has no effect", detail);
}

import type { Expression } from "../syntax/ast.js";
import { type Diagnostic, errorAt } from "../syntax/diagnostic.js";
import { isSensitiveOrEphemeral, type Marks, noMarks, onlyMask, withMarks } from "../values/marks.js";
import { types } from "../values/type.js";
import { orderedObjectValue, type StringValue } from "../values/value.js";
import type { BlockLayout, DynamicLayout } from "./body-layout.js";
import { coerce, type Role } from "./coerce.js";
import { evaluateWhole } from "./evaluate.js";
import { bind, type Frame, failedSince } from "./frame.js";
import { forEachElement, mayBeIterable } from "./iteration.js";

/** A block that is written out, or one that a dynamic block generates. */
export interface BlockInstance {
  readonly block: BlockLayout;
  readonly frame: Frame;
  readonly label: string | undefined;
  /** A label becomes a key, which cannot carry a mark. So its mask goes on the whole map. */
  readonly labelMarks?: Marks | undefined;
  /** Those of the `for_each` that generated it, which each of its arguments takes. */
  readonly marks: Marks;
  /** It stands for any number of blocks, whose arguments are all unknown. */
  readonly unknown: boolean;
}

export function expandBlocks(
  blocks: readonly BlockLayout[],
  frame: Frame,
  unknown: boolean,
  diagnostics: Diagnostic[],
): BlockInstance[] {
  const instances: BlockInstance[] = [];
  for (const block of blocks) {
    if (block.dynamic === undefined || unknown) {
      instances.push({ block, frame, label: block.label, marks: noMarks, unknown });
    } else generate(block, block.dynamic, frame, instances, diagnostics);
  }
  return instances;
}

function generate(
  block: BlockLayout,
  dynamic: DynamicLayout,
  outer: Frame,
  instances: BlockInstance[],
  diagnostics: Diagnostic[],
): void {
  const start = diagnostics.length;
  const collection = evaluateWhole(dynamic.forEach, outer, diagnostics);
  const { marks } = collection;
  if (!failedSince(diagnostics, start) && (collection.kind === "null" || !mayBeIterable(collection.type))) {
    const actual = collection.kind === "null" ? "null" : `a ${collection.type.kind}`;
    const detail = `for_each takes a collection, tuple or object, but this is ${actual}.`;
    diagnostics.push(errorAt(dynamic.forEach.range, "invalid_dynamic_block", "Invalid dynamic for_each value", detail));
  }
  if (collection.kind === "unknown" || failedSince(diagnostics, start)) {
    instances.push({ block, frame: outer, label: undefined, marks, unknown: true });
    return;
  }
  forEachElement(collection, (key, value) => {
    const iterator = orderedObjectValue(new Map().set("key", key).set("value", value));
    // With the marks on the iterator, a secret stays one in blocks nested in this one too.
    const frame = bind(outer, dynamic.iterator, withMarks(iterator, marks));
    const label = dynamic.label && evaluateLabel(dynamic.label, frame, diagnostics);
    const unknown = dynamic.label !== undefined && label === undefined;
    instances.push({ block, frame, label: label?.value, labelMarks: label && onlyMask(label.marks), marks, unknown });
  });
}

const labelRole: Role = {
  type: types.string,
  code: "invalid_dynamic_block",
  summary: "Invalid dynamic block label",
  noun: "A label",
};

function evaluateLabel(expression: Expression, frame: Frame, diagnostics: Diagnostic[]): StringValue | undefined {
  const start = diagnostics.length;
  const label = coerce(evaluateWhole(expression, frame, diagnostics), labelRole, expression.range, diagnostics);
  if (label === undefined || failedSince(diagnostics, start)) return undefined;
  // A label becomes a key of a map, which cannot carry a mark.
  if (label.kind === "string" && !isSensitiveOrEphemeral(label.marks)) return label;
  const detail = label.kind === "string" ? "A label must not be sensitive or ephemeral." : "A label must be known.";
  diagnostics.push(errorAt(expression.range, labelRole.code, labelRole.summary, detail));
  return undefined;
}

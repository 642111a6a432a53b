import type { Block, Body } from "../syntax/ast.js";
import { readBody } from "../syntax/body.js";
import type { Range } from "../syntax/source.js";
import { type Path, stepSelector } from "../values/path.js";

/**
 * Where a body sets the value at a path, to place a provider's diagnostic: the argument, or else the innermost block
 * on the way. Undefined if the body has nothing on that path.
 */
export function rangeOfPath(body: Body, path: Path): Range | undefined {
  const [name, next] = path.map(stepSelector);
  if (typeof name !== "string") return undefined;
  const attributes = new Map([[name, { required: false }]]);
  const attribute = readBody(body, { attributes, blocks: new Map() }, [], { partial: true }).attributes.get(name);
  if (attribute !== undefined) return attribute.expression.range;

  const labelled = blocksOf(body, name, 1).find(({ labels }) => labels[0] === next);
  const written = blocksOf(body, name, 0);
  const generated = blocksOf(body, "dynamic", 1).filter(({ labels }) => labels[0] === name);
  const block = labelled ?? chosenBlock(written, generated, typeof next === "number" ? next : 0);
  if (block === undefined) return (written[0] ?? generated[0])?.range;
  const stepsUsed = labelled !== undefined || typeof next === "number" ? 2 : 1;
  return rangeOfPath(block.body, path.slice(stepsUsed)) ?? block.range;
}

/** An index picks a block only if all are written out, or all come from one dynamic block. */
function chosenBlock(written: readonly Block[], generated: readonly Block[], index: number): Block | undefined {
  const [generator] = generated;
  if (generator === undefined) return written[index];
  return written.length + generated.length === 1 ? blocksOf(generator.body, "content", 0)[0] : undefined;
}

function blocksOf(body: Body, type: string, labelCount: number): readonly Block[] {
  return readBody(body, { attributes: new Map(), blocks: new Map([[type, labelCount]]) }, [], { partial: true }).blocks;
}

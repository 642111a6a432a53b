// Finds where a resource's block sets an attribute, through nested and dynamic blocks.
import type { BlockGroup, BodyLayout } from "../../language/expressions/body-layout.js";
import type { Range } from "../../language/syntax/source.js";
import { objectValue } from "../../language/values/value.js";
import { isSecretArgument } from "../config/describe/secrets.js";
import { elementsOf } from "./influences.js";
import type { BoundName, Part, Planned, Site } from "./planned.js";
import { below, type Key, keyOf, type Selection, shape, whole } from "./selection.js";

export interface Argument extends Part {
  /** The names of the blocks around it, and its own. A dynamic block's `for_each` has the block's. */
  readonly names: readonly string[];
  readonly isForEach?: boolean;
  /** The schema says that it is, or holds, something sensitive or write-only. */
  readonly isSecret: boolean;
}

export interface Setting {
  readonly arguments: readonly Argument[];
  /** The selection leads into the one argument. Otherwise it is made of blocks, or nothing sets it. */
  readonly isDirect: boolean;
  /** Of the innermost nested block on the way. */
  readonly block?: Range | undefined;
}

interface NestedBlock {
  readonly content: BodyLayout;
  readonly range: Range;
  readonly site: Site;
  readonly label: Key | undefined;
}

export async function findSetting(
  planned: Planned,
  layout: BodyLayout,
  site: Site,
  selection: Selection,
  outer: readonly string[] = [],
): Promise<Setting> {
  const [first] = selection.keys;
  if (first === undefined) {
    const all: Argument[] = [];
    for (const name of [...layout.arguments.keys(), ...layout.groups.keys()])
      for (const each of (await findSetting(planned, layout, site, { keys: [name] }, outer)).arguments) all.push(each);
    return { arguments: all, isDirect: false };
  }
  const names = [...outer, String(first)];
  const rest = below(selection);
  const expression = layout.arguments.get(String(first))?.attribute.expression;
  const isSecret = isSecretArgument(layout.schema, String(first));
  if (expression) return { arguments: [{ expression, site, selection: rest, names, isSecret }], isDirect: true };
  const group = layout.groups.get(String(first));
  if (!group) return { arguments: [], isDirect: false };

  const blocks = await nestedBlocks(planned, group, site);
  const { nesting } = group.schema;
  const [key] = rest.keys;
  const isSingle = nesting === "single" || nesting === "group";
  const labelled = blocks.find(({ label }, index) => key !== undefined && (nesting === "list" ? index : label) === key);
  const picked = isSingle ? blocks[0] : labelled;
  const inner = isSingle ? rest : below(rest);
  if (picked && inner.keys.length > 0) {
    const setting = await findSetting(planned, picked.content, picked.site, inner, names);
    return { ...setting, block: setting.block ?? picked.range };
  }
  const found: Argument[] = group.blocks.flatMap(({ dynamic }) =>
    dynamic ? [{ expression: dynamic.forEach, site, selection: shape, names, isSecret, isForEach: true }] : [],
  );
  for (const block of picked ? [picked] : key === undefined && !rest.shapeOnly ? blocks : [])
    found.push(...(await findSetting(planned, block.content, block.site, whole, names)).arguments);
  return { arguments: found, isDirect: false, block: (picked ?? group.blocks[0])?.range };
}

async function nestedBlocks(planned: Planned, group: BlockGroup, outer: Site): Promise<NestedBlock[]> {
  const blocks: NestedBlock[] = [];
  for (const { content, range, label, dynamic } of group.blocks) {
    if (!dynamic) {
      blocks.push({ content, range, label, site: outer });
      continue;
    }
    for (const { key, value } of await elementsOf(planned, dynamic.forEach, outer)) {
      const iterator: BoundName = {
        value: objectValue(Object.entries({ key: key.value, value: value.value })),
        origin: (selection) => (selection.keys[0] === "key" ? key : value).origin(below(selection)),
      };
      const site = { ...outer, names: new Map(outer.names).set(dynamic.iterator, iterator) };
      blocks.push({ content, range, site, label: dynamic.label && keyOf(await planned.evaluate(dynamic.label, site)) });
    }
  }
  return blocks;
}

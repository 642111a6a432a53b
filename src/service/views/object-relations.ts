/**
 * Which objects one object depends on, and which depend on it.
 *
 * A state names dependencies by their blocks, and lists the indirect ones too:
 *
 *     app[0]: [db, network]    db: [network]
 *
 * So every instance of a block counts. `network` is `indirect` for `app[0]`, because `db` leads to it as well. In a
 * stack, an object names other components as wholes, and then each of their objects counts.
 */
import { compareInstances, configAddress, formatModule } from "../../engine/state/address.js";
import type { View } from "../../engine/state/masking.js";
import { type ResourceEntry, resourceEntry } from "../../engine/state/resource-entry.js";
import type { State, StoredObject } from "../../engine/state/state.js";
import { compareText } from "../../language/values/text.js";
import { blockOf } from "../../stacks/address.js";

export interface RelationQuery {
  readonly key: string;
  readonly direction: "dependencies" | "dependents";
  readonly skip: number;
  readonly limit: number;
}

export interface RelationPage {
  readonly items: (ResourceEntry & { readonly indirect: boolean })[];
  readonly next: string | null;
  readonly total: number;
}

/** The nearest come first. */
export function listRelations({ objects }: State, query: RelationQuery, view: View): RelationPage {
  const { key, direction, skip, limit } = query;
  const subject = objects.get(key);
  if (subject === undefined) throw new RangeError("The object is not in this version.");
  const others = [...objects.values()].filter((object) => object !== subject && !inSiblingModules(object, subject));
  const related = (direction === "dependencies" ? dependenciesOf : dependentsOf)(subject, others).sort(
    (a, b) =>
      Number(a.indirect) - Number(b.indirect) ||
      compareInstances(a.object.address, b.object.address) ||
      compareText(a.object.deposed ?? "", b.object.deposed ?? ""),
  );
  const items = related
    .slice(skip, skip + limit)
    .map(({ object, indirect }) => ({ ...resourceEntry(object, view.secrets), indirect }));
  return { items, next: skip + limit < related.length ? String(skip + limit) : null, total: related.length };
}

interface Relation {
  readonly object: StoredObject;
  readonly indirect: boolean;
}

function dependenciesOf(subject: StoredObject, others: readonly StoredObject[]): Relation[] {
  const named = new Set(subject.dependencies);
  const found = others.filter((object) => namesOf(object).some((name) => named.has(name)));
  const implied = new Set<string>();
  for (const object of found) {
    // All objects of a component list the same other components, so that says nothing about which of them is nearer.
    const isNeighbour = componentOf(object) === componentOf(subject);
    const inner = `${componentOf(object)}.`;
    for (const name of object.dependencies) {
      if (!isNeighbour || inner === "." || name.startsWith(inner)) implied.add(name);
    }
  }
  return found.map((object) => ({ object, indirect: namesOf(object).some((name) => implied.has(name)) }));
}

function dependentsOf(subject: StoredObject, others: readonly StoredObject[]): Relation[] {
  const names = new Set(namesOf(subject));
  const found = others.filter(({ dependencies }) => dependencies.some((name) => names.has(name)));
  const between = new Set(found.flatMap(namesOf).filter((name) => !names.has(name)));
  return found.map((object) => ({ object, indirect: object.dependencies.some((name) => between.has(name)) }));
}

/** What other objects may call this one in their dependencies. */
function namesOf({ address }: StoredObject): string[] {
  const component = address.module.filter(({ kind }) => kind !== undefined);
  return component.length === 0 ? [configAddress(address)] : [configAddress(address), blockOf(component)];
}

/** Empty outside a stack. */
function componentOf({ address }: StoredObject): string {
  return formatModule(address.module.filter(({ kind }) => kind !== undefined));
}

/** Two instances of one module call share the names of their blocks, and cannot refer to each other. */
function inSiblingModules({ address: a }: StoredObject, { address: b }: StoredObject): boolean {
  return (
    a.module.length === b.module.length &&
    a.module.every(({ kind, name }, depth) => kind === b.module[depth]?.kind && name === b.module[depth]?.name) &&
    a.module.some(({ key }, depth) => key !== b.module[depth]?.key)
  );
}

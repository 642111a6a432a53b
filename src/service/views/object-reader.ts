// What the service asks of a few revisions of one object.
import type { DiffLine } from "../../engine/render/change-list.js";
import { escapeControls } from "../../engine/render/lines.js";
import { valueChangeLines } from "../../engine/render/state-changes.js";
import { formatInstance } from "../../engine/state/address.js";
import { attributeChanges, changedMetadata } from "../../engine/state/diff.js";
import { pathTree, type View } from "../../engine/state/masking.js";
import { resourceEntry } from "../../engine/state/resource-entry.js";
import type { StoredObject } from "../../engine/state/state.js";
import { maskJson, readAttributes, sensitivePathsOf, sensitiveShape } from "../../engine/state/stored-values.js";
import { type JsonInput, stringifyJson } from "../../language/values/json.js";

/** Places in the list of revisions. At least one is set. */
export interface Sides {
  readonly before: number | undefined;
  readonly after: number | undefined;
}

export interface ObjectChange {
  readonly address: string;
  readonly deposed: string | null;
  readonly movedFrom: string | null;
  readonly tainted: boolean;
  readonly attributes: readonly string[];
  readonly metadata: readonly string[];
  readonly lines: readonly DiffLine[];
}

export class ObjectReader {
  readonly #revisions: readonly StoredObject[];

  /** Takes the JSON of each revision, the newest first. */
  constructor(revisions: readonly Buffer[]) {
    this.#revisions = revisions.map((json) => JSON.parse(json.toString()));
  }

  /** The newest revision, with `more` members. It is text, so that numbers keep all their digits. */
  document(view: View, more: Readonly<Record<string, JsonInput | undefined>>): Iterable<string> {
    const object = this.#at(0);
    const attributes = readAttributes(object.attributes);
    const tree = pathTree(sensitivePathsOf(object, attributes, view));
    const values = view.reveal ? attributes : maskJson(attributes, tree);
    const sensitiveValues = sensitiveShape(attributes, tree);
    return [stringifyJson({ ...more, ...resourceEntry(object, view.secrets), values, sensitiveValues })];
  }

  /**
   * What is sensitive in the newest revision is hidden in all of them. A password that was marked only later would
   * otherwise stand in the entry that added it, with nothing after it to say that it has changed.
   */
  changes(pairs: readonly Sides[], view: View, diff: boolean): ObjectChange[] {
    const newest = this.#at(0);
    const nowSensitive = sensitivePathsOf(newest, readAttributes(newest.attributes), view);
    return pairs.map((sides) => {
      const [before, after] = [sides.before, sides.after].map((at) => (at === undefined ? undefined : this.#at(at)));
      const object = this.#at(sides.after ?? sides.before ?? 0);
      const address = formatInstance(object.address);
      const earlier = before ? formatInstance(before.address) : address;
      const changes = attributeChanges(before, after, view, nowSensitive);
      return {
        address,
        deposed: object.deposed ?? null,
        movedFrom: earlier === address ? null : earlier,
        tainted: object.tainted,
        attributes: changes.map(({ path }) => escapeControls(path)),
        metadata: before && after ? changedMetadata(before, after) : [],
        lines: diff ? changes.flatMap((change) => valueChangeLines(change.path, change, view.reveal)) : [],
      };
    });
  }

  #at(index: number): StoredObject {
    const revision = this.#revisions[index];
    if (revision === undefined) throw new RangeError(`There is no revision ${index}.`);
    return revision;
  }
}

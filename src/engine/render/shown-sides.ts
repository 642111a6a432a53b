// The sides of a change in a state's diff, made ready to print. The document has null for what it hides, so
// `{"user": "app", "password": null}` must become `{"user": "app", "password": (sensitive value)}`, while a null that
// is really there stays.

import {
  elementsOf,
  isJsonArray,
  isJsonObject,
  type Json,
  JsonNumber,
  type JsonObject,
  membersOf,
} from "../../language/values/json.js";
import type { ValueChange } from "../state/diff.js";

/** A number's text is the one thing that JSON is printed with as it is, with no quotes. */
const HIDDEN = new JsonNumber("(sensitive value)");

export interface ShownSides {
  readonly before: Json | undefined;
  readonly after: Json | undefined;
  /** Whether both sides have hidden parts. Those look alike, though they may differ. */
  readonly uncompared: boolean;
}

export const UNCOMPARED_NOTE = "# its sensitive parts may have changed too";

/** Reads an attribute or an output of the diff document. */
export function valueChangeOf(entry: JsonObject): ValueChange {
  return {
    before: entry.get("before"),
    after: entry.get("after"),
    sensitive: entry.get("sensitive") === true,
    beforeHidden: entry.get("beforeHidden"),
    afterHidden: entry.get("afterHidden"),
  };
}

export function shownSides(change: ValueChange, { reveal }: { readonly reveal: boolean }): ShownSides {
  const { before, after, sensitive, beforeHidden, afterHidden } = change;
  const show = (side: Json | undefined, hidden: Json | undefined): Json | undefined => {
    if (side === undefined || reveal || !sensitive) return side;
    return side === null ? HIDDEN : withPlaceholders(side, hidden);
  };
  return {
    before: show(before, beforeHidden),
    after: show(after, afterHidden),
    uncompared: beforeHidden !== undefined && afterHidden !== undefined,
  };
}

function withPlaceholders(json: Json, hidden: Json | undefined): Json {
  if (hidden === true) return HIDDEN;
  if (isJsonArray(json)) return json.map((element, index) => withPlaceholders(element, elementsOf(hidden)[index]));
  if (!isJsonObject(json)) return json;
  return new Map(Array.from(json, ([key, member]) => [key, withPlaceholders(member, membersOf(hidden).get(key))]));
}

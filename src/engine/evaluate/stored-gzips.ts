// `base64gzip("test")` gives other bytes in OpenTofu 1.13 than in every release before it:
//
//     H4sIAAAAAAAA/ypJLS4BAAAA//8BAAD//wx+f9gEAAAA        up to 1.12, Terraform, and Plinth
//     H4sIAAAAAAAA/wAEAPv/dGVzdAAAAP//AwAMfn/YBAAAAA==    1.13
//
// The result is often a machine's user data, so the wrong form would replace the machine. A state does not say reliably
// which release wrote it, but it holds the bytes. The rule: if the state has the text in another form and not in ours,
// the function gives that form. An object that has yet another form keeps its own.

import { createHash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { withMarks } from "../../language/values/marks.js";
import { stringValue, type Value } from "../../language/values/value.js";
import { mapChildren } from "../../language/values/walk.js";
import { appendTo, remember } from "../collections.js";
import type { State, StoredObject } from "../state/state.js";

/** A gzip header with no name and no time, in Base64. */
const HEADER = "H4sIAAAAAAA";
const BASE64 = /[A-Za-z0-9+/]{24}[A-Za-z0-9+/]*={0,2}/g;
const JSON_ESCAPE = /\\(?:u....|.)/g;
/** A form may be inside a text that was itself encoded or compressed, as a file is in cloud-init's user data. */
const DEEPEST_WRAPPING = 3;
const LONGEST_WRAPPER = 16 << 20;

/** For the SHA-256 of our own form of a text, the form that was given in its place. */
export type KeptGzips = readonly (readonly [digest: string, form: string])[];

/** Forms by their last eight bytes. Those are the checksum and the length of the text, whatever compressed it. */
type Forms = Map<string, string[]>;

export class StoredGzips {
  private readonly replacements: Map<string, string>;
  /** Our own form of each text that the pass has compressed, and the form that it was given. */
  private readonly results = new Map<string, string>();
  private readonly ownForms: Forms = new Map();
  private state: State | undefined;
  private stored: Forms | undefined;

  /** An apply repeats the choices of its plan. */
  constructor(kept: KeptGzips = []) {
    this.replacements = new Map(kept);
  }

  /** The state is searched only once a text is compressed. */
  lookIn(state: State): void {
    this.state = state;
  }

  get kept(): KeptGzips {
    return [...this.replacements];
  }

  /** What `base64gzip` is to give, where `own` is what Plinth's compressor gives. */
  choose(own: string): string {
    return remember(this.results, own, () => {
      appendTo(this.ownForms, trailerOf(own), own);
      const digest = createHash("sha256").update(own).digest("hex");
      const forms = this.storedForms().get(trailerOf(own)) ?? [];
      const other = forms.includes(own) ? undefined : forms.find((form) => holdSameText(own, form));
      if (other !== undefined) this.replacements.set(digest, other);
      return this.replacements.get(digest) ?? own;
    });
  }

  /** Puts the forms that the object has in place of those that were chosen for the state as a whole. */
  withFormsOf(object: StoredObject | undefined, config: Value): Value {
    if (this.results.size === 0 || !object?.attributes.json?.includes(HEADER)) return config;
    let result = config;
    for (const [trailer, forms] of findForms([object.attributes.json])) {
      for (const own of this.ownForms.get(trailer) ?? []) {
        const chosen = this.choose(own);
        const other = forms.includes(chosen) ? undefined : forms.find((form) => holdSameText(own, form));
        if (other !== undefined) result = replaceText(result, chosen, other);
      }
    }
    return result;
  }

  private storedForms(): Forms {
    this.stored ??= findForms(this.state ? jsonTextsOf(this.state) : []);
    return this.stored;
  }
}

function* jsonTextsOf({ objects, outputs }: State): Generator<string> {
  for (const { attributes } of objects.values()) yield attributes.json ?? "";
  for (const { valueJson } of outputs) yield valueJson;
}

function findForms(texts: Iterable<string>): Forms {
  const forms: Forms = new Map();
  const seen = new Set<string>();
  const search = (text: string, depth: number): void => {
    for (const [run] of text.replace(JSON_ESCAPE, " ").matchAll(BASE64)) {
      const start = run.indexOf(HEADER);
      const form = start < 0 ? undefined : run.slice(start);
      if (form !== undefined && seen.has(form)) continue;
      if (form !== undefined) {
        seen.add(form);
        appendTo(forms, trailerOf(form), form);
      }
      if (depth === DEEPEST_WRAPPING) continue;
      const inner = form === undefined ? Buffer.from(run, "base64") : textOf(form, LONGEST_WRAPPER);
      if (inner) search(inner.toString("latin1"), depth + 1);
    }
  };
  for (const text of texts) search(text, 0);
  return forms;
}

function trailerOf(form: string): string {
  return Buffer.from(form, "base64").subarray(-8).toString("hex");
}

function textOf(form: string, longest: number): Buffer | undefined {
  try {
    return gunzipSync(Buffer.from(form, "base64"), { maxOutputLength: longest });
  } catch {
    // It only began as gzip data does, or is longer than what is looked for.
    return undefined;
  }
}

function holdSameText(own: string, other: string): boolean {
  const text = gunzipSync(Buffer.from(own, "base64"));
  return textOf(other, text.length + 1)?.equals(text) ?? false;
}

function replaceText(value: Value, from: string, to: string): Value {
  if (value.kind !== "string") return mapChildren(value, (child) => replaceText(child, from, to));
  return value.value.includes(from) ? withMarks(stringValue(value.value.replaceAll(from, to)), value.marks) : value;
}

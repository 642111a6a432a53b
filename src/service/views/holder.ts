import { attach } from "../../protocol/saved-plan.js";
import { SourceComparison } from "../review/source-comparison.js";
import { CloudUpload } from "./cloud-upload.js";
import { ObjectReader } from "./object-reader.js";
import { SavedPlanReader } from "./plan-reader.js";
import { joinParts, OutputsReader, StateImport, StatePair, StateReader } from "./state-readers.js";

/** Each input is a list of byte strings. */
const subjects = {
  plan: ([saved = [], base = [], attachments = []]: Buffer[][]) =>
    new SavedPlanReader(attach(Buffer.concat(saved), attachments), joinParts(base)),
  state: ([state = []]: Buffer[][]) => new StateReader(state),
  object: ([revisions = []]: Buffer[][]) => new ObjectReader(revisions),
  outputs: ([json = []]: Buffer[][]) => new OutputsReader(Buffer.concat(json)),
  statePair: ([before = [], after = []]: Buffer[][]) => new StatePair(before, after),
  stateImport: ([current = [], file = [], limits = []]: Buffer[][]) =>
    new StateImport(current, Buffer.concat(file), JSON.parse(Buffer.concat(limits).toString())),
  sources: ([bundle = [], base = []]: Buffer[][]) => new SourceComparison(Buffer.concat(bundle), Buffer.concat(base)),
  cloudUpload: ([body = []]: Buffer[][]) => new CloudUpload(Buffer.concat(body)),
};

export type Subjects = { readonly [Name in keyof typeof subjects]: ReturnType<(typeof subjects)[Name]> };

export type Request =
  | { readonly kind: "part"; readonly input: number; readonly bytes: Uint8Array }
  | { readonly kind: "decode"; readonly subject: keyof Subjects }
  | { readonly kind: "call" | "iterate"; readonly method: string; readonly args: readonly unknown[] }
  | { readonly kind: "next" | "drop"; readonly iterator: number };

/** Holds one decoded subject, on the main thread or on its own. All that goes in and out survives a structured clone. */
export class Holder {
  #inputs: Buffer[][] = [];
  #subject: object = {};
  readonly #iterators = new Map<number, Iterator<unknown>>();
  #lastIterator = 0;

  answer(request: Request): unknown {
    switch (request.kind) {
      case "part": {
        const { buffer, byteOffset, byteLength } = request.bytes;
        const parts = this.#inputs[request.input] ?? [];
        this.#inputs[request.input] = parts;
        return parts.push(Buffer.from(buffer, byteOffset, byteLength));
      }
      case "decode":
        this.#subject = subjects[request.subject](this.#inputs.splice(0));
        return undefined;
      case "call":
        return this.#call(request.method, request.args);
      case "iterate": {
        const items = this.#call(request.method, request.args) as Iterable<unknown>;
        this.#iterators.set(++this.#lastIterator, items[Symbol.iterator]());
        return this.#lastIterator;
      }
      case "next":
        return this.#iterators.get(request.iterator)?.next();
      case "drop":
        return this.#iterators.delete(request.iterator);
    }
  }

  #call(method: string, args: readonly unknown[]): unknown {
    return Reflect.apply(Reflect.get(this.#subject, method), this.#subject, args);
  }
}

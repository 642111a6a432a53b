import type { Pair, ParsedNode } from "yaml";
import { convert } from "../../values/convert.js";
import { types } from "../../values/type.js";
import { dynamicNull, objectValue, tupleValue, type Value } from "../../values/value.js";
import { FunctionError } from "../function-error.js";
import { lazyModule } from "./lazy-module.js";
import { resolveScalar, STANDARD_TAG } from "./yaml-scalar.js";

const yaml = lazyModule<typeof import("yaml")>("yaml");

const CONTROL_CHARACTER = /[^\t\n\r -~\x85\xa0-\ufffd]/;

/** The library only finds the structure: what scalars, tags and merge keys mean is particular to the language. */
class YamlReader {
  /** An anchor has no value while its own node is being read. */
  private readonly anchors = new Map<string, Value | undefined>();

  constructor(private readonly text: string) {}

  document(): Value {
    const control = this.text.search(CONTROL_CHARACTER);
    if (control >= 0) throw this.refuse(control, "has a control character");
    const options = { schema: "failsafe", strict: false, uniqueKeys: false, prettyErrors: false } as const;
    const [document, second] = yaml().parseAllDocuments(this.text, options);
    if (document === undefined) throw this.refuse(0, "begins no document");
    const [error] = document.errors;
    if (error !== undefined) throw this.refuse(error.pos[0], "is not well formed", `${error.message}.`);
    if (second !== undefined) throw this.refuse(second.range[0], "begins a second document");
    return this.node(document.contents);
  }

  private node(node: ParsedNode | null): Value {
    if (node === null) return dynamicNull;
    if (yaml().isAlias(node)) {
      const value = this.anchors.get(node.source);
      if (value === undefined) throw this.refuse(node.range[0], "refers to an anchor that is not complete before it");
      return value;
    }
    if (node.anchor !== undefined) this.anchors.set(node.anchor, undefined);
    const value = this.content(node);
    if (value === undefined) throw this.refuse(node.range[0], "has a tag or a value that the language cannot hold");
    if (node.anchor !== undefined) this.anchors.set(node.anchor, value);
    return value;
  }

  private content(node: ParsedNode): Value | undefined {
    const { isMap, isScalar, isSeq } = yaml();
    const allows = (name: string): boolean => node.tag === undefined || node.tag === STANDARD_TAG + name;
    if (isSeq(node) && allows("seq")) return tupleValue(node.items.map((item) => this.node(item)));
    if (isMap(node) && allows("map")) return objectValue(node.items.flatMap((pair) => this.entries(pair)));
    if (!isScalar(node)) return undefined;
    const style = node.type?.startsWith("QUOTE") ? "quoted" : node.type?.startsWith("BLOCK") ? "block" : "plain";
    return resolveScalar(node.source, style, node.tag);
  }

  private entries({ key, value }: Pair<ParsedNode, ParsedNode | null>): (readonly [string, Value])[] {
    const name = yaml().isScalar(key) ? convert(this.node(key), types.string) : undefined;
    if (!name?.ok || name.value.kind !== "string") throw this.refuse(key.range[0], "has a key that is not a string");
    const element = this.node(value);
    if (name.value.value !== "<<") return [[name.value.value, element]];
    if (element.kind !== "object") throw this.refuse(key.range[0], "merges something other than one mapping");
    return [...element.entries];
  }

  private refuse(offset: number, reason: string, particulars?: string): FunctionError {
    const line = this.text.slice(0, offset).split("\n").length;
    return new FunctionError(`line ${line} of the YAML text ${reason}`, { argument: 0, particulars });
  }
}

export function decodeYaml(text: string): Value {
  return new YamlReader(text.replace(/\r\n?/g, "\n")).document();
}

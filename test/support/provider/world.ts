import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { BlockSchema } from "../../../src/language/expressions/schema.js";
import { impliedType } from "../../../src/language/expressions/schema-type.js";
import { parseJson, stringifyJson } from "../../../src/language/values/json.js";
import { valueFromJson, valueToJson } from "../../../src/language/values/json-value.js";
import { formatNumber } from "../../../src/language/values/number.js";
import { nullValue, type Value } from "../../../src/language/values/value.js";
import type { Fields, Message } from "../../../src/providers/plugin/protobuf.js";
import { error } from "./wire.js";

/** What one process of the provider has been told. */
export const world = { directory: "", hangsOnStop: false, isStopped: false };

/** As JSON would show it, with "?" for what is unknown. */
export function plain(value: Value): unknown {
  if ("elements" in value) return value.elements.map(plain);
  if ("entries" in value) return Object.fromEntries(Array.from(value.entries, ([key, inner]) => [key, plain(inner)]));
  if (value.kind === "number") return Number(formatNumber(value.value));
  if ("value" in value) return value.value;
  return value.kind === "unknown" ? "?" : null;
}

export function record(call: string, details: Readonly<Record<string, Value | string>> = {}): void {
  if (world.directory === "") return;
  const shown = Object.entries(details).map(([key, value]) => [key, typeof value === "string" ? value : plain(value)]);
  const line = JSON.stringify({ call, pid: process.pid, ...Object.fromEntries(shown) });
  appendFileSync(join(world.directory, "calls.log"), `${line}\n`);
}

function fileOf(name: string): string {
  return join(world.directory, `${name}.object`);
}

/**
 * The answer for an object beside which lies a file `NAME.absent`: a deferral in `fields.deferred` if the request's
 * capabilities allow one, else an error, whose summary is the text of that file.
 */
export function absence(
  name: string,
  capabilities: Message,
  fields: { readonly diagnostics: number; readonly deferred: number },
): Fields {
  const file = join(world.directory, `${name}.absent`);
  if (!existsSync(file)) return {};
  const summary = readFileSync(file, "utf8") || "It may not defer";
  return capabilities.flag(1) ? { [fields.deferred]: { 1: 3 } } : { [fields.diagnostics]: error(summary) };
}

export function load(name: string, schema: BlockSchema): Value {
  const type = impliedType(schema);
  return existsSync(fileOf(name))
    ? valueFromJson(parseJson(readFileSync(fileOf(name), "utf8")), type)
    : nullValue(type);
}

export function store(name: string, value: Value, schema: BlockSchema): void {
  writeFileSync(fileOf(name), stringifyJson(valueToJson(value, impliedType(schema))));
}

export function remove(name: string): void {
  rmSync(fileOf(name), { force: true });
}

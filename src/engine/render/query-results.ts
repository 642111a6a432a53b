// The results of a query, as text and as JSON. They hold no secret, so a revealed view is the same as a masked one.
import { type Json, JsonNumber, stringifyJson } from "../../language/values/json.js";
import type { Literal } from "../plan/generate/literal.js";
import { type GeneratedBlock, isWritable, writeImportBlock, writeResourceBlock } from "../plan/generate/write.js";
import type { Plan } from "../plan/plan.js";
import type { ListResult, ListResults } from "../plan/query/results.js";
import { inChunks, jsonArray } from "../state/chunks.js";
import { counted, escapeControls } from "./lines.js";

export function writeQueryText(lists: readonly ListResults[]): Iterable<string> {
  return inChunks(textLines(lists));
}

function* textLines(lists: readonly ListResults[]): Generator<string> {
  for (const { address, results, atLimit } of lists) {
    const more = atLimit ? ". That is its limit, so there may be more" : "";
    yield `${escapeControls(address)} found ${counted(results.length, "object")}${more}.\n`;
    for (const { identity, displayName, managedAs } of results) {
      const columns = [textOf(identity), textOf(displayName), managedAs && `(managed as ${managedAs})`];
      yield `  ${escapeControls(columns.filter((column) => column).join("   "))}\n`;
    }
    yield "\n";
  }
  const all = lists.flatMap(({ results }) => results);
  const managed = all.filter(({ managedAs }) => managedAs !== undefined).length;
  yield `Query: ${all.length} found, ${managed} managed here, ${all.length - managed} not.\n`;
}

function textOf(literal: Literal): string {
  if ("entries" in literal) return literal.entries.map(([key, value]) => `${key}=${textOf(value)}`).join(",");
  if ("items" in literal) return `[${literal.items.map(textOf).join(",")}]`;
  return literal.kind === "string" ? literal.text : literal.kind === "scalar" ? literal.source : "(sensitive value)";
}

/** The members are named as in the lines of `terraform query -json`. */
export function* writeQueryJson({ lists = [], generated = [] }: Plan): Generator<string> {
  const blocks = new Map(generated.filter(isWritable).map((block) => [`${block.type}.${block.name}`, block]));
  const listJson = ({ address, type, identityVersion, atLimit, results }: ListResults): string =>
    stringifyJson({
      address,
      resource_type: type,
      identity_version: identityVersion,
      at_limit: atLimit,
      results: results.map((result) => resultJson(result, blocks.get(`${type}.${result.generatedName}`))),
    });
  yield '{"lists":';
  yield* inChunks(jsonArray(lists, listJson));
  yield "}";
}

function resultJson(result: ListResult, block: GeneratedBlock | undefined): Readonly<Record<string, Json | undefined>> {
  return {
    display_name: jsonOf(result.displayName),
    identity: jsonOf(result.identity),
    managed_as: result.managedAs ?? null,
    resource_object: result.object && jsonOf(result.object),
    config: block && writeResourceBlock(block),
    import_config: block?.identity && writeImportBlock(block, block.identity),
  };
}

/** What is withheld is null, as in a masked plan. */
function jsonOf(literal: Literal): Json {
  if ("entries" in literal) return new Map(literal.entries.map(([key, value]) => [key, jsonOf(value)]));
  if ("items" in literal) return literal.items.map(jsonOf);
  if (literal.kind === "string") return literal.text;
  if (literal.kind === "withheld") return null;
  return /\d/.test(literal.source) ? new JsonNumber(literal.source) : JSON.parse(literal.source);
}

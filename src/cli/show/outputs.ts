// Outputs, as `tofu output` and `tofu apply` print them.
import { formatValue } from "../../engine/render/output-text.js";
import { type JsonObject, membersOf, parseJson } from "../../language/values/json.js";
import type { StyledLine } from "../terminal.js";

export type Outputs = ReadonlyMap<string, JsonObject>;

/** `document` is the reply of the outputs route. */
export function parseOutputs(document: string): Outputs {
  return new Map([...membersOf(parseJson(document))].map(([name, output]) => [name, membersOf(output)]));
}

export function formatOutput(output: JsonObject): string {
  return formatValue(output.get("value") ?? null, { type: output.get("type") });
}

export function outputLines(outputs: Outputs, { masked }: { readonly masked: boolean }): StyledLine[] {
  return Array.from(outputs, ([name, output]) => ({
    text: `${name} = ${masked && output.get("sensitive") === true ? "<sensitive>" : formatOutput(output)}`,
  }));
}

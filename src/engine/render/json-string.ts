import { JsonSyntaxError, parseJson } from "../../language/values/json.js";
import { impliedValue } from "../../language/values/json-value.js";
import { ValueError } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";

/** The object or array that a string holds as JSON, if it does. */
export function decodeJsonContainer(text: string): Value | undefined {
  if (!text.startsWith("{") && !text.startsWith("[")) return undefined;
  try {
    return impliedValue(parseJson(text));
  } catch (error) {
    if (error instanceof JsonSyntaxError || error instanceof ValueError) return undefined;
    throw error;
  }
}

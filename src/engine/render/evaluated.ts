import { type Json, parseJson, stringifyJson } from "../../language/values/json.js";
import { typeToJson } from "../../language/values/json-value.js";
import { isConfidential, isSecret } from "../../language/values/marks.js";
import { isMapping, isSequence, isWhollyKnown, type Value } from "../../language/values/value.js";
import { withoutSecrets } from "../console/secrecy.js";
import { formatValue } from "./output-text.js";
import { knownJson } from "./value-json.js";

/** The console's answer, as the API gives it. What is hidden or unknown is null in `value`, and named in `text`. */
export function evaluatedJson(result: Value, { reveal }: { readonly reveal: boolean }): string {
  const shown = reveal ? result : withoutSecrets(result);
  const isHidden = (part: Value): boolean => !reveal && isSecret(part.marks);
  const [value, type] = [toJson(shown), typeToJson(shown.type)];
  const text = formatValue(value, {
    type,
    hidden: shapeOf(shown, isHidden),
    unknown: shapeOf(shown, ({ kind }) => kind === "unknown"),
  });
  return stringifyJson({ value, type, sensitive: isConfidential(result), known: isWhollyKnown(shown), text });
}

function toJson(value: Value): Json {
  if (isSequence(value)) return value.elements.map(toJson);
  if (isMapping(value)) return new Map(Array.from(value.entries, ([key, entry]) => [key, toJson(entry)]));
  return parseJson(knownJson(value, { reveal: true }) ?? "null");
}

function shapeOf(value: Value, holds: (part: Value) => boolean): Json {
  if (holds(value)) return true;
  if (isSequence(value)) return value.elements.map((element) => shapeOf(element, holds));
  return isMapping(value) && new Map(Array.from(value.entries, ([key, entry]) => [key, shapeOf(entry, holds)]));
}

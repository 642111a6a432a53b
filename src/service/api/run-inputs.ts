import { isJsonObject, type JsonObject, stringifyJson } from "../../language/values/json.js";
import type { InputVariable, RunInputs } from "../store/run-record.js";
import type { ApplyRequest } from "./schemas/runs.js";

/** `exact` is the same body, with every digit of its numbers. */
export function readRunInputs(body: ApplyRequest, exact: JsonObject | undefined): RunInputs {
  const given = exact?.get("variables");
  const variables = new Map<string, InputVariable>();
  for (const [name, value] of isJsonObject(given) ? given : []) {
    if (value !== null) variables.set(name, { name, format: "json", text: stringifyJson(value) });
  }
  for (const [name, text] of Object.entries(body.textVariables ?? {})) {
    variables.set(name, { name, format: "string", text });
  }
  const providerInputs = exact?.get("providerInputs");
  return {
    variables: [...variables.values()],
    env: Object.entries(body.env ?? {}),
    providerInputs: providerInputs === undefined ? undefined : stringifyJson(providerInputs),
  };
}

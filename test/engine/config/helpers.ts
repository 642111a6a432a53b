import type { Configuration } from "../../../src/engine/config/configuration.js";
import { type LoadOptions, type LoadResult, loadConfiguration } from "../../../src/engine/config/load.js";
import { formatDiagnostic, toDocument } from "../../../src/language/syntax/diagnostic-document.js";
import { stringifyJson } from "../../../src/language/values/json.js";
import { valueToJson } from "../../../src/language/values/json-value.js";
import type { Value } from "../../../src/language/values/value.js";
import { type Files, temporaryDirectory } from "../../support/temporary.js";

export function load(files: Files, options: Partial<LoadOptions> = {}): Promise<LoadResult> {
  return loadConfiguration({ root: temporaryDirectory(files), ...options });
}

export async function loaded(files: Files, options: Partial<LoadOptions> = {}): Promise<Configuration> {
  const result = await load(files, options);
  if (!result.configuration) throw new Error(report(result));
  return result.configuration;
}

export function report({ diagnostics }: LoadResult): string {
  return diagnostics.map((diagnostic) => formatDiagnostic(toDocument(diagnostic))).join("\n\n");
}

export function json(value: Value | undefined): string | undefined {
  return value && stringifyJson(valueToJson(value));
}

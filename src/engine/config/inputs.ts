import { join, resolve } from "node:path";
import type { Expression } from "../../language/syntax/ast.js";
import { readAttributes } from "../../language/syntax/body.js";
import { appendDiagnostics, type Diagnostic, errorAt, warningAt } from "../../language/syntax/diagnostic.js";
import { parseExpression, parseFile, parseJsonExpression } from "../../language/syntax/parse.js";
import type { Range } from "../../language/syntax/source.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { isPrimitiveType } from "../../language/values/type.js";
import { stringValue, type Value } from "../../language/values/value.js";
import { constantValue } from "./blocks/arguments.js";
import type { Variable } from "./configuration.js";
import { type Package, unreadableFile } from "./files.js";

/** A root variable's value as it was given: not yet converted to the declared type, and unmarked. */
export interface InputValue {
  readonly value: Value;
  /** For messages, as in `the file terraform.tfvars` or `the run's variables`. */
  readonly origin: string;
  /** Where a variable file sets it. */
  readonly range?: Range | undefined;
}

/**
 * `text` is read as the CLI reads `-var`: as it stands for a variable of a primitive type or of none, and otherwise
 * as an expression. `hcl` is always an expression. In `json`, `null` means that the variable is not set. A `value` is
 * one that a saved plan holds.
 */
export type GivenInput =
  { readonly kind: "text" | "hcl" | "json"; readonly text: string } | { readonly kind: "value"; readonly value: Value };

/** From the lowest precedence to the highest. The root module's own variable files come after `env`. */
export interface InputSources {
  /** Only `TF_ENCRYPTION` and the `TF_VAR_` entries are read. */
  readonly env?: ReadonlyMap<string, string> | undefined;
  /** Relative to the root module. */
  readonly varFiles?: readonly string[] | undefined;
  readonly workspaceVariables?: ReadonlyMap<string, GivenInput> | undefined;
  readonly variables?: ReadonlyMap<string, GivenInput> | undefined;
  /** The values serve other modules too, so one that this module does not declare is not reported. */
  readonly shared?: boolean | undefined;
}

interface Candidate {
  readonly given: GivenInput | { readonly kind: "parsed"; readonly expression: Expression };
  readonly origin: string;
  readonly range?: Range;
}

const ENV_PREFIX = "TF_VAR_";

export interface RootModule {
  readonly bundle: Package;
  readonly directory: string;
  readonly variables: ReadonlyMap<string, Variable>;
}

/** The winning value of each declared variable. A value that loses is never evaluated. */
export function gatherInputs(
  root: RootModule,
  sources: InputSources,
  diagnostics: Diagnostic[],
): Map<string, InputValue> {
  const winners = new Map<string, Candidate>();
  const offer = (name: string, candidate: Candidate, report: typeof errorAt): void => {
    if (candidate.given.kind === "json" && candidate.given.text.trim() === "null") return;
    winners.set(name, candidate);
    if (root.variables.has(name) || sources.shared) return;
    const detail = `There is a value for "${name}" in ${candidate.origin}, but the root module declares no such variable.`;
    diagnostics.push(
      report(
        candidate.range,
        "undeclared_variable_value",
        "Value for undeclared variable",
        detail + didYouMean(name, root.variables.keys()),
      ),
    );
  };

  for (const [key, text] of sources.env ?? []) {
    if (!key.startsWith(ENV_PREFIX)) continue;
    winners.set(key.slice(ENV_PREFIX.length), {
      given: { kind: "text", text },
      origin: `the environment variable ${key}`,
    });
  }
  for (const path of variableFiles(root, sources.varFiles ?? [])) {
    for (const [name, candidate] of readVariableFile(root.bundle, path, diagnostics)) offer(name, candidate, warningAt);
  }
  for (const [name, given] of sources.workspaceVariables ?? []) {
    offer(name, { given, origin: "the workspace's variables" }, warningAt);
  }
  // Files and workspaces serve many configurations. A name given for this run alone is a slip if nothing declares it.
  for (const [name, given] of sources.variables ?? []) offer(name, { given, origin: "the run's variables" }, errorAt);

  const inputs = new Map<string, InputValue>();
  for (const [name, variable] of root.variables) {
    const winner = winners.get(name);
    if (winner) {
      inputs.set(name, {
        value: inputValue(variable, winner, diagnostics),
        origin: winner.origin,
        range: winner.range,
      });
    }
  }
  return inputs;
}

function variableFiles({ bundle, directory }: RootModule, named: readonly string[]): string[] {
  return [...automaticVariableFiles(bundle, directory), ...named.map((path) => resolve(directory, path))];
}

/** The variable files of a directory that are read without being named, from the lowest precedence up. */
export function automaticVariableFiles(bundle: Package, directory: string): string[] {
  const names = bundle.list(directory);
  const automatic = [
    ...["terraform.tfvars", "terraform.tfvars.json"].filter((name) => names.includes(name)),
    // macOS archives hold a "._" companion of each file, which is not text.
    ...names.filter((name) => /\.auto\.tfvars(\.json)?$/.test(name) && !name.startsWith("._")),
  ];
  return automatic.map((name) => join(directory, name));
}

function readVariableFile(bundle: Package, path: string, diagnostics: Diagnostic[]): Map<string, Candidate> {
  const candidates = new Map<string, Candidate>();
  try {
    const file = { ...bundle.read(path), confidential: true };
    const parsed = parseFile(file);
    appendDiagnostics(diagnostics, parsed.diagnostics);
    for (const { name, expression } of readAttributes(parsed.body, diagnostics).values()) {
      candidates.set(name, {
        given: { kind: "parsed", expression },
        origin: `the file ${file.name}`,
        range: expression.range,
      });
    }
  } catch (error) {
    diagnostics.push(unreadableFile("Unreadable variable file", error));
  }
  return candidates;
}

function inputValue(
  { name, constraint, range }: Variable,
  { given, origin }: Candidate,
  diagnostics: Diagnostic[],
): Value {
  if (given.kind === "value") return given.value;
  if (given.kind === "parsed") return constantValue(given.expression, diagnostics);
  if (given.kind === "text" && (!constraint || isPrimitiveType(constraint.type))) return stringValue(given.text);
  const file = { name: `<value for var.${name}>`, text: given.text, confidential: true };
  const parsed = given.kind === "json" ? parseJsonExpression(file) : parseExpression(file);
  const problems = [...parsed.diagnostics];
  const value = constantValue(parsed.expression, problems);
  for (const { summary, detail } of problems) {
    const explanation = `The value for "${name}" from ${origin} cannot be read. ${summary}: ${detail}`;
    diagnostics.push(errorAt(range, "invalid_variable_value", "Invalid value for input variable", explanation));
  }
  return value;
}

/**
 * Gathers the settings of a root's backend, as `init` would.
 *
 * Say the block is `backend "s3" { key = "net" }`, and `init` was run with `-backend-config=bucket=states`. The bucket
 * is then in the record that `init` left in `.terraform`. Where there is none, as in a fresh clone, it must come from
 * the entry's `backendConfig` or the command's own `-backend-config`. From the weakest to the strongest:
 *
 *     the record of init → the block → the command's flags → the entry
 */
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { constantValue } from "../../engine/config/blocks/arguments.js";
import { decodeFile } from "../../engine/config/files.js";
import { references } from "../../language/expressions/references.js";
import type { Block, Body, Expression } from "../../language/syntax/ast.js";
import { readAttributes } from "../../language/syntax/body.js";
import { type Diagnostic, hasErrors } from "../../language/syntax/diagnostic.js";
import { parseExpression, parseFile } from "../../language/syntax/parse.js";
import { formatRange } from "../../language/syntax/source.js";
import { JsonSyntaxError, parseJson } from "../../language/values/json.js";
import { impliedValue } from "../../language/values/json-value.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { isPrimitiveType, type Type } from "../../language/values/type.js";
import { isMapping, isWhollyKnown, objectValue, stringValue, type Value } from "../../language/values/value.js";
import { Arguments } from "../../providers/arguments.js";
import { backendAddress } from "../../providers/backends/address.js";
import type { RunContext } from "../../providers/run-context.js";
import { CommandError } from "../command-error.js";
import { readNamedFile } from "../files.js";

type Evaluate = (expression: Expression, diagnostics: Diagnostic[]) => Value;
type Settings = Map<string, Value>;

export interface SettingSources {
  readonly block: Block;
  readonly evaluate: Evaluate;
  /** Each is NAME=VALUE or a file. They serve all roots, so a name that this backend lacks is passed over. */
  readonly flags: readonly string[];
  /** The entry's `backendConfig`. With it, the record of `init` is not read: that may be another environment's. */
  readonly listed: readonly string[];
}

export function backendSettings(
  kind: string,
  known: Readonly<Record<string, Type>>,
  { block, evaluate, flags, listed }: SettingSources,
  context: RunContext,
): Value {
  const written = settingsOf(block.body, evaluate);
  const given = new Map([
    ...flags.flatMap((item) => [...overrides(item, ".", known)]).filter(([name]) => name in known || written.has(name)),
    ...listed.flatMap((item) => [...overrides(item, context.workingDirectory, known)]),
  ]);
  const recorded = listed.length > 0 ? new Map<string, Value>() : recordOfInit(kind, known, context);
  // A block with variables differs from the record whenever they do.
  const isConstant = [...readAttributes(block.body, []).values()].every(
    ({ expression }) => references(expression).traversals.length === 0,
  );
  if (isConstant) refuseDisagreement(kind, new Map([...written, ...given]), new Map([...recorded, ...given]));

  const settings = new Map([...recorded, ...withoutEmpty(written), ...given]);
  const [unknown] = [...settings].find(([, value]) => !isWhollyKnown(value)) ?? [];
  if (unknown === undefined) return objectValue(withoutEmpty(settings));
  throw new CommandError(
    `The backend's "${unknown}" cannot be evaluated. If it needs a variable, set TF_VAR_NAME or the entry's "varFiles".`,
  );
}

/** An empty `workspace_key_prefix` differs from none. Any other empty setting is a placeholder, or unsets one. */
function withoutEmpty(settings: ReadonlyMap<string, Value>): [string, Value][] {
  return [...settings].filter(
    ([name, value]) =>
      value.kind !== "null" && (value.kind !== "string" || value.value !== "" || name === "workspace_key_prefix"),
  );
}

function settingsOf(body: Body, evaluate: Evaluate): Settings {
  const blocks = body.kind === "native" ? body.blocks : [];
  return new Map([
    ...Array.from(
      readAttributes(body, []),
      ([name, { expression }]) => [name, unmarkDeep(evaluate(expression, []))] as const,
    ),
    ...blocks.map(({ type, body }) => [type, objectValue(settingsOf(body, evaluate))] as const),
  ]);
}

/** No message quotes a value, which may be a secret. */
export function overrides(item: string, directory: string, known: Readonly<Record<string, Type>>): Settings {
  const [, name, text = ""] = /^([^=]*)=(.*)$/s.exec(item) ?? [];
  if (name === undefined) {
    const { body, diagnostics } = parseFile(
      decodeFile(item, readNamedFile(resolve(directory, item), "The backend's file")),
    );
    const [{ subject, summary } = { summary: "" }] = diagnostics;
    if (hasErrors(diagnostics)) throw new CommandError(`${subject ? formatRange(subject) : item}: ${summary}.`);
    return settingsOf(body, constantValue);
  }
  const type = Object.hasOwn(known, name) ? known[name] : undefined;
  if (type === undefined || text === "" || isPrimitiveType(type)) return new Map([[name, stringValue(text)]]);
  const { expression, diagnostics } = parseExpression({ name, text });
  if (hasErrors(diagnostics)) throw new CommandError(`The backend's "${name}" is not a valid expression.`);
  return new Map([[name, constantValue(expression, [])]]);
}

function recordOfInit(
  kind: string,
  known: Readonly<Record<string, Type>>,
  { env, workingDirectory }: RunContext,
): Settings {
  const path = join(resolve(workingDirectory, env.TF_DATA_DIR || ".terraform"), "terraform.tfstate");
  if (!existsSync(path)) return new Map();
  try {
    const { text } = decodeFile(path, readNamedFile(path, "The record of init"));
    const backend = new Arguments(impliedValue(parseJson(text))).nested("backend");
    const config = backend.value("config");
    if (backend.string("type") !== kind || !isMapping(config)) return new Map();
    return new Map(withoutEmpty(config.entries).filter(([name]) => name in known));
  } catch (cause) {
    if (!(cause instanceof JsonSyntaxError)) throw cause;
    throw new CommandError(`"${relative(".", path)}" is damaged. Delete it, or run \`tofu init -reconfigure\`.`, {
      cause,
    });
  }
}

/** Either `init` overrode the block, or the block was edited since. Each would be another state. */
function refuseDisagreement(kind: string, written: Settings, recorded: Settings): void {
  const [block, record] = [written, recorded].map((each) => backendAddress(kind, objectValue(each), "").config);
  for (const [name, value] of Object.entries(block ?? {})) {
    const other = record?.[name] ?? value;
    if (other === value) continue;
    throw new CommandError(
      `The backend's "${name}" is "${value}" in its block, but was "${other}" at the last \`init\`. ` +
        `Give the right one in the entry's "backendConfig", or run \`tofu init\` again.`,
    );
  }
}

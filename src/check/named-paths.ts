// The paths that a module hands to providers and provisioners. No schema says which arguments are paths, so every word
// of every text may be one.
import type { ModuleNode } from "../engine/config/configuration.js";
import type { Expression } from "../language/syntax/ast.js";
import type { Range } from "../language/syntax/source.js";
import { isWhollyKnown, type Value } from "../language/values/value.js";
import { walk } from "../language/values/walk.js";
import { subexpressions } from "./expression-rules.js";
import { isFileCall } from "./file-reads.js";
import { moduleSites } from "./sites.js";
import type { StaticValues } from "./static-values.js";

export interface NamedPath {
  readonly range: Range;
  /** From the root module, or absolute. `*` stands for a part that only a plan can tell. */
  readonly path: string;
}

const LONGEST_PATH = 4096;

/**
 * In the module `../../modules/app`, this names `../../modules/app/../../scripts/seed.sh`:
 *
 *     command = "sh ${path.module}/../../scripts/seed.sh ${self.id}"
 *
 * A local such as `top = "../.."` does not name the whole repository: what counts is what the arguments make of it.
 */
export function namedPathsOf(values: StaticValues): NamedPath[] {
  const passedOn = passedOnBy(values.node);
  return [...moduleSites(values.node.module)].flatMap(({ expression }) => {
    const value = values.value(expression);
    if (passedOn.has(expression) && isWhollyKnown(value)) return [];
    const words = new Set([...textsOf(expression, value, values)].flatMap(wordsOf));
    return Array.from(words, (path) => ({ range: expression.range, path }));
  });
}

/** The expressions whose values are met again where they are used. */
function passedOnBy({ module, children }: ModuleNode): Set<Expression> {
  const calls = [...module.calls.values()].filter(({ name, source }) => children.has(name) && isLocal(source));
  const holders = [...module.locals.values(), ...calls.flatMap((call) => [...call.arguments.values()])];
  return new Set(holders.map(({ expression }) => expression));
}

function isLocal(source: Expression): boolean {
  return source.kind === "string" && /^\.\.?\//.test(source.value);
}

/** The texts in a value. Of one that is partly unknown, also those from which it is made. */
function* textsOf(expression: Expression, value: Value, values: StaticValues): Generator<string> {
  yield* stringsIn(value);
  if (isWhollyKnown(value)) return;
  const isSpentOnFile = (part: Expression): boolean => isFileCall(expression) && part === expression.args[0];
  const parts = subexpressions(expression).filter((part) => !isSpentOnFile(part));
  const evaluated = parts.map((part) => [part, values.value(part)] as const);
  const isTemplate = expression.kind === "template";
  if (isTemplate) yield evaluated.map(([, each]) => (each.kind === "string" ? each.value : "*")).join("");
  for (const [part, each] of evaluated) if (!isTemplate || each.kind !== "string") yield* textsOf(part, each, values);
}

function stringsIn(value: Value): string[] {
  const strings: string[] = [];
  walk(value, (each) => {
    if (each.kind === "string") strings.push(each.value);
    return true;
  });
  return strings;
}

/** A word without a slash stays in the root's own directory. A whole text or a quoted part may hold spaces. */
function wordsOf(text: string): string[] {
  if (!text.includes("/") && !text.includes("..")) return [];
  const quoted = Array.from(text.matchAll(/"([^"\n]+)"|'([^'\n]+)'/g), ([, double, single]) => double ?? single ?? "");
  return [text, ...quoted, ...text.split(/fileb?:\/\/|[\s"'`=:,;|&<>()@]+/)].filter(
    (word) => (word.includes("/") || word === "..") && word.length <= LONGEST_PATH && !/^\*|[\n\0]/.test(word),
  );
}

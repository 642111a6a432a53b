// The files that a module reads with the file functions, as far as that can be told without a plan.
import type { Module, Repetition } from "../engine/config/configuration.js";
import { references } from "../language/expressions/references.js";
import type { CallExpression, Expression, ForExpression } from "../language/syntax/ast.js";
import { parseExpression, parseTemplate } from "../language/syntax/parse.js";
import type { Range } from "../language/syntax/source.js";
import { isSequence, type Value } from "../language/values/value.js";
import { subexpressions } from "./expression-rules.js";
import { moduleSites } from "./sites.js";
import type { StaticValues } from "./static-values.js";

export type FileRead =
  /** `path` is as the function gets it. With a `pattern` it is the directory of a `fileset`. */
  | { readonly kind: "constant"; readonly range: Range; readonly path: string; readonly pattern?: string }
  /** `prefix` is what the path is known to start with. */
  | { readonly kind: "computed"; readonly range: Range; readonly prefix: string };

const FILE_FUNCTION = /^(core::)?(file|templatefile|file(exists|set|md5|base64|sha(1|256|512)|base64sha(256|512)))$/;

export function isFileCall(expression: Expression): expression is CallExpression {
  return expression.kind === "call" && FILE_FUNCTION.test(expression.name);
}

/** What gives names to an expression inside it: `for`, `for_each` or `count`. */
type Loop = Pick<ForExpression, "keyName" | "valueName" | "collection" | "condition">;

interface FileCall {
  readonly call: CallExpression;
  /** From the outermost in. */
  readonly loops: readonly Loop[];
}

const callsOfModules = new WeakMap<Module, readonly FileCall[]>();

/**
 * A call in a loop is worked out for each turn, so this block reads two constant paths:
 *
 *     for_each = toset(["a", "b"])
 *     policy   = file("${path.module}/${each.key}.json")
 */
export function fileReadsOf(values: StaticValues): FileRead[] {
  const { module } = values.node;
  const calls = callsOfModules.get(module) ?? fileCallsOf(module);
  callsOfModules.set(module, calls);
  return calls.flatMap((call) => readsOf(call, values, new Set()));
}

function fileCallsOf(module: Module): FileCall[] {
  const blocks = [...module.resources.values(), ...module.calls.values()];
  const repetitions = new Set(blocks.map(({ repetition }) => repetition));
  return [...moduleSites(module)].flatMap(({ expression, within: [outermost] }) => {
    if (!references(expression).functions.some((name) => FILE_FUNCTION.test(name))) return [];
    return [...fileCallsIn(expression, outermost && repetitions.has(outermost) ? loopsOf(outermost) : [])];
  });
}

function* fileCallsIn(expression: Expression, loops: readonly Loop[]): Generator<FileCall> {
  if (isFileCall(expression)) yield { call: expression, loops };
  for (const part of subexpressions(expression)) {
    if (expression.kind !== "for" || part === expression.collection) yield* fileCallsIn(part, loops);
    else if (part !== expression.condition) yield* fileCallsIn(part, [...loops, expression]);
    else yield* fileCallsIn(part, [...loops, { ...expression, condition: undefined }]);
  }
}

const EACH = parseExpression({ name: "each", text: "[{ key = key, value = value }]" }).expression;
const COUNT = parseExpression({ name: "count", text: "[{ index = index }]" }).expression;

/** As `for` expressions that bind `each` or `count`. */
function loopsOf(repetition: Repetition): Loop[] {
  const loop = (valueName: string, collection: Expression, keyName?: string): Loop => ({
    keyName,
    valueName,
    collection,
    condition: undefined,
  });
  if (repetition.kind === "for_each") return [loop("value", repetition.expression, "key"), loop("each", EACH)];
  if (repetition.kind !== "count") return [];
  return [loop("index", callOf("range", repetition.expression)), loop("count", COUNT)];
}

/** `templates` are those that lead to this call, since one may include itself. */
function readsOf({ call, loops }: FileCall, values: StaticValues, templates: ReadonlySet<string>): FileRead[] {
  const { range } = call;
  const name = call.name.replace(/^core::/, "");
  if (call.expandFinal) return [{ kind: "computed", range, prefix: "" }];
  const items = call.args.slice(0, name === "fileset" ? 2 : 1);
  const reads = (turn: Value): FileRead[] => {
    const [path, pattern] = isSequence(turn) ? turn.elements : [];
    if (path?.kind === "null") return [];
    if (path?.kind !== "string") {
      return [{ kind: "computed", range, prefix: path?.kind === "unknown" ? path.refinements.prefix : "" }];
    }
    if (name !== "fileset") return [{ kind: "constant", range, path: path.value }];
    if (pattern?.kind !== "string") return [{ kind: "computed", range, prefix: `${path.value}/` }];
    return [{ kind: "constant", range, path: path.value, pattern: pattern.value }];
  };
  const paths: Expression = { kind: "tuple", items, range };
  const alone = reads(values.value(paths));
  const isConstant = alone.every(({ kind }) => kind === "constant");
  const turns = isConstant && !isShadowed(paths, loops) ? undefined : turnsOf(paths, loops, values);
  const found = turns?.flatMap(reads) ?? (isShadowed(paths, loops) ? [{ kind: "computed", range, prefix: "" }] : alone);
  if (name !== "templatefile") return found;
  return found.flatMap((read) => [read, ...(read.kind === "constant" ? readsInTemplate(read, values, templates) : [])]);
}

/** A loop may call its variable `path`, `var` or `local`. */
function isShadowed(expression: Expression, loops: readonly Loop[]): boolean {
  const names = loops.flatMap(({ keyName, valueName }) => [keyName, valueName]);
  return references(expression).traversals.some(
    ({ traversal: { root } }) => ["path", "var", "local"].includes(root) && names.includes(root),
  );
}

/** The expression's value in each turn of the loops. Undefined unless their turns are known. */
function turnsOf(expression: Expression, loops: readonly Loop[], values: StaticValues): Value[] | undefined {
  const { range } = expression;
  const looped = loops.reduceRight(
    (value, loop): Expression => ({ ...loop, kind: "for", key: undefined, value, grouped: false, range }),
    expression,
  );
  let turns = [values.value(looped)];
  for (const _ of loops) {
    if (!turns.every(isSequence)) return undefined;
    turns = turns.flatMap(({ elements }) => elements);
  }
  return turns;
}

/** A template can read files too. It sees only the variables that it is passed, so a path with a name in it is computed. */
function readsInTemplate(
  { path, range }: { readonly path: string; readonly range: Range },
  values: StaticValues,
  templates: ReadonlySet<string>,
): FileRead[] {
  const text = values.value(callOf("file", { kind: "string", value: path, range }));
  if (templates.has(path) || text.kind !== "string" || !text.value.includes("file")) return [];
  const calls = [...fileCallsIn(parseTemplate({ name: path, text: text.value }).expression, [])];
  return calls.flatMap(({ call }): FileRead[] => {
    const paths = call.args.slice(0, call.name.endsWith("fileset") ? 2 : 1);
    if (paths.some((each) => references(each).traversals.length > 0)) return [{ kind: "computed", range, prefix: "" }];
    return readsOf({ call: { ...call, range }, loops: [] }, values, new Set([...templates, path]));
  });
}

function callOf(name: string, argument: Expression): CallExpression {
  const { range } = argument;
  return { kind: "call", name, nameRange: range, args: [argument], expandFinal: false, range };
}

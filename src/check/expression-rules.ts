import { dormantWarning } from "../engine/evaluate/dormant.js";
import { operands, references } from "../language/expressions/references.js";
import { builtinFunctions } from "../language/functions/table.js";
import type { CallExpression, Expression } from "../language/syntax/ast.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import { classify, type Finding, findingOf } from "./findings.js";
import type { Site } from "./sites.js";
import type { StaticValues } from "./static-values.js";

/** The limits of Plinth that a function's argument can meet, and their remedies. */
const LIMITS = [
  {
    code: "file_outside_bundle",
    summary: "File outside the bundle",
    remedy: "Move the file into the repository, or pass its content in a variable.",
  },
  {
    code: "unsupported_encoding",
    summary: "Unsupported encoding",
    remedy: "Convert the text beforehand, and pass it in a variable.",
  },
] as const;

interface FoundCall {
  readonly call: CallExpression;
  /** It is in a branch, a loop or a `try`, where its error may never count. */
  readonly guarded: boolean;
}

/** Finds unknown functions, calls that meet a limit, and variables and locals that nothing declares. */
export function checkExpression(site: Site, values: StaticValues): Finding[] {
  const calls = Array.from(callsIn(site.expression, false), (found) => checkCall(found, site, values));
  const findings = [...undeclaredValues(site.expression, values), ...calls.flat()];
  if (!site.mayBeDormant) return findings;
  return findings.map((finding) =>
    finding.kind === "invalid" ? findingOf("note", dormantWarning({ ...finding, severity: "error" })) : finding,
  );
}

function undeclaredValues(expression: Expression, values: StaticValues): Finding[] {
  const { variables, locals } = values.node.module;
  return references(expression).traversals.flatMap(({ traversal }) => {
    const { root, steps } = traversal;
    const declared = root === "var" ? variables : root === "local" ? locals : undefined;
    const name = steps[0]?.kind === "attribute" ? steps[0].name : undefined;
    // A dynamic block's iterator can have either name.
    if (!declared || name === undefined || name === "key" || name === "value" || declared.has(name)) return [];
    return values.problems(traversal).flatMap(classify);
  });
}

function checkCall({ call, guarded }: FoundCall, site: Site, values: StaticValues): Finding[] {
  const name = call.name.replace(/^core::/, "");
  const ownProblem = (expression: Expression): Diagnostic | undefined =>
    values.problems(expression).find(({ context }) => context === call.range);
  if (!builtinFunctions.has(name)) {
    const problem = ownProblem({ ...call, args: [], expandFinal: false });
    return problem?.code === "unknown_function" ? classify(problem) : [];
  }
  for (const probe of probesOf(call, name)) {
    const problem = ownProblem(probe);
    const limit = LIMITS.find(({ code }) => code === problem?.code);
    if (!problem || !limit) continue;
    // Validation evaluates a block without instances too, but with every variable unknown.
    const isConstant = references(probe).traversals.every(({ traversal }) => traversal.root === "path");
    const isReached = !guarded || ownProblem(site.expression) !== undefined;
    const certain = isReached && (isConstant || !values.isSwitchedOff(site.within));
    const fails = certain ? "fails" : "fails if it is reached";
    const detail = `This call of ${name} ${fails}: ${problem.detail} ${limit.remedy}`;
    return [findingOf(certain ? "refused" : "note", { ...limit, detail, subject: call.range })];
  }
  return [];
}

/** Calls that fail as this one does, even while its other arguments are unknown, and read no file without need. */
function probesOf(call: CallExpression, name: string): CallExpression[] {
  const [first, second] = call.args;
  if (!first || call.expandFinal) return [];
  const exists = { ...call, name: "fileexists", args: [first] };
  if (name === "fileset") return [call];
  if (name === "templatefile") return [exists, call];
  if (name.startsWith("file")) return [exists];
  if (!second || !/^text(en|de)codebase64$/.test(name)) return [];
  return [{ ...call, args: [{ kind: "string", value: "", range: first.range }, second] }];
}

export function* callsIn(expression: Expression, guarded: boolean): Generator<FoundCall> {
  if (expression.kind === "call") yield { call: expression, guarded };
  const { always, sometimes = [] } = partsOf(expression);
  for (const part of always) yield* callsIn(part, guarded);
  for (const part of sometimes) if (part) yield* callsIn(part, true);
}

function partsOf(expression: Expression): {
  readonly always: readonly Expression[];
  readonly sometimes?: readonly (Expression | undefined)[];
} {
  switch (expression.kind) {
    case "traversal":
      return { always: [] };
    case "access":
      return { always: [expression.source] };
    case "index":
      return { always: [expression.collection, expression.key] };
    case "splat":
      return { always: [expression.source], sometimes: [expression.each] };
    case "for":
      return { always: [expression.collection], sometimes: [expression.key, expression.value, expression.condition] };
    case "conditional":
      return { always: [expression.condition], sometimes: [expression.whenTrue, expression.whenFalse] };
    default: {
      const catches = expression.kind === "call" && /^(core::)?(try|can)$/.test(expression.name);
      const shortens = expression.kind === "binary" && /&&|\|\|/.test(expression.rest[0]?.operator ?? "");
      return catches || shortens ? { always: [], sometimes: operands(expression) } : { always: operands(expression) };
    }
  }
}

/** Those directly inside it. */
export function subexpressions(expression: Expression): Expression[] {
  const { always, sometimes = [] } = partsOf(expression);
  return [...always, ...sometimes.filter((part) => part !== undefined)];
}

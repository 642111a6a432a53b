// Evaluates a list of expressions as the outputs of one configuration.
import type { Files } from "../support/temporary.js";
import { errorPlaces, truePaths } from "./digest.js";
import type { Phase, StepResult, Workspace } from "./workspace.js";

/** `unknown` holds the paths that were unknown during the plan. */
export type ExpressionResult =
  { readonly error: Phase } | { readonly value: unknown; readonly type: unknown; readonly unknown?: readonly string[] };

// local.later is unknown during the plan and has these values after the apply.
const PRELUDE = `resource "terraform_data" "later" {
  input = {
    string = "later", number = 7, bool = true, object = { a = 1, b = "x" }
    list = tolist(["a", "b"]), set = toset(["a", "b"]), map = tomap({ a = 1, b = 2 })
  }
}
locals { later = terraform_data.later.output }
`;

export async function evaluateAll(
  { expressions, files }: { readonly expressions: readonly string[]; readonly files: Files },
  open: () => Workspace,
): Promise<ExpressionResult[]> {
  const results = new Array<ExpressionResult>(expressions.length);

  /** Sets aside the expressions that errors point at, or else halves the batch, until the rest succeeds. */
  async function evaluate(indexes: readonly number[]): Promise<void> {
    if (indexes.length === 0) return;
    const outputs = Object.fromEntries(indexes.map((index) => [`e${index}.tf`, outputFile(index, expressions[index])]));
    const result = await open().step({ files: { ...files, "later.tf": PRELUDE, ...outputs }, options: {} });
    if (!result.failed) {
      for (const index of indexes) results[index] = readOutput(result, `e${index}`);
      return;
    }
    const blamedFiles = new Set(errorPlaces(result).map(({ file }) => file));
    const blamed = new Set(indexes.length === 1 ? indexes : indexes.filter((index) => blamedFiles.has(`e${index}.tf`)));
    for (const index of blamed) results[index] = { error: result.failed };
    if (blamed.size > 0) return evaluate(indexes.filter((index) => !blamed.has(index)));
    await evaluate(indexes.slice(0, indexes.length >> 1));
    await evaluate(indexes.slice(indexes.length >> 1));
  }

  await evaluate([...expressions.keys()]);
  return results;
}

// The tuple keeps a null result, and its type, in the state.
function outputFile(index: number, expression: string | undefined): string {
  return `output "e${index}" {\n  sensitive = true\n  value = [\n${expression}\n  ]\n}\n`;
}

function readOutput({ plan, state }: StepResult, name: string): ExpressionResult {
  const output = state?.outputs?.[name];
  const unknown = truePaths(element(plan?.output_changes?.[name]?.after_unknown, 0));
  return {
    value: element(output?.value, 0),
    type: element(element(output?.type, 1), 0),
    ...(unknown.length > 0 && { unknown }),
  };
}

function element(list: unknown, index: number): unknown {
  return Array.isArray(list) ? list[index] : undefined;
}

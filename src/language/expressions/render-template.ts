import type { FunctionContext } from "../functions/function.js";
import { type Diagnostic, hasErrors } from "../syntax/diagnostic.js";
import { parseTemplate } from "../syntax/parse.js";
import type { SourceFile } from "../syntax/source.js";
import { dynamicValue, type Value } from "../values/value.js";
import { evaluate } from "./evaluate.js";
import { references } from "./references.js";
import { type ScopeFunctions, variablesScope } from "./scope.js";

/** The scope's context, completed with the way back into the evaluator that template functions need. */
export function functionContext(functions: ScopeFunctions): FunctionContext {
  const { context } = functions;
  // Spelled out, since a spread here would cost more than most functions do.
  return {
    workingDirectory: context.workingDirectory,
    homeDirectory: context.homeDirectory,
    readableDirectories: context.readableDirectories,
    planTimestamp: context.planTimestamp,
    impureIsUnknown: context.impureIsUnknown,
    refusesInfiniteResults: context.refusesInfiniteResults,
    knowsSensitiveUnknowns: context.knowsSensitiveUnknowns,
    escapesAnyCharacter: context.escapesAnyCharacter,
    chooseGzip: context.chooseGzip,
    impure: (compute) => context.impure(compute),
    renderTemplate: (source, variables) => render(source, variables, functions),
  };
}

function render(
  source: SourceFile,
  variables: ReadonlyMap<string, Value>,
  functions: ScopeFunctions,
): ReturnType<FunctionContext["renderTemplate"]> {
  const parsed = parseOnce(source);
  const diagnostics: Diagnostic[] = [...parsed.diagnostics];
  const scope = variablesScope(variables, functions);
  if (hasErrors(diagnostics)) return { value: dynamicValue, diagnostics };
  // A missing variable is an error even in a part of the template that is not reached.
  for (const { traversal } of references(parsed.expression).traversals) scope.resolve(traversal, diagnostics);
  return {
    value: hasErrors(diagnostics) ? dynamicValue : evaluate(parsed.expression, scope, diagnostics),
    diagnostics,
  };
}

type Parsed = ReturnType<typeof parseTemplate>;

const maxParsedTemplates = 64;
const parsedByText = new Map<string, { readonly source: SourceFile; readonly parsed: Parsed }>();

function parseOnce(source: SourceFile): Parsed {
  const known = parsedByText.get(source.text);
  if (known?.source.name === source.name && known.source.confidential === source.confidential) return known.parsed;
  if (parsedByText.size >= maxParsedTemplates) parsedByText.clear();
  const parsed = parseTemplate(source);
  parsedByText.set(source.text, { source, parsed });
  return parsed;
}

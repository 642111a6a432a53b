import { join } from "node:path";
import type { Block } from "../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../language/syntax/body.js";
import { appendDiagnostics, type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import { parseFile } from "../../language/syntax/parse.js";
import type { Range } from "../../language/syntax/source.js";
import { decodeList } from "./blocks/list.js";
import { decodeProvider } from "./blocks/provider.js";
import { decodeVariable } from "./blocks/variable.js";
import type { Module } from "./configuration.js";
import { type Package, unreadableFile } from "./files.js";
import { decodeLocals, duplicate } from "./module.js";

const QUERY_FILE = bodyShape({ blocks: { list: 2, provider: 1, variable: 1, locals: 0 } });

export function isQueryFile(name: string): boolean {
  return /\.tfquery\.(hcl|json)$/.test(name);
}

/** The root module with what its query files declare. They share its names, and only a query reads them. */
export function withQueryFiles(module: Module, source: Package, directory: string, diagnostics: Diagnostic[]): Module {
  const problems: Diagnostic[] = [];
  const names = source.list(directory).filter((name) => isQueryFile(name) && !name.startsWith("."));
  const blocks = names.flatMap((name) => readBlocks(source, join(directory, name), problems));
  const of = (type: string): Block[] => blocks.filter((block) => block.type === type);
  if (of("list").length === 0 && !hasErrors(problems)) {
    const detail = "A query runs the list blocks of the root module's .tfquery.hcl files, and there are none.";
    problems.push(errorAt(undefined, "no_list_blocks", "Nothing to query", detail));
  }
  const add = <T extends { readonly range: Range }>(
    what: string,
    declared: ReadonlyMap<string, T>,
    more: Iterable<T>,
    keyOf: (item: T) => string,
  ): Map<string, T> => {
    const all = new Map(declared);
    for (const item of more) {
      const first = all.get(keyOf(item));
      if (first) problems.push(duplicate(what, keyOf(item), first.range, item.range));
      else all.set(keyOf(item), item);
    }
    return all;
  };
  const byName = ({ name }: { readonly name: string }): string => name;
  const variables = of("variable").map((block) => decodeVariable({ block, overrides: [] }, problems));
  const providers = of("provider").map((block) => decodeProvider({ block, overrides: [] }, module, problems));
  const lists = of("list").flatMap((block) => decodeList(block, module, problems) ?? []);
  const extended = {
    ...module,
    variables: add("variable", module.variables, variables, byName),
    locals: add("local value", module.locals, decodeLocals(of("locals"), [], problems).values(), byName),
    providers: add("provider", module.providers, providers, byName),
    lists: add("list", new Map(), lists, ({ key }) => key),
  };
  appendDiagnostics(diagnostics, problems);
  return extended;
}

function readBlocks(source: Package, path: string, diagnostics: Diagnostic[]): readonly Block[] {
  try {
    const parsed = parseFile(source.read(path));
    appendDiagnostics(diagnostics, parsed.diagnostics);
    return hasErrors(parsed.diagnostics) ? [] : readBody(parsed.body, QUERY_FILE, diagnostics).blocks;
  } catch (error) {
    diagnostics.push(unreadableFile("Unreadable query file", error));
    return [];
  }
}

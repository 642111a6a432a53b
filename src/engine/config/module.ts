import type { Block, Body } from "../../language/syntax/ast.js";
import { bodyShape, readAttributes, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { appendTo } from "../collections.js";
import type { Dialect } from "../dialect.js";
import { decodeAction } from "./blocks/action.js";
import { checkName } from "./blocks/arguments.js";
import { decodeCheck } from "./blocks/check.js";
import { checkOverride, type Declaration, notOverridable } from "./blocks/declaration.js";
import { decodeImport } from "./blocks/import.js";
import { checkLanguageBlock } from "./blocks/language.js";
import { decodeModuleCall } from "./blocks/module-call.js";
import { decodeOutput } from "./blocks/output.js";
import { decodeProvider, providerBlockName } from "./blocks/provider.js";
import { decodeMoved, decodeRemoved } from "./blocks/refactoring.js";
import { decodeResource, resourceKey } from "./blocks/resource.js";
import { decodeSettings } from "./blocks/settings.js";
import { decodeVariable } from "./blocks/variable.js";
import type { Local, Module } from "./configuration.js";

const FILE = bodyShape({
  blocks: {
    terraform: 0,
    language: 0,
    provider: 1,
    variable: 1,
    locals: 0,
    output: 1,
    module: 1,
    resource: 2,
    data: 2,
    ephemeral: 2,
    check: 1,
    moved: 0,
    removed: 0,
    import: 0,
    action: 2,
    list: 2,
  },
});
const NOT_OVERRIDABLE = ["check", "moved", "removed", "import"];

/** Turns the bodies of one directory's files into its declarations. Each list is in file name order. */
export function decodeModule(
  files: readonly Body[],
  overrideFiles: readonly Body[],
  dialect: Dialect,
  diagnostics: Diagnostic[],
): Module {
  const base = blocksByType(files, diagnostics);
  const overriding = blocksByType(overrideFiles, diagnostics);
  const blocks = (type: string): readonly Block[] => base.get(type) ?? [];
  const overrides = (type: string): readonly Block[] => overriding.get(type) ?? [];
  for (const block of NOT_OVERRIDABLE.flatMap(overrides)) diagnostics.push(notOverridable(block));
  for (const type of NOT_OVERRIDABLE) overriding.delete(type);

  const declare = <T>(types: readonly string[], decode: (declaration: Declaration) => T): Map<string, T> => {
    const declarations = pairWithOverrides(types.flatMap(blocks), types.flatMap(overrides), diagnostics);
    // A block must be right by itself, even in the parts that an override replaces.
    for (const { block, overrides } of declarations.values())
      if (overrides.length > 0) decode({ block, overrides: [] });
    return new Map(Array.from(declarations, ([key, declaration]) => [key, decode(declaration)]));
  };
  for (const block of [...blocks("language"), ...overrides("language")]) checkLanguageBlock(block, diagnostics);
  const settings = decodeSettings(blocks("terraform"), overrides("terraform"), diagnostics);
  // The overrides of a check's data source are taken out before the others look for their blocks.
  const takeOverrides = (data: Block): Block[] => {
    const taken = overrides("data").filter((block) => keyOf(block) === keyOf(data));
    overriding.set(
      "data",
      overrides("data").filter((block) => !taken.includes(block)),
    );
    for (const block of taken) checkOverride(block, diagnostics);
    return taken;
  };
  const checks = declare(["check"], ({ block }) => decodeCheck(block, settings, takeOverrides, diagnostics));
  const resources = declare(["resource", "data", "ephemeral"], (each) =>
    decodeResource(each, settings, undefined, diagnostics),
  );
  for (const { data } of checks.values()) {
    const first = data && resources.get(data.key);
    if (first) diagnostics.push(duplicate("data", data.key, first.range, data.range));
    else if (data) resources.set(data.key, data);
  }
  return {
    ...settings,
    variables: declare(["variable"], (each) => decodeVariable(each, diagnostics)),
    locals: decodeLocals(blocks("locals"), overrides("locals"), diagnostics),
    outputs: declare(["output"], (each) => decodeOutput(each, diagnostics)),
    calls: declare(["module"], (each) => decodeModuleCall(each, diagnostics)),
    providers: declare(["provider"], (each) => decodeProvider(each, settings, diagnostics)),
    resources,
    actions: declare(["action"], (each) => decodeAction(each, settings, diagnostics)),
    checks,
    moved: blocks("moved").flatMap((block) => decodeMoved(block, diagnostics) ?? []),
    removed: blocks("removed").flatMap((block) => decodeRemoved(block, dialect, diagnostics) ?? []),
    imports: blocks("import").flatMap((block) => decodeImport(block, diagnostics) ?? []),
  };
}

function blocksByType(files: readonly Body[], diagnostics: Diagnostic[]): Map<string, Block[]> {
  const byType = new Map<string, Block[]>();
  for (const file of files) {
    for (const block of readBody(file, FILE, diagnostics).blocks) appendTo(byType, block.type, block);
  }
  for (const { range } of byType.get("list") ?? []) {
    const detail = 'A "list" block belongs in a .tfquery.hcl file of the root module.';
    diagnostics.push(errorAt(range, "unexpected_block", "Unsupported block type", detail));
  }
  return byType;
}

function keyOf(block: Block): string {
  if (block.type === "provider") return providerBlockName(block);
  return block.labels.length === 2 ? resourceKey(block) : (block.labels[0] ?? "");
}

function pairWithOverrides(
  blocks: readonly Block[],
  overrides: readonly Block[],
  diagnostics: Diagnostic[],
): ReadonlyMap<string, Declaration> {
  const declarations = new Map<string, { block: Block; overrides: Block[] }>();
  for (const block of blocks) {
    const key = keyOf(block);
    const first = declarations.get(key);
    if (first) diagnostics.push(duplicate(block.type, key, first.block.range, block.range));
    else declarations.set(key, { block, overrides: [] });
  }
  for (const block of overrides) {
    const key = keyOf(block);
    const declaration = declarations.get(key);
    if (block.type !== "provider") checkOverride(block, diagnostics);
    if (declaration) declaration.overrides.push(block);
    // A default provider configuration exists, empty, even when no block declares it.
    else if (block.type === "provider" && !key.includes(".")) declarations.set(key, { block, overrides: [] });
    else diagnostics.push(nothingToOverride(block.type, key, block.range));
  }
  return declarations;
}

export function decodeLocals(
  blocks: readonly Block[],
  overrides: readonly Block[],
  diagnostics: Diagnostic[],
): Map<string, Local> {
  const read = ({ body }: Block): Local[] => [...readAttributes(body, diagnostics).values()];
  const locals = new Map<string, Local>();
  for (const local of blocks.flatMap(read)) {
    checkName(local.name, local.range, "local value name", diagnostics);
    const first = locals.get(local.name);
    if (first) diagnostics.push(duplicate("local value", local.name, first.range, local.range));
    else locals.set(local.name, local);
  }
  for (const local of overrides.flatMap(read)) {
    if (locals.has(local.name)) locals.set(local.name, local);
    else diagnostics.push(nothingToOverride("local value", local.name, local.range));
  }
  return locals;
}

export function duplicate(what: string, name: string, first: Range, again: Range): Diagnostic {
  const remedy = what === "provider" ? "Give one an alias of its own." : "Rename or remove one.";
  return errorAt(
    again,
    "duplicate_declaration",
    `Duplicate ${what} declaration`,
    `"${name}" is already declared at ${formatRange(first)}. ${remedy}`,
  );
}

function nothingToOverride(what: string, name: string, range: Range): Diagnostic {
  return errorAt(
    range,
    "nothing_to_override",
    `Missing ${what} to override`,
    `No ordinary file of this module declares "${name}".`,
  );
}

import { dirname, join, resolve } from "node:path";
import type { Configuration, ModuleNode } from "../engine/config/configuration.js";
import type { Encryption } from "../engine/config/encryption.js";
import { configurationFiles, FileError, Package, relativePath } from "../engine/config/files.js";
import type { InputSources, InputValue } from "../engine/config/inputs.js";
import { type LoadOptions, loadConfiguration, type ParsedDirectories } from "../engine/config/load.js";
import { type Dialect, defaultDialect } from "../engine/dialect.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import type { Stack } from "../stacks/config/configuration.js";
import { isStackFile, STACK_FILE } from "../stacks/config/file-names.js";
import { readFiles } from "../stacks/config/files.js";
import { loadStack } from "../stacks/config/load.js";
import { decodeStack, STACK_SHAPE } from "../stacks/config/stack.js";
import { InstalledModules } from "./installed-modules.js";

export interface Root {
  readonly kind: "module" | "stack";
  /** Absolute and free of symbolic links, as every directory here is. */
  readonly directory: string;
}

/** As much of a module tree as could be loaded, parents before their children. */
export interface Tree {
  readonly modules: readonly ModuleNode[];
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly backend?: Configuration["backend"];
  readonly encryption?: Encryption | undefined;
}

export interface LoadedRoot {
  readonly options: LoadOptions;
  /** One for a root module, and one for each local component of a stack. */
  readonly trees: readonly Tree[];
  readonly stacks: readonly Stack[];
  readonly diagnostics: readonly Diagnostic[];
  readonly installed: InstalledModules;
  /** What it calls, directly or not. */
  readonly called: readonly Root[];
}

/** A directory can hold a stack beside a module. Throws FileError if it cannot be listed. */
export function rootsIn(directory: string, dialect: Dialect = defaultDialect): Root[] {
  const names = new Package(directory, directory).list(directory);
  const { ordinary, overrides } = configurationFiles(directory, names, dialect);
  return [
    ...(names.some(isStackFile) ? [{ kind: "stack", directory } as const] : []),
    ...(ordinary.length + overrides.length > 0 ? [{ kind: "module", directory } as const] : []),
  ];
}

/** Loads a root as a run would whose bundle is the directory `top`, and keeps what loaded despite any error. */
export async function loadRoot(
  { kind, directory }: Root,
  top: string,
  inputs?: InputSources,
  dialect?: Dialect,
  parsed?: ParsedDirectories,
): Promise<LoadedRoot> {
  const installed = new InstalledModules({ kind, directory });
  const options = {
    root: top,
    directory: relativePath(top, directory),
    dialect,
    inputs,
    parsed,
    resolveModule: installed.resolve,
  };
  const { trees, stacks, diagnostics } = await (kind === "stack" ? loadStackTrees : loadModuleTree)(options);
  const modules = [
    ...trees.flatMap((tree) => tree.modules.map((node) => resolve(directory, node.directory))),
    // A module with a syntax error has no node.
    ...diagnostics.flatMap(({ subject }) =>
      subject && /\.(tf|tofu)(\.json)?$/.test(subject.file.name) ? [dirname(join(top, subject.file.name))] : [],
    ),
  ];
  const called = [
    ...Array.from(new Set(modules), (each) => ({ kind: "module", directory: each }) as const),
    ...Array.from(stacks.keys(), (each) => ({ kind: "stack", directory: each }) as const),
  ].filter((other) => other.kind !== kind || other.directory !== directory);
  return {
    options,
    trees,
    stacks: [...stacks.values()].filter((stack) => stack !== undefined),
    diagnostics,
    installed,
    called,
  };
}

interface Trees {
  readonly trees: readonly Tree[];
  /** By directory; undefined for one that does not parse. */
  readonly stacks: ReadonlyMap<string, Stack | undefined>;
  readonly diagnostics: readonly Diagnostic[];
}

async function loadModuleTree(options: LoadOptions): Promise<Trees> {
  const loaded = await loadConfiguration(options);
  return { trees: [loaded], stacks: new Map(), diagnostics: loaded.diagnostics };
}

/** `loadStack` gives nothing after an error, so only the diagnostics are its own. */
async function loadStackTrees(options: LoadOptions): Promise<Trees> {
  const source = new Package(options.root, options.root);
  const stacks = new Map<string, Stack | undefined>([[join(options.root, options.directory ?? "."), undefined]]);
  const components = new Set<string>();
  for (const path of stacks.keys()) {
    const files = readFiles({ source, path }, STACK_FILE, STACK_SHAPE, []);
    if (!files) continue;
    const stack = decodeStack(files, []);
    stacks.set(path, stack);
    for (const caller of [...stack.components.values(), ...stack.calls.values(), ...stack.removed]) {
      const { localPath } = caller.source;
      const target = localPath === undefined ? undefined : directoryAt(source, resolve(path, localPath));
      if (target === undefined) continue;
      const embeds = "from" in caller ? caller.from.at(-1)?.kind === "stack" : stack.calls.get(caller.name) === caller;
      if (!embeds) components.add(target);
      else if (!stacks.has(target)) stacks.set(target, undefined);
    }
  }
  const trees: Tree[] = [];
  for (const path of components) trees.push(await loadConfiguration({ ...options, component: { source, path } }));
  return { trees, stacks, diagnostics: (await loadStack(options)).diagnostics };
}

function directoryAt(source: Package, path: string): string | undefined {
  try {
    const real = source.resolve(path);
    source.list(real);
    return real;
  } catch (error) {
    // The loader reports it.
    if (error instanceof FileError) return undefined;
    throw error;
  }
}

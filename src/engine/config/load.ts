import { realpathSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { messageOf } from "../../base/thrown.js";
import { diagnosticCodeOf } from "../../language/syntax/coded-error.js";
import { appendDiagnostics, type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import { sensitiveMark, withMarks } from "../../language/values/marks.js";
import { remember } from "../collections.js";
import { type Dialect, defaultDialect } from "../dialect.js";
import { engineLimits } from "../limits.js";
import { addressOfBlock } from "./backend.js";
import { spanning } from "./blocks/arguments.js";
import { type CallSource, evaluateCallSource } from "./call-source.js";
import type { Configuration, ModuleCall, ModuleNode } from "./configuration.js";
import { type LoadedDirectory, loadDirectory } from "./directory.js";
import { EarlyEvaluator } from "./early.js";
import { checkConstArguments, withRequirements } from "./early-values.js";
import { type Encryption, encryptionOf } from "./encryption.js";
import { extensionsOf, FileError, fileErrorMessage, Package, relativePath } from "./files.js";
import { invalidRepetition, repetitionProblem } from "./for-each.js";
import { withImportTargets } from "./import-targets.js";
import { gatherInputs, type InputSources, type InputValue } from "./inputs.js";
import { withQueryFiles } from "./query-files.js";
import { checkNode } from "./tree-rules.js";

export interface ModuleRequest {
  readonly source: string;
  /** A version constraint. */
  readonly version: string | undefined;
  readonly callPath: readonly string[];
}

export interface ResolvedModule {
  /** Absolute. The module's own local sources cannot leave it. */
  readonly packageDirectory: string;
  /** Where the module is in the package; empty for its top. */
  readonly subdirectory: string;
}

export interface LoadOptions {
  /** The bundle's directory. Files are named relative to it, and local sources cannot leave it. */
  readonly root: string;
  /** The root module, relative to `root`. */
  readonly directory?: string | undefined;
  readonly dialect?: Dialect | undefined;
  /** Loads this module instead, as a component of the stack in `directory`. It has no variable files. */
  readonly component?: Pick<Place, "source" | "path"> | undefined;
  readonly inputs?: InputSources | undefined;
  /** Reads the root module's query files too. */
  readonly query?: boolean | undefined;
  /** Declares the resources that only import blocks name, so that a plan generates their blocks. */
  readonly generateConfig?: boolean | undefined;
  /** The inputs that are stored as sensitive, whatever their variables declare. */
  readonly storedSecrets?: readonly string[] | undefined;
  /** The value of `terraform.workspace`. */
  readonly workspace?: string | undefined;
  /** Puts a source that is not a local path on disk, one at a time. The message of what it throws is shown. */
  readonly resolveModule?: ((request: ModuleRequest) => Promise<ResolvedModule>) | undefined;
  /** Is told of sources that `resolveModule` is about to be asked for, so that they can be fetched at once. */
  readonly prefetchModule?: ((request: Omit<ModuleRequest, "callPath">) => void) | undefined;
  /** For several loads from one `root`, so that a module that they share is parsed once. */
  readonly parsed?: ParsedDirectories | undefined;
}

export type ParsedDirectories = Map<
  string,
  { readonly loaded: LoadedDirectory; readonly diagnostics: readonly Diagnostic[] }
>;

export interface LoadResult {
  /** Absent when there is an error. */
  readonly configuration: Configuration | undefined;
  /** Every node that loaded, even after an error. */
  readonly modules: readonly ModuleNode[];
  /** As in the configuration, but even after an error in a module that the root calls. */
  readonly backend?: Configuration["backend"];
  /** Absent if the root module did not load. It holds secrets. */
  readonly encryption?: Encryption | undefined;
  /** The root variables that were given a value. */
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly diagnostics: readonly Diagnostic[];
}

export function loadConfiguration(options: LoadOptions): Promise<LoadResult> {
  return new Loader(options).load();
}

/** Throws `FileError`. */
export async function fetchModule({ resolveModule }: LoadOptions, request: ModuleRequest): Promise<ResolvedModule> {
  if (!resolveModule) throw new FileError("Only local sources, which start with ./ or ../, are available here.");
  try {
    return await resolveModule(request);
  } catch (cause) {
    throw new FileError(messageOf(cause), { code: diagnosticCodeOf(cause, "source_unavailable"), cause });
  }
}

/** Whether a module occurs twice on the way from the root to this node, so that no limit would be enough. */
function callsItself(node: ModuleNode): boolean {
  const seen = new Set<ModuleNode["module"]>();
  for (let each: ModuleNode | undefined = node; each; each = each.parent) {
    if (seen.has(each.module)) return true;
    seen.add(each.module);
  }
  return false;
}

interface Place {
  readonly source: Package;
  /** Absolute and free of symbolic links. */
  readonly path: string;
  /** As `path.module` gives it. */
  readonly directory: string;
}

interface OpenNode extends ModuleNode {
  readonly children: Map<string, ModuleNode>;
}

function childNode(
  parent: ModuleNode,
  call: ModuleCall,
  { source, version }: CallSource,
  { directory }: Place,
  module: ModuleNode["module"],
): OpenNode {
  return { path: [...parent.path, call.name], parent, call, source, version, directory, module, children: new Map() };
}

class Loader {
  private readonly diagnostics: Diagnostic[] = [];
  private readonly directories = new Map<string, LoadedDirectory>();
  /** What loading a directory had to say, until the load itself gets there. */
  private readonly unreported = new Map<string, readonly Diagnostic[]>();
  private readonly lookedAhead = new Set<string>();
  private lookAheadEvaluator: EarlyEvaluator | undefined;
  private readonly modules: ModuleNode[] = [];
  private readonly readableDirectories: string[];
  private readonly bundle: Package;
  private readonly workingDirectory: string;
  private readonly dialect: Dialect;
  private overflowed = false;

  constructor(private readonly options: LoadOptions) {
    const root = realpathSync.native(options.root);
    this.bundle = new Package(root, root);
    this.readableDirectories = [root];
    this.dialect = options.dialect ?? defaultDialect;
    this.workingDirectory = resolve(root, options.directory ?? ".");
  }

  async load(): Promise<LoadResult> {
    const { bundle, diagnostics, modules, options } = this;
    const { component } = options;
    let place: Place;
    let loaded: LoadedDirectory;
    try {
      place = component
        ? { ...component, directory: relativePath(this.workingDirectory, component.path) }
        : { source: bundle, path: bundle.resolve(this.workingDirectory), directory: "." };
      loaded = this.read(place);
      if (!loaded.hasFiles && !options.query) {
        throw new FileError(
          `The directory "${bundle.nameOf(place.path)}" of the bundle holds no ${extensionsOf(this.dialect)} files.`,
        );
      }
    } catch (error) {
      diagnostics.push(errorAt(undefined, "no_configuration_files", "No configuration files", fileErrorMessage(error)));
      return { configuration: undefined, modules, inputs: new Map(), diagnostics };
    }
    if (loaded.broken) return { configuration: undefined, modules, inputs: new Map(), diagnostics };

    let { module } = loaded;
    if (options.query) module = withQueryFiles(module, bundle, place.path, diagnostics);
    else if (options.generateConfig) module = withImportTargets(module, diagnostics);
    const inputs = component
      ? new Map<string, InputValue>()
      : gatherInputs({ bundle, directory: place.path, variables: module.variables }, options.inputs ?? {}, diagnostics);
    const written: OpenNode = {
      path: [],
      parent: undefined,
      call: undefined,
      source: undefined,
      version: undefined,
      directory: place.directory,
      module,
      children: new Map(),
    };
    // An evaluator reports each fault once, so looking ahead must not use up the load's own.
    this.lookAheadEvaluator = options.prefetchModule && this.earlyEvaluator(inputs);
    const early = this.earlyEvaluator(inputs);
    const root = withRequirements(written, early, diagnostics);
    await this.expand(root, place, early);
    const backend = this.backend(root, inputs);
    const configuration = hasErrors(diagnostics) ? undefined : { root, dialect: this.dialect, modules, backend };
    const secrets = this.earlyEvaluator(inputs);
    const encryption = encryptionOf(root.module.encryption, options.inputs?.env?.get("TF_ENCRYPTION"), (expression) =>
      secrets.evaluate(expression, root, []),
    );
    return { configuration, modules, backend, encryption, inputs, diagnostics: distinct(diagnostics) };
  }

  private backend(root: ModuleNode, inputs: ReadonlyMap<string, InputValue>): Configuration["backend"] {
    const { backend } = root.module;
    if (!backend) return undefined;
    const marked = new Map(inputs);
    for (const [name, input] of inputs) {
      if (this.options.storedSecrets?.includes(name)) {
        marked.set(name, { ...input, value: withMarks(input.value, sensitiveMark) });
      }
    }
    const early = this.earlyEvaluator(marked);
    return addressOfBlock(backend, this.options.workspace ?? "default", (expression, diagnostics) =>
      early.evaluate(expression, root, diagnostics),
    );
  }

  private earlyEvaluator(inputs: ReadonlyMap<string, InputValue>): EarlyEvaluator {
    const { workingDirectory, readableDirectories } = this;
    return new EarlyEvaluator({
      inputs,
      workspace: this.options.workspace ?? "default",
      context: {
        workingDirectory,
        homeDirectory: this.bundle.directory,
        readableDirectories,
        planTimestamp: undefined,
        impureIsUnknown: true,
        impure: (compute) => compute(),
      },
    });
  }

  private read(place: Place): LoadedDirectory {
    const loaded = this.peek(place);
    appendDiagnostics(this.diagnostics, this.unreported.get(place.path) ?? []);
    this.unreported.delete(place.path);
    return loaded;
  }

  private peek({ source, path }: Place): LoadedDirectory {
    return remember(this.directories, path, () => {
      const parsed: ParsedDirectories = this.options.parsed ?? new Map();
      const { loaded, diagnostics } = remember(parsed, `${this.dialect} ${path}`, () => {
        const diagnostics: Diagnostic[] = [];
        return { loaded: loadDirectory(source, path, this.dialect, diagnostics), diagnostics };
      });
      this.unreported.set(path, diagnostics);
      return loaded;
    });
  }

  /**
   * Announces the remote sources of a module and of the local modules below it. The load takes the calls one by one, so
   * that its diagnostics come in a fixed order, and finds each source already on its way. It reports what is wrong.
   */
  private lookAhead(top: ModuleNode, topPlace: Place): void {
    const early = this.lookAheadEvaluator;
    if (!early) return;
    const ahead = [{ node: top, place: topPlace }];
    for (const { node, place } of ahead) {
      if (this.lookedAhead.has(place.path)) continue;
      this.lookedAhead.add(place.path);
      for (const call of node.module.calls.values()) {
        const found = evaluateCallSource(call, node, early, []);
        if (found?.localPath === undefined) {
          if (found) this.options.prefetchModule?.(found);
          continue;
        }
        try {
          const inner = this.locate(found.localPath, place);
          const { module, broken } = this.peek(inner);
          if (!broken) ahead.push({ node: childNode(node, call, found, inner, module), place: inner });
        } catch (error) {
          if (!(error instanceof FileError)) throw error;
        }
      }
    }
  }

  private async expand(node: OpenNode, place: Place, early: EarlyEvaluator): Promise<void> {
    const { diagnostics } = this;
    this.modules.push(node);
    this.lookAhead(node, place);
    for (const call of node.module.calls.values()) {
      if (this.overflows(node, call)) return;
      const found = evaluateCallSource(call, node, early, diagnostics);
      if (!found) continue;
      const path = [...node.path, call.name];
      let childPlace: Place;
      let loaded: LoadedDirectory;
      try {
        childPlace =
          found.localPath === undefined ? await this.fetch(found, path) : this.locate(found.localPath, place);
        loaded = this.read(childPlace);
      } catch (error) {
        const detail = `The module "${call.name}" cannot be loaded. ${fileErrorMessage(error)}`;
        diagnostics.push(
          errorAt(
            spanning(call.range, call.source.range),
            diagnosticCodeOf(error, "source_unavailable"),
            "Unavailable module",
            detail,
          ),
        );
        continue;
      }
      if (loaded.broken) continue;
      const child = withRequirements(childNode(node, call, found, childPlace, loaded.module), early, diagnostics);
      checkConstArguments(child, early, diagnostics);
      node.children.set(call.name, child);
      await this.expand(child, childPlace, early);
    }
    checkNode(node, diagnostics);
    // The evaluator computes these again, but only for a provider that something uses.
    for (const { forEach } of node.module.providers.values()) {
      const problem = forEach && repetitionProblem("for_each", early.evaluate(forEach, node, diagnostics));
      if (problem) diagnostics.push(invalidRepetition("for_each", forEach, problem));
    }
  }

  private overflows(node: ModuleNode, call: ModuleCall): boolean {
    const { moduleDepth, moduleCalls } = engineLimits();
    if (this.overflowed || (node.path.length < moduleDepth && this.modules.length <= moduleCalls)) {
      return this.overflowed;
    }
    const limit =
      node.path.length < moduleDepth
        ? `number ${moduleCalls}, the limit that PLINTH_MAX_MODULE_CALLS sets`
        : `nest ${moduleDepth} deep, the limit that PLINTH_MAX_MODULE_DEPTH sets`;
    const detail = `Module calls can ${limit}. Look for a module that calls itself, directly or through others.`;
    const code = callsItself(node) ? "endless_recursion" : "too_many_module_calls";
    this.diagnostics.push(errorAt(call.range, code, "Too many module calls", detail));
    this.overflowed = true;
    return true;
  }

  private locate(localPath: string, caller: Place): Place {
    const written = resolve(caller.path, localPath);
    const path = caller.source.resolve(written);
    const directory =
      path === written
        ? posix.join(caller.directory, localPath).replace(/\/$/, "")
        : relativePath(this.workingDirectory, path);
    return { source: caller.source, path, directory };
  }

  private async fetch({ source, version }: CallSource, callPath: readonly string[]): Promise<Place> {
    const resolved = await fetchModule(this.options, { source, version, callPath });
    const top = realpathSync.native(resolved.packageDirectory);
    this.readableDirectories.push(top);
    const fetched = new Package(top, this.bundle.directory);
    const path = fetched.resolve(join(top, resolved.subdirectory));
    return { source: fetched, path, directory: relativePath(this.workingDirectory, path) };
  }
}

/** A module that is called many times would repeat each of its faults. */
function distinct(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const identity = ({ subject, summary, detail }: Diagnostic): string =>
    JSON.stringify([subject?.file.name, subject?.start, summary, detail]);
  return [...new Map(diagnostics.map((diagnostic) => [identity(diagnostic), diagnostic])).values()];
}

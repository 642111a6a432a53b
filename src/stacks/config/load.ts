import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { unsupportedFeature } from "../../engine/config/blocks/arguments.js";
import type { Configuration } from "../../engine/config/configuration.js";
import { configurationFiles, extensionsOf, FileError, fileErrorMessage, Package } from "../../engine/config/files.js";
import { fetchModule, type LoadOptions, loadConfiguration } from "../../engine/config/load.js";
import { defaultDialect } from "../../engine/dialect.js";
import { DiagnosticLog } from "../../engine/evaluate/diagnostic-log.js";
import { diagnosticCodeOf } from "../../language/syntax/coded-error.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange } from "../../language/syntax/source.js";
import { type Deployments, loadDeployments } from "../deployments/declarations.js";
import type { Caller, Component, Removed, Stack, StackCall, StackConfiguration, StackNode } from "./configuration.js";
import { STACK_FILE } from "./file-names.js";
import { type Place, readFiles } from "./files.js";
import { holdsReference } from "./provider-type.js";
import { decodeStack, STACK_SHAPE } from "./stack.js";

export type LoadStackOptions = Pick<LoadOptions, "root" | "directory" | "dialect" | "resolveModule" | "prefetchModule">;

export interface LoadStackResult {
  /** Absent when there is an error. */
  readonly loaded: { readonly configuration: StackConfiguration; readonly deployments: Deployments } | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

const MAX_DEPTH = 20;
const MAX_SOURCES = 10_000;

/** Loads the whole tree of stacks, the modules of its components, and the deployment files. Nothing is evaluated. */
export function loadStack(options: LoadStackOptions): Promise<LoadStackResult> {
  return new StackLoader(options).load();
}

class StackLoader {
  private readonly diagnostics: Diagnostic[] = [];
  private readonly stacks: StackNode[] = [];
  private readonly bundle: Package;
  private sources = 0;
  private overflowed = false;

  constructor(private readonly options: LoadStackOptions) {
    const root = realpathSync.native(options.root);
    this.bundle = new Package(root, root);
  }

  async load(): Promise<LoadStackResult> {
    const { bundle, diagnostics } = this;
    let loaded: LoadStackResult["loaded"];
    try {
      const place = { source: bundle, path: bundle.resolve(resolve(bundle.directory, this.options.directory ?? ".")) };
      const root = await this.loadNode(place, [], []);
      const deployments = loadDeployments(place, diagnostics);
      if (root) checkRoot(root.stack, diagnostics);
      loaded = root && deployments && { configuration: { root, stacks: this.stacks }, deployments };
    } catch (error) {
      diagnostics.push(errorAt(undefined, "no_configuration_files", "No configuration files", fileErrorMessage(error)));
    }
    const log = new DiagnosticLog();
    log.report(diagnostics);
    return { loaded: log.failed ? undefined : loaded, diagnostics: log.sorted() };
  }

  /**
   * `callPath` tells each source apart from the others, for the caller that puts them on disk. `outer` has the
   * directories of the stacks that embed this one.
   */
  private async loadNode(
    place: Place,
    callPath: readonly string[],
    outer: readonly string[],
  ): Promise<StackNode | undefined> {
    const files = readFiles(place, STACK_FILE, STACK_SHAPE, this.diagnostics);
    if (!files) return undefined;
    const stack = decodeStack(files, this.diagnostics);
    const children = new Map<StackCall | Removed, StackNode>();
    const modules = new Map<Component | Removed, Configuration>();
    const node = { stack, children, modules };
    this.stacks.push(node);

    const blocks = [
      ...Array.from(stack.components.values(), (block) => ({
        block,
        kind: "component",
        path: ["component", block.name],
      })),
      ...Array.from(stack.calls.values(), (block) => ({ block, kind: "stack", path: ["stack", block.name] })),
      ...stack.removed.map((block, index) => ({ block, kind: block.from.at(-1)?.kind, path: ["removed", `${index}`] })),
    ];
    const chain = [...outer, place.path];
    for (const { block, kind } of blocks)
      if (kind === "stack" && outer.length === MAX_DEPTH) this.overflow(block, chain);
    for (const { block } of blocks) {
      const { address, version, localPath } = block.source;
      if (localPath === undefined && !this.overflowed) this.options.prefetchModule?.({ source: address, version });
    }
    for (const { block, kind, path } of blocks) {
      if (!this.overflowed && ++this.sources > MAX_SOURCES) this.overflow(block, chain);
      if (this.overflowed) return node;
      const ownPath = [...callPath, ...path];
      try {
        const found = await this.locate(block, place, ownPath);
        const child = kind === "stack" && (await this.loadNode(found, ownPath, chain));
        const module = kind === "component" && (await this.loadModule(found, ownPath));
        if (child) children.set(block, child);
        if (module) modules.set(block, module);
      } catch (error) {
        const detail = `The ${kind} cannot be loaded. ${fileErrorMessage(error)}`;
        this.diagnostics.push(
          errorAt(block.source.range, diagnosticCodeOf(error, "source_unavailable"), `Unavailable ${kind}`, detail),
        );
      }
    }
    for (const removed of stack.removed) checkRemoved(removed, node, this.diagnostics);
    return node;
  }

  /** Nothing more is loaded afterwards: a stack that embeds itself twice would have a million instances. */
  private overflow({ range }: Caller, chain: readonly string[]): void {
    const detail =
      `Stacks can nest ${MAX_DEPTH} deep, and have ${MAX_SOURCES} stack and component blocks in all. ` +
      "Look for a stack that embeds itself, directly or through others.";
    const code = new Set(chain).size < chain.length ? "endless_recursion" : "too_many_embedded_stacks";
    this.diagnostics.push(errorAt(range, code, "Too many embedded stacks", detail));
    this.overflowed = true;
  }

  private async locate({ source }: Caller, caller: Place, callPath: readonly string[]): Promise<Place> {
    const { address, version, localPath } = source;
    if (localPath !== undefined) return { ...caller, path: caller.source.resolve(resolve(caller.path, localPath)) };
    const resolved = await fetchModule(this.options, { source: address, version, callPath });
    const fetched = new Package(realpathSync.native(resolved.packageDirectory), this.bundle.directory);
    return { source: fetched, path: fetched.resolve(join(fetched.directory, resolved.subdirectory)) };
  }

  private async loadModule(place: Place, callPath: readonly string[]): Promise<Configuration | undefined> {
    const { dialect = defaultDialect } = this.options;
    const { ordinary, overrides } = configurationFiles(place.path, place.source.list(place.path), dialect);
    if (ordinary.length + overrides.length === 0) {
      throw new FileError(`"${place.source.nameOf(place.path)}" holds no ${extensionsOf(dialect)} files.`, {
        code: "no_configuration_files",
      });
    }
    const { root, directory, resolveModule, prefetchModule } = this.options;
    const { configuration, diagnostics } = await loadConfiguration({
      root,
      directory,
      dialect,
      component: place,
      prefetchModule,
      resolveModule:
        resolveModule && ((request) => resolveModule({ ...request, callPath: [...callPath, ...request.callPath] })),
    });
    appendDiagnostics(this.diagnostics, diagnostics);
    for (const { range } of configuration?.modules.flatMap(({ module }) => [...module.providers.values()]) ?? []) {
      const detail = 'A component gets its providers from the stack. Configure it there, and pass it in "providers".';
      this.diagnostics.push(errorAt(range, "provider_configured_in_module", "Provider block in a component", detail));
    }
    for (const { range } of configuration?.modules.flatMap(({ module }) => [...module.actions.values()]) ?? []) {
      this.diagnostics.push(
        unsupportedFeature(range, "actions in a stack", "A provisioner can often do the same work."),
      );
    }
    return configuration;
  }
}

function checkRoot({ outputs }: Stack, diagnostics: Diagnostic[]): void {
  for (const { ephemeral, constraint, range } of outputs.values()) {
    if (!ephemeral && !holdsReference(constraint.type)) continue;
    const what = ephemeral ? "be ephemeral" : "hold a provider reference";
    const detail = `The root stack's outputs are stored in the state, so they cannot ${what}.`;
    diagnostics.push(errorAt(range, "invalid_output_value", "Invalid root output", detail));
  }
}

function checkRemoved({ from, range }: Removed, start: StackNode, diagnostics: Diagnostic[]): void {
  let node: StackNode | undefined = start;
  for (const [position, { kind, name, key }] of from.entries()) {
    if (!node) return;
    const declared: Component | StackCall | undefined = node.stack[kind === "stack" ? "calls" : "components"].get(name);
    const last = position === from.length - 1;
    if (last && declared && !key) {
      const detail = `${kind}.${name} is still declared at ${formatRange(declared.range)}. Delete one of the two blocks, or name an instance's key.`;
      diagnostics.push(errorAt(range, "removed_still_declared", `Removed ${kind} still exists`, detail));
    } else if (!last && !declared) {
      const detail = `There is no stack "${name}" to remove something from. To remove all of it, name the stack itself.`;
      diagnostics.push(errorAt(range, "invalid_removed_block", "Invalid removed address", detail));
    }
    node = declared && node.children.get(declared);
  }
}

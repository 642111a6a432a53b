// Finds what one entry of plinth.yaml uses, from its configuration.
import { join, posix, resolve } from "node:path";
import { fileReadsOf } from "../../../check/file-reads.js";
import { namedPathsOf } from "../../../check/named-paths.js";
import { earlyEvaluator, StaticValues } from "../../../check/static-values.js";
import type { LoadedRoot, Tree } from "../../../check/trees.js";
import { relativePath } from "../../../engine/config/files.js";
import type { InputValue } from "../../../engine/config/inputs.js";
import { dialects } from "../../../engine/dialect.js";
import { lineAt, type Range } from "../../../language/syntax/source.js";
import { dynamicValue } from "../../../language/values/value.js";
import { fileNamesIn, type LocalConfiguration } from "../../checkout/local-configuration.js";
import { MANIFEST_NAME, type Manifest, type ManifestEntry } from "../../repository/manifest.js";
import { globUses, isWithin, normalPath, type RepositoryFiles, type Use } from "./uses.js";

export interface RootUses {
  readonly uses: readonly Use[];
  /** For the service, which compares them with the review's. */
  readonly paths: readonly string[];
  /** The directories of the root and of its local modules. */
  readonly modules: readonly string[];
  /** Sentences that say why it may use more. Any change then selects it. */
  readonly unsure: readonly string[];
}

const AUTOMATIC_VARIABLE_FILE = /(^|\/)terraform\.tfvars(\.json)?$|\.auto\.tfvars(\.json)?$/;

/** `configuration` is undefined for a directory that has none. */
export async function usesOf(
  entry: ManifestEntry,
  configuration: LocalConfiguration | undefined,
  manifest: Manifest,
  files: RepositoryFiles,
): Promise<RootUses> {
  const finder = new UseFinder(entry, manifest, configuration?.root.directory ?? join(manifest.root, entry.directory));
  if (!configuration) finder.unsure.add("Its directory has no configuration files.");
  else if (configuration.root.kind === "stack") finder.unsure.add("It is a stack, whose files are not followed.");
  else {
    const loaded = await configuration.load();
    finder.addErrors(loaded);
    finder.addTrees(loaded);
    // The dialect is a setting of the workspace. Where it could matter, what either reading uses counts.
    const hasTofuFiles = (await configuration.parts()).some(({ directory }) =>
      fileNamesIn(directory).some((name) => /\.tofu(\.json)?$/.test(name)),
    );
    for (const dialect of hasTofuFiles ? dialects : []) {
      if (dialect !== configuration.dialect) finder.addTrees(await configuration.loadAs(dialect));
    }
  }
  const uses = files.throughLinks([...finder.uses.values()]);
  const possible = files.throughLinks(Array.from(finder.reach, (path) => ({ path, why: "" })));
  return {
    uses,
    paths: files.pathsOf([...uses, ...possible]),
    modules: [...finder.modules],
    unsure: [...finder.unsure],
  };
}

class UseFinder {
  readonly uses = new Map<string, Use>();
  readonly modules = new Set<string>();
  readonly unsure = new Set<string>();
  /** The directories in which the paths that are not constant start. */
  readonly reach = new Set<string>();
  /** What does not count just for lying below one of the root's directories. */
  private readonly foreign: readonly string[];

  constructor(
    private readonly entry: ManifestEntry,
    private readonly manifest: Manifest,
    private readonly workingDirectory: string,
  ) {
    const variableFiles = ({ directory, varFiles }: ManifestEntry): string[] =>
      varFiles.flatMap((file) => normalPath(posix.join(directory, file)) ?? []);
    this.foreign = [
      MANIFEST_NAME,
      ...manifest.workspaces.flatMap(({ directory }) => normalPath(directory) ?? []),
      ...manifest.workspaces.flatMap(variableFiles).filter((path) => !AUTOMATIC_VARIABLE_FILE.test(path)),
    ];
    for (const path of variableFiles(entry)) this.add({ path, why: "is one of its variable files" });
    for (const directory of [workingDirectory, join(manifest.root, entry.directory)]) {
      this.addModule(directory, "lies in its directory");
    }
    for (const pattern of entry.watch) {
      const why = `it watches ${pattern}`;
      for (const use of globUses("", pattern, { why })) this.add(use);
      this.add({ path: normalPath(pattern) ?? "", why, isGuess: true });
    }
  }

  addErrors({ diagnostics, options }: LoadedRoot): void {
    const error = diagnostics.find(({ severity, code }) => severity === "error" && code !== "module_not_installed");
    if (!error) return;
    const place = error.subject ? ` in ${this.placeOf(error.subject, options.root)}` : "";
    this.unsure.add(`It does not load here (${error.summary}${place}), so it may use any file.`);
  }

  addTrees({ trees, options }: LoadedRoot): void {
    for (const tree of trees) this.addTree(tree, (range) => this.placeOf(range, options.root));
  }

  private addTree({ modules, inputs }: Tree, placeOf: (range: Range) => string): void {
    const places = { workingDirectory: this.workingDirectory, readableDirectories: [this.manifest.root] };
    const settings = { workspace: this.entry.terraformWorkspace, laterIsUnknown: true };
    const likely = earlyEvaluator(inputs, places, settings);
    // The workspace's own variables win over every file and default, and only the service has them.
    const unknown: InputValue = { value: dynamicValue, origin: "the workspace's variables" };
    const names = [...(modules[0]?.module.variables.keys() ?? [])];
    const certain = earlyEvaluator(new Map(names.map((name) => [name, unknown])), places, settings);
    for (const node of modules) {
      const directory = resolve(this.workingDirectory, node.directory);
      // A remote module counts the same whether or not a stock CLI has installed it here.
      if (relativePath(this.manifest.root, directory).split("/").includes(".terraform")) continue;
      this.addModule(directory);
      const values = new StaticValues(certain, node);
      this.addSources(values, directory, placeOf);
      this.addReads(values, placeOf);
      for (const { path, range } of namedPathsOf(new StaticValues(likely, node))) this.addNamed(path, range, placeOf);
    }
  }

  /** As they are written, since one may lead through a link or to nothing. */
  private addSources(values: StaticValues, directory: string, placeOf: (range: Range) => string): void {
    for (const { name, source, range } of values.node.module.calls.values()) {
      const value = values.value(source);
      if (value.kind === "string" && /^\.\.?[/\\]/.test(value.value)) {
        this.addModule(resolve(directory, value.value.replaceAll("\\", "/")));
      } else if (value.kind === "unknown" && /^(\.|$)/.test(value.refinements.prefix)) {
        this.unsure.add(
          `The source of the module "${name}" in ${placeOf(range)} is not constant, so it may use any file.`,
        );
      }
    }
  }

  private addReads(values: StaticValues, placeOf: (range: Range) => string): void {
    for (const read of fileReadsOf(values)) {
      const place = placeOf(read.range);
      if (read.kind === "computed") {
        this.unsure.add(`${place} reads a path that is not constant, so it may use any file.`);
        const start = read.prefix === "" ? undefined : this.inRepository(posix.dirname(`${read.prefix}x`));
        this.reach.add(start ?? "");
        continue;
      }
      const why = `${place} reads it`;
      const path = this.inRepository(read.path);
      // A run cannot read outside the repository.
      if (path === undefined) continue;
      for (const use of read.pattern === undefined ? [{ path, why }] : globUses(path, read.pattern, { why }))
        this.add(use);
    }
  }

  private addNamed(text: string, range: Range, placeOf: (range: Range) => string): void {
    const path = this.inRepository(text);
    if (path === undefined || this.modules.has(path)) return;
    const use = { why: `${placeOf(range)} names it`, isGuess: true };
    for (const each of path.includes("*") ? globUses("", path, use) : [{ ...use, path }]) this.add(each);
  }

  private addModule(directory: string, why?: string): void {
    const path = this.inRepository(directory);
    if (path === undefined || this.modules.has(path)) return;
    this.modules.add(path);
    const except = this.foreign.filter((other) => other !== path && isWithin(other, path));
    this.add({ path, why: why ?? `it calls the module ${path || "."}`, except });
  }

  private add(use: Use): void {
    const key = JSON.stringify([use.path, use.glob?.text, use.except?.length, use.isGuess]);
    if (!this.uses.has(key)) this.uses.set(key, use);
  }

  private inRepository(path: string): string | undefined {
    return normalPath(relativePath(this.manifest.root, resolve(this.workingDirectory, path)));
  }

  private placeOf({ file, start }: Range, top: string): string {
    return `${relativePath(this.manifest.root, join(top, file.name))} line ${lineAt(file, start).number}`;
  }
}

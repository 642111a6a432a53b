import { realpathSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import type { LoadedRoot, Root } from "../../check/trees.js";
import { configurationFiles, decodeFile } from "../../engine/config/files.js";
import type { InputSources } from "../../engine/config/inputs.js";
import type { ParsedDirectories } from "../../engine/config/load.js";
import { type Dialect, defaultDialect } from "../../engine/dialect.js";
import type { BackendAddress } from "../../providers/backends/address.js";
import { isLeftover } from "../../sources/bundles/read.js";
import { isStackFile } from "../../stacks/config/file-names.js";
import { CommandError } from "../command-error.js";
import { listNamedDirectory, readNamedFile } from "../files.js";

/**
 * A root module or stack as it lies on this machine, with the files that an upload would leave out.
 *
 * It is loaded only when a check needs it, since that doubles the parsing of a run. Its errors are the run's to report.
 */
export class LocalConfiguration {
  private loaded: Promise<LoadedRoot> | undefined;

  private constructor(
    readonly root: Root,
    readonly dialect: Dialect,
    private readonly files: readonly string[],
    private readonly inputs: InputSources,
    private readonly parsed: ParsedDirectories | undefined,
  ) {}

  /** The service would refuse a directory without one too, but only after the upload: of a home directory, perhaps. */
  static at(
    given: string,
    inputs: InputSources,
    dialect: Dialect = defaultDialect,
    parsed?: ParsedDirectories,
  ): LocalConfiguration {
    const entries = listNamedDirectory(given).filter(({ name }) => !isLeftover(name));
    const [lone, ...others] = entries;
    // The service looks inside a lone folder.
    const isWrapper = others.length === 0 && lone?.isDirectory() === true;
    const directory = realpathSync(isWrapper ? join(given, lone.name) : given);
    const names = fileNamesIn(directory);
    const { ordinary, overrides } = configurationFiles(directory, names, dialect);
    const files = [...ordinary, ...overrides];
    const kind = ordinary.length === 0 && names.some(isStackFile) ? "stack" : "module";
    if (files.length > 0 || kind === "stack")
      return new LocalConfiguration({ kind, directory }, dialect, files, inputs, parsed);
    throw new CommandError(
      `"${given}" has no configuration files. Name the root module's directory; \`plinth check\` lists those below.`,
    );
  }

  load(): Promise<LoadedRoot> {
    this.loaded ??= this.loadAs(this.dialect);
    return this.loaded;
  }

  async loadAs(dialect: Dialect): Promise<LoadedRoot> {
    const { root, inputs, parsed } = this;
    const { loadRoot } = await import("../../check/trees.js");
    return loadRoot(root, parse(root.directory).root, inputs, dialect, parsed);
  }

  /** The root, and the modules and stacks that it calls, directly or not. */
  async parts(): Promise<Root[]> {
    return [this.root, ...(await this.load()).called];
  }

  /** The root module's `cloud` block or `local` backend, if that is the kind it has. */
  async backend(kind: "cloud" | "local"): Promise<BackendAddress | undefined> {
    const opening = kind === "cloud" ? /\bcloud\b/ : /\bbackend\b[^=]*?\blocal\b/;
    const mentions = (path: string): boolean => {
      const isFile = statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
      return isFile && opening.test(decodeFile(path, readNamedFile(path, "The file")).text);
    };
    if (!this.files.some(mentions)) return undefined;
    const backend = (await this.load()).trees[0]?.backend;
    return backend?.backend === kind ? backend : undefined;
  }
}

/** None if the directory is not there. */
export function fileNamesIn(directory: string): string[] {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return [];
  return listNamedDirectory(directory).flatMap((entry) =>
    entry.isDirectory() || isLeftover(entry.name) ? [] : entry.name,
  );
}

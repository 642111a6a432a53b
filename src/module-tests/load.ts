import { realpathSync, statSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { leftOutLinkOn } from "../base/left-out-link.js";
import { messageOf } from "../base/thrown.js";
import type { Configuration } from "../engine/config/configuration.js";
import type { Encryption } from "../engine/config/encryption.js";
import { Package, relativePath, unreadableFile } from "../engine/config/files.js";
import { automaticVariableFiles, gatherInputs, type InputSources, type InputValue } from "../engine/config/inputs.js";
import { fetchModule, type LoadOptions, loadConfiguration } from "../engine/config/load.js";
import { defaultDialect } from "../engine/dialect.js";
import type { Body } from "../language/syntax/ast.js";
import { CodedError, diagnosticCodeOf } from "../language/syntax/coded-error.js";
import { appendDiagnostics, type Diagnostic, errorAt, hasErrors, warningAt } from "../language/syntax/diagnostic.js";
import { parseFile } from "../language/syntax/parse.js";
import type { Range } from "../language/syntax/source.js";
import { didYouMean } from "../language/syntax/suggest.js";
import { decodeTestFile } from "./decode/file.js";
import { TEST_DIRECTORY, testFileNames } from "./file-names.js";
import { mapModules } from "./module-tree.js";
import type { HelperModule, RunBlock, TestFile } from "./test-file.js";
import { mentionedVariables, untypedVariable } from "./variables.js";

export interface TestLoadOptions extends LoadOptions {
  /** Only these files run. Each is relative to the root module. */
  readonly filter?: readonly string[] | undefined;
  /** Where test files lie besides the root module, and relative to it. By default `tests`. */
  readonly testDirectory?: string | undefined;
}

/** The root module or a helper module. Within one test file, the runs of one subject share a state. */
export interface Subject {
  /** `.` for the root module; otherwise the helper's directory or its remote source. */
  readonly name: string;
  readonly configuration: Configuration;
  readonly encryption: Encryption | undefined;
  /** What the environment, the variable files and the caller give. Test files' own variables win over them. */
  readonly inputs: ReadonlyMap<string, InputValue>;
}

export interface TestSuite {
  readonly files: readonly TestFile[];
  readonly root: Subject;
  readonly helpers: ReadonlyMap<RunBlock, Subject>;
}

export interface TestLoadResult {
  /** Absent when there is an error. */
  readonly suite: TestSuite | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

/** Reads the test files and every module that they run. Throws `FileError` if a directory or a file cannot be read. */
export function loadTests(options: TestLoadOptions): Promise<TestLoadResult> {
  return new TestLoader(options).load();
}

export interface TestParts {
  readonly files: readonly TestFile[];
  readonly helpers: readonly Subject[];
  readonly diagnostics: readonly Diagnostic[];
}

/** As `loadTests`, for a caller that has loaded the root module itself. There may be no test files. */
export function loadTestParts(options: TestLoadOptions): Promise<TestParts> {
  return new TestLoader(options).loadParts();
}

/** Each subject once, the root first. */
export function subjectsOf({ root, helpers }: TestSuite): Subject[] {
  return [...new Set([root, ...helpers.values()])];
}

class TestLoader {
  private readonly diagnostics: Diagnostic[] = [];
  private readonly bundle: Package;
  private readonly directory: string;
  /** As it was given. `testDirectory` is the same resolved, if it exists. */
  private readonly folder: string;
  private readonly testDirectory: string | undefined;
  private readonly sources: InputSources;
  private readonly subjects = new Map<string, Subject | undefined>();
  private mentioned: ReadonlySet<string> = new Set();

  constructor(private readonly options: TestLoadOptions) {
    const root = realpathSync.native(options.root);
    this.bundle = new Package(root, root);
    this.directory = this.bundle.resolve(resolve(root, options.directory ?? "."));
    this.folder = options.testDirectory ?? TEST_DIRECTORY;
    const tests = join(this.directory, this.folder);
    // Resolving a left-out link or a path outside the bundle gives the error that names it.
    const isOutside = this.bundle.nameOf(tests).split("/")[0] === "..";
    this.testDirectory =
      isOutside || leftOutLinkOn(tests) || statSync(tests, { throwIfNoEntry: false })?.isDirectory()
        ? this.bundle.resolve(tests)
        : undefined;
    const testVariables =
      this.testDirectory && this.testDirectory !== this.directory
        ? automaticVariableFiles(this.bundle, this.testDirectory)
        : [];
    this.sources = { ...options.inputs, varFiles: [...testVariables, ...(options.inputs?.varFiles ?? [])] };
  }

  async load(): Promise<TestLoadResult> {
    const { diagnostics } = this;
    const files = this.findFiles().flatMap((path) => this.readFile(path) ?? []);
    if (files.length === 0 && !hasErrors(diagnostics)) {
      const detail = `Neither the root module's directory nor its "${this.folder}" folder holds a .tftest.hcl file.`;
      diagnostics.push(errorAt(undefined, "no_test_files", "No test files", detail));
    }
    if (hasErrors(diagnostics)) return { suite: undefined, diagnostics };
    this.mentioned = new Set(files.flatMap(mentionedVariables));
    const root = await this.loadSubject(".", ".", []);
    if (!root) return { suite: undefined, diagnostics };
    this.subjects.set(".", root);
    const suite = { files, root, helpers: await this.loadHelpers(files) };
    // A given value is undeclared only if no module and no test file knows its name.
    const declared = subjectsOf(suite).flatMap(({ configuration }) => [...configuration.root.module.variables.keys()]);
    this.gather(root.configuration, [...declared, ...this.mentioned], diagnostics);
    return { suite: hasErrors(diagnostics) ? undefined : suite, diagnostics };
  }

  async loadParts(): Promise<TestParts> {
    const { diagnostics } = this;
    const files = this.findFiles().flatMap((path) => this.readFile(path) ?? []);
    this.subjects.set(".", undefined);
    const helpers = hasErrors(diagnostics) ? [] : new Set((await this.loadHelpers(files)).values());
    return { files, helpers: [...helpers], diagnostics };
  }

  private async loadHelpers(files: readonly TestFile[]): Promise<Map<RunBlock, Subject>> {
    const helpers = new Map<RunBlock, Subject>();
    for (const run of files.flatMap(({ runs }) => runs)) {
      const subject = run.module && (await this.helper(run.module));
      if (subject) helpers.set(run, subject);
    }
    return helpers;
  }

  private findFiles(): string[] {
    const { bundle, directory, folder, testDirectory, diagnostics } = this;
    const { dialect = defaultDialect } = this.options;
    const inFolder = testDirectory ? testFileNames(bundle.list(testDirectory), dialect) : [];
    const found = [
      ...testFileNames(bundle.list(directory), dialect),
      ...inFolder.map((name) => posix.join(folder, name)),
    ];
    const paths = [...new Set(found)].sort();
    if (!testDirectory && posix.join(folder, ".") !== TEST_DIRECTORY) {
      const hint = posix.isAbsolute(folder) ? " The path starts at the root module, so it cannot be absolute." : "";
      const detail = `The root module has no directory ${JSON.stringify(folder)}.${hint}`;
      diagnostics.push(warningAt(undefined, "no_test_files", "Test directory does not exist", detail));
    }
    const wanted = new Set(this.options.filter?.map((path) => posix.normalize(path)));
    for (const path of wanted) {
      if (paths.includes(path)) continue;
      const namesake = paths.find((each) => posix.basename(each) === posix.basename(path));
      const hint = namesake === undefined ? didYouMean(path, paths) : ` Did you mean ${JSON.stringify(namesake)}?`;
      const detail = `The filter names ${JSON.stringify(path)}, which is not a test file of the root module or its test directory, ${JSON.stringify(folder)}.${hint}`;
      diagnostics.push(errorAt(undefined, "unknown_test_file", "Unknown test file", detail));
    }
    return paths.filter((path) => wanted.size === 0 || wanted.has(path));
  }

  private readFile(path: string): TestFile | undefined {
    const body = this.parse(join(this.directory, path));
    return body && decodeTestFile(path, body, (source, range) => this.mockFiles(source, range), this.diagnostics);
  }

  private parse(path: string): Body | undefined {
    const parsed = parseFile(this.bundle.read(path));
    appendDiagnostics(this.diagnostics, parsed.diagnostics);
    return hasErrors(parsed.diagnostics) ? undefined : parsed.body;
  }

  /** `source` is relative to the root module, wherever the test file lies. */
  private mockFiles(source: string, range: Range): Body[] {
    try {
      const directory = this.bundle.resolve(resolve(this.directory, source));
      const names = this.bundle.list(directory).filter((name) => /^[^.].*\.tfmock\.(hcl|json)$/s.test(name));
      return names.flatMap((name) => this.parse(join(directory, name)) ?? []);
    } catch (error) {
      this.diagnostics.push({ ...unreadableFile("Unreadable mock source", error), subject: range });
      return [];
    }
  }

  private async helper(module: HelperModule): Promise<Subject | undefined> {
    const { source, version, range } = module;
    const local = /^\.\.?(\/|$)/.test(source);
    try {
      if (local && version !== undefined) {
        throw new CodedError("invalid_module_version", "Only a module from a registry has versions.");
      }
      const name = local ? this.localDirectory(source) : [source, version].join(" ").trim();
      if (!this.subjects.has(name)) {
        // No module call can have this name, so what a helper fetches is kept apart from the root's modules.
        const callPath = [`${this.subjects.size}-test`];
        const directory = local ? name : await this.fetch(module, callPath);
        this.subjects.set(name, await this.loadSubject(name, directory, callPath));
      }
      return this.subjects.get(name);
    } catch (error) {
      const reason = messageOf(error);
      this.diagnostics.push(
        errorAt(
          range,
          diagnosticCodeOf(error, "source_unavailable"),
          "Unavailable module",
          `The run's module cannot be loaded. ${reason}`,
        ),
      );
      return undefined;
    }
  }

  private localDirectory(source: string): string {
    return relativePath(this.directory, this.bundle.resolve(resolve(this.directory, source)));
  }

  private async fetch({ source, version }: HelperModule, callPath: readonly string[]): Promise<string> {
    const resolved = await fetchModule(this.options, { source, version, callPath });
    return relativePath(this.directory, join(resolved.packageDirectory, resolved.subdirectory));
  }

  /** `directory` is relative to the root module, which stays the working directory whatever module runs. */
  private async loadSubject(name: string, directory: string, prefix: readonly string[]): Promise<Subject | undefined> {
    const { resolveModule, prefetchModule, workspace, root, dialect } = this.options;
    const varFiles = this.sources.varFiles?.map((path) => resolve(this.directory, path));
    const loaded = await loadConfiguration({
      root,
      directory: this.bundle.nameOf(join(this.directory, directory)),
      dialect,
      workspace,
      inputs: { ...this.sources, varFiles, shared: true },
      prefetchModule,
      resolveModule: resolveModule && ((call) => resolveModule({ ...call, callPath: [...prefix, ...call.callPath] })),
    });
    appendDiagnostics(this.diagnostics, loaded.diagnostics);
    if (!loaded.configuration) return undefined;
    const configuration = mapModules(loaded.configuration, (node) => ({
      directory: posix.join(directory, node.directory),
    }));
    // Problems with the values are reported once, when every module is known.
    return {
      name,
      configuration,
      encryption: loaded.encryption,
      inputs: this.gather(configuration, this.mentioned, []),
    };
  }

  private gather(
    { root }: Configuration,
    others: Iterable<string>,
    diagnostics: Diagnostic[],
  ): Map<string, InputValue> {
    const variables = new Map(root.module.variables);
    for (const name of others) if (!variables.has(name)) variables.set(name, untypedVariable(name));
    return gatherInputs({ bundle: this.bundle, directory: this.directory, variables }, this.sources, diagnostics);
  }
}

// Turns a directory and the flags of `plan` or `apply` into an upload and a run request.

import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Command } from "commander";
import { type Dialect, defaultDialect } from "../base/dialects.js";
import { isLogVariable } from "../base/log-variables.js";
import type { Variables } from "../base/setting-reader.js";
import type { RunRequest } from "../client/operations.js";
import type { LocalConfiguration } from "./checkout/local-configuration.js";
import type { Upload } from "./checkout/upload.js";
import { CommandError } from "./command-error.js";
import { readNamedFile } from "./files.js";
import { assignment, collect, dialectFlag, trueOrFalse, wholeNumber } from "./flags.js";

type VariableFlag = { readonly name: string; readonly text: string } | { readonly file: string };

export interface SubmissionFlags {
  readonly root?: string;
  readonly dialect?: Dialect;
  /** Both `-var` and `-var-file`, in the order given. */
  readonly var?: readonly VariableFlag[];
  readonly env?: string[];
  readonly target?: string[];
  readonly exclude?: string[];
  readonly replace?: string[];
  readonly invoke?: string[];
  readonly destroy?: boolean;
  readonly refreshOnly?: boolean;
  readonly refresh?: boolean;
  readonly minimalRefresh?: boolean;
  readonly parallelism?: number;
  readonly upgrade?: boolean;
  readonly message?: string;
  readonly label?: readonly [name: string, value: string][];
  readonly defer?: boolean;
  readonly deployment?: string;
}

export interface Submission {
  readonly configuration: LocalConfiguration;
  readonly upload: Upload;
  readonly request: RunRequest;
}

/** The service refuses each of these by name where there is no plan to shape. */
export const PLAN_FLAGS = [
  "--target",
  "--exclude",
  "--replace",
  "--invoke",
  "--destroy",
  "--refresh-only",
  "--refresh",
  "--minimal-refresh",
  "--defer",
];

export function hideFlags(command: Command, flags: readonly string[]): Command {
  for (const option of command.options) if (flags.includes(option.long ?? "")) option.hideHelp();
  return command;
}

/** The flags that an approval takes too. */
export function addInputFlags(command: Command): Command {
  const addValue = (flag: string, earlier: readonly VariableFlag[] = []): VariableFlag[] => {
    const [name, text] = assignment(flag);
    return [...earlier, { name, text }];
  };
  return command
    .option("--var <name=value>", "set a variable", addValue)
    .option("--env <name[=value]>", "pass an environment variable to providers and provisioners", collect);
}

export function addSubmissionFlags(command: Command): Command {
  const addFile = (file: string): Command =>
    command.setOptionValue("var", [...(command.getOptionValue("var") ?? []), { file }]);
  const addLabel = (text: string, earlier: readonly string[][] = []): string[][] => [...earlier, assignment(text)];
  return addInputFlags(command)
    .argument("[directory]", "the root module", ".")
    .option("--var-file <file>", "set variables from a file")
    .on("option:var-file", addFile)
    .option("--root <directory>", "upload this directory, which holds the root module and the modules that it calls")
    .addOption(dialectFlag("the workspace's"))
    .option("--target <address>", "plan only this and what it depends on", collect)
    .option("--exclude <address>", "plan all but this and what depends on it", collect)
    .option("--replace <address>", "replace this instance", collect)
    .option("--invoke <address>", "invoke this action, and change no object", collect)
    .option("--destroy", "delete every object")
    .option("--refresh-only", "only bring the state up to date with the remote objects")
    .option("--refresh <bool>", "read the remote objects first (default: true)", trueOrFalse)
    .option("--minimal-refresh", "read only the remote objects that would change")
    .option("--parallelism <count>", "provider operations at once (default: 10, and reads widen up to 64)", wholeNumber)
    .option("--upgrade", "take the newest provider versions that match")
    .option("--defer", "leave what cannot be planned yet to a later round")
    .option("--deployment <name>", "the deployment of a stack")
    .option("--message <text>", "a note to keep with the run")
    .option("--label <name=value>", "a label to keep with the run, such as the commit", addLabel);
}

/** Credentials and ephemeral variables, which win over those that the plan was given. */
export function freshInputs(
  flags: SubmissionFlags,
  env: Variables,
): Required<Pick<RunRequest, "textVariables" | "env">> {
  const values = (flags.var ?? []).flatMap((flag) => ("name" in flag ? [[flag.name, flag.text]] : []));
  return { textVariables: Object.fromEntries(values), env: passedEnvironment(flags.env ?? [], env) };
}

export async function prepareSubmission(
  directory: string,
  flags: SubmissionFlags,
  env: Variables,
): Promise<Submission> {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new CommandError(`"${directory}" is not a directory.`);
  }
  const { optionConflicts } = await import("../engine/run-options.js");
  const [conflict] = optionConflicts({ minimalRefresh: flags.minimalRefresh, refresh: flags.refresh });
  if (conflict !== undefined) throw new CommandError(conflict);
  const root = flags.root ?? directory;
  const rootModule = pathInside(root, directory);
  if (rootModule === undefined) throw new CommandError(`"${directory}" is not inside the --root "${root}".`);

  const { values, files } = await readVariableFlags(root, flags.var ?? []);
  const { repositoryOf } = await import("./checkout/git-ignored.js");
  const request: RunRequest = {
    directory: rootModule,
    bundlePath: pathInside(repositoryOf(resolve(root)) ?? ".", root),
    dialect: flags.dialect,
    mode: flags.destroy ? "destroy" : flags.refreshOnly ? "refresh-only" : "normal",
    textVariables: Object.fromEntries(values),
    varFiles: files.map(([path]) => relative(join("/", rootModule), join("/", path))),
    env: passedEnvironment(flags.env ?? [], env),
    targets: flags.target,
    excludes: flags.exclude,
    replace: flags.replace,
    invoke: flags.invoke,
    refresh: flags.minimalRefresh ? "minimal" : flags.refresh,
    parallelism: flags.parallelism,
    upgrade: flags.upgrade,
    message: flags.message,
    labels: flags.label && Object.fromEntries(flags.label),
    defer: flags.defer,
    deployment: flags.deployment,
  };
  const { LocalConfiguration } = await import("./checkout/local-configuration.js");
  const { Upload } = await import("./checkout/upload.js");
  const { listDirectory } = await import("../sources/bundles/pack.js");
  // A module's source may depend on a variable.
  const configuration = LocalConfiguration.at(
    directory,
    {
      env: new Map(Object.entries(request.env ?? {})),
      varFiles: (flags.var ?? []).flatMap((flag) => ("file" in flag ? resolve(flag.file) : [])),
      variables: new Map(Array.from(values, ([name, text]) => [name, { kind: "text", text }])),
    },
    flags.dialect ?? defaultDialect,
  );
  return { configuration, upload: await Upload.of(listDirectory(root), [configuration], new Map(files)), request };
}

export function pathInside(root: string, path: string): string | undefined {
  const inside = relative(resolve(root), resolve(path));
  return inside.split(sep)[0] === ".." || isAbsolute(inside) ? undefined : inside.replaceAll(sep, "/") || ".";
}

/** The files travel in the bundle, even from outside it, so that their errors have a file and a line. */
async function readVariableFlags(
  root: string,
  flags: readonly VariableFlag[],
): Promise<{ values: Map<string, string>; files: [path: string, content: Buffer][] }> {
  const values = new Map<string, string>();
  const files: [string, Buffer][] = [];
  for (const flag of flags) {
    if ("name" in flag) {
      values.set(flag.name, flag.text);
      continue;
    }
    const content = readNamedFile(flag.file, "The variable file");
    const folder = pathInside(root, dirname(flag.file)) ?? `.var-files/${files.length}`;
    files.push([join(folder, basename(flag.file)), content]);
    // The last flag wins, but for the service a value wins over every file.
    if (values.size > 0) for (const name of await namesIn(flag.file, content)) values.delete(name);
  }
  return { values, files };
}

/** A file that does not parse is left for the run to report. */
async function namesIn(name: string, content: Buffer): Promise<Iterable<string>> {
  const { parseFile } = await import("../language/syntax/parse.js");
  const { readAttributes } = await import("../language/syntax/body.js");
  const { decodeFile } = await import("../engine/config/files.js");
  return readAttributes(parseFile(decodeFile(name, content)).body, []).keys();
}

/** `TF_VAR_` variables and `TF_LOG` always go along, as they would reach a local CLI. Nothing else does unless it is named. */
function passedEnvironment(named: readonly string[], env: Variables): Record<string, string> {
  const passed = new Map<string, string>();
  for (const item of [
    ...Object.keys(env).filter((name) => name.startsWith("TF_VAR_") || isLogVariable(name)),
    ...named,
  ]) {
    const [name = "", ...rest] = item.split("=");
    const value = rest.length > 0 ? rest.join("=") : env[name];
    if (value === undefined) throw new CommandError(`--env ${name}: that environment variable is not set.`);
    passed.set(name, value);
  }
  return Object.fromEntries(passed);
}

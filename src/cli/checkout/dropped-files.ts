import { basename, join } from "node:path";
import type { Root } from "../../check/trees.js";
import { configurationFiles, Package, relativePath } from "../../engine/config/files.js";
import { automaticVariableFiles } from "../../engine/config/inputs.js";
import type { Dialect } from "../../engine/dialect.js";
import { TEST_DIRECTORY, testFileNames } from "../../module-tests/file-names.js";
import type { Listing } from "../../sources/bundles/pack.js";
import { lockFileName } from "../../sources/providers/lock-file.js";
import { isStackFile } from "../../stacks/config/file-names.js";
import { CommandError } from "../command-error.js";
import { firstFew } from "./first-few.js";
import { fileNamesIn, type LocalConfiguration } from "./local-configuration.js";

export interface WantedTests {
  readonly withTests: boolean;
  readonly testDirectory?: string | undefined;
}

/**
 * Stops if `.terraformignore` drops a file that a run reads without being told to.
 *
 * `logs*` is meant for log files, but also matches `logs.tf`. The run would see a whole, valid module without those
 * resources, and delete them. A file that the configuration names needs no check, since the run fails without it.
 *
 * `added` are the paths that are sent whatever the patterns say.
 */
export async function checkNothingIsDropped(
  listing: Listing,
  added: ReadonlySet<string>,
  configuration: LocalConfiguration,
  { withTests, testDirectory = TEST_DIRECTORY }: WantedTests,
): Promise<void> {
  const { directory } = configuration.root;
  const { dialect } = configuration;
  const wanted = [
    ...(await configuration.parts()).flatMap((part) => filesOf(part, dialect)),
    ...settingFiles(configuration.root),
    ...(withTests ? [directory, join(directory, testDirectory)].flatMap((each) => testFiles(each, dialect)) : []),
  ];
  const dropped = wanted.flatMap((file) => {
    const path = relativePath(listing.root, file);
    // The run reports a module outside the upload. An installed copy of a remote one is never sent.
    if (path.startsWith("../") || path.split("/").includes(".terraform")) return [];
    if (listing.entries.has(path) || added.has(path)) return [];
    const pattern = listing.patternFor(path) ?? "!";
    // Runs keep their workspace's provider versions, so one may choose to go without a lock file.
    const isChosen = basename(path) === lockFileName && basename(pattern) === lockFileName;
    return pattern.startsWith("!") || isChosen ? [] : { path, pattern };
  });
  if (dropped.length === 0) return;
  const others = listing.excluded.filter((other) => !dropped.some(({ path }) => path === other));
  const alsoLeftOut = [...new Set(dropped.map(({ pattern }) => pattern))].flatMap((pattern) => {
    const paths = others.filter((path) => listing.patternFor(path) === pattern);
    return paths.length > 0 ? `"${pattern}" also leaves out ${firstFew(paths)}.` : [];
  });
  throw new CommandError(
    [
      ".terraformignore leaves out files of the configuration, and a plan without them could delete objects:",
      ...new Set(dropped.map(({ path, pattern }) => `  ${path}, by the pattern "${pattern}"`)),
      ...alsoLeftOut,
      'Narrow the pattern, since a line "!PATH" would bring back only that path. To go without such a file, move or rename it.',
    ].join("\n"),
  );
}

function filesOf({ kind, directory }: Root, dialect: Dialect): string[] {
  const names = fileNamesIn(directory);
  if (kind === "stack") return names.filter(isStackFile).map((name) => join(directory, name));
  const { ordinary, overrides } = configurationFiles(directory, names, dialect);
  return [...ordinary, ...overrides];
}

/** These count only in the root's directory. */
function settingFiles({ kind, directory }: Root): string[] {
  const variableFiles = kind === "module" ? automaticVariableFiles(new Package(directory, directory), directory) : [];
  return [...variableFiles, ...(fileNamesIn(directory).includes(lockFileName) ? [join(directory, lockFileName)] : [])];
}

function testFiles(directory: string, dialect: Dialect): string[] {
  return testFileNames(fileNamesIn(directory), dialect).map((name) => join(directory, name));
}

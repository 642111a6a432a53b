// Tells which local state files a root reads, so that an upload keeps those.
import { existsSync, realpathSync } from "node:fs";
import { join, posix, resolve, sep } from "node:path";
import { matches } from "../../base/wildcards.js";
import { fileReadsOf } from "../../check/file-reads.js";
import { namedPathsOf } from "../../check/named-paths.js";
import { localStateReadsOf } from "../../check/state-reads.js";
import { earlyEvaluator, StaticValues } from "../../check/static-values.js";
import type { LocalConfiguration } from "./local-configuration.js";

/**
 * A test for absolute paths. Where only a plan can tell which state a `terraform_remote_state` reads, it passes for
 * every one in the directory that the path is known to start in, but for no backup.
 */
export async function mayRead(
  configuration: LocalConfiguration,
  top: string,
): Promise<(path: string, isBackup: boolean) => boolean> {
  const workingDirectory = configuration.root.directory;
  const real = (path: string): string => {
    const absolute = resolve(workingDirectory, path);
    return existsSync(absolute) ? realpathSync(absolute) : absolute;
  };
  const [patterns, directories] = [new Set<string>(), new Set<string>()];
  const places = { workingDirectory, readableDirectories: [top] };
  for (const { modules, inputs } of (await configuration.load()).trees) {
    const early = earlyEvaluator(inputs, places, { workspace: undefined, laterIsUnknown: true });
    for (const values of modules.map((node) => new StaticValues(early, node))) {
      for (const read of localStateReadsOf(values)) {
        if (read.kind === "constant") patterns.add(real(read.path));
        else directories.add(read.prefix === "" ? top : real(posix.dirname(`${read.prefix}x`)));
      }
      // A file function, a provider or a command may be given one too.
      const named = [...fileReadsOf(values).filter((read) => read.kind === "constant"), ...namedPathsOf(values)];
      for (const { path } of named) if (path.includes(".tfstate")) patterns.add(real(path));
    }
  }
  return (path, isBackup) =>
    [...patterns].some((pattern) => matches(pattern, path)) ||
    (!isBackup && [...directories].some((directory) => path.startsWith(join(directory, sep))));
}

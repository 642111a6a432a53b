import { join, resolve } from "node:path";

/** Where a run is: nothing is inherited from this process. */
export interface RunContext {
  /** The whole environment. */
  readonly env: Readonly<Record<string, string>>;
  /** Relative paths start here. */
  readonly workingDirectory: string;
}

/** An absolute path for one that a configuration gives, where `~` is the run's home directory. */
export function localPath(path: string, { env, workingDirectory }: RunContext): string {
  const isInHome = path === "~" || path.startsWith("~/");
  return resolve(workingDirectory, isInHome && env.HOME !== undefined ? join(env.HOME, path.slice(1)) : path);
}

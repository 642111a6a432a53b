import { join, posix, sep } from "node:path";
import type { Listing } from "../../sources/bundles/pack.js";
import type { LocalConfiguration } from "./local-configuration.js";

const ENV_FILE = /^\.env(rc)?(\..+)?$/s;
const EXAMPLE = /\.(example|sample|template|dist)$/;

/**
 * The `.env` files that an upload leaves out.
 *
 * With `plinth plan live --root .`, the repository's `.env` and `web/.env.local` are somebody's credentials, and stay
 * here. `live/lambda/.env` is sent: it lies below a module, which may pack it into an archive. So is one that a line
 * such as `!web/.env` in `.terraformignore` asks for. `!web/` does not ask for it.
 */
export async function strayEnvFiles(
  listing: Listing,
  configurations: readonly LocalConfiguration[],
): Promise<string[]> {
  const isBelow = (directory: string, path: string): boolean =>
    join(listing.root, path).startsWith(join(directory, sep));
  const isAskedFor = (path: string): boolean => /^!(.*\/)?\.env[^/]*$/.test(listing.patternFor(path) ?? "");
  const candidates = [...listing.entries]
    .filter(([path, { kind }]) => kind !== "directory" && ENV_FILE.test(posix.basename(path)) && !EXAMPLE.test(path))
    .map(([path]) => path)
    .sort()
    .filter((path) => !configurations.some(({ root }) => isBelow(root.directory, path)) && !isAskedFor(path));
  if (candidates.length === 0) return [];
  const parts = (await Promise.all(configurations.map((each) => each.parts()))).flat();
  return candidates.filter((path) => !parts.some(({ directory }) => isBelow(directory, path)));
}

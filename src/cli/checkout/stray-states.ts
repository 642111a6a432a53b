/**
 * The local states that an upload leaves out. A state holds every secret of its root, and whoever may plan in a
 * workspace can read all of its bundle. With `plinth plan live/app --root .`:
 *
 *     live/app/terraform.tfstate          sent: it is the root's own, and goes to no other workspace
 *     live/db/terraform.tfstate           left out
 *     live/net/terraform.tfstate          sent if `app` reads it, as with `terraform_remote_state`
 *     live/net/terraform.tfstate.backup   left out even then
 *
 * The state of a root that `plinth.yaml` lists is left out in any case: it has moved, and its workspace answers the
 * readers. A line such as `!live/db/terraform.tfstate` in `.terraformignore` sends any of them.
 */

import { realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { isConfigurationName } from "../../base/configuration-files.js";
import type { Listing } from "../../sources/bundles/pack.js";
import { CommandError } from "../command-error.js";
import { findManifest } from "../repository/manifest.js";
import { LocalConfiguration } from "./local-configuration.js";
import { localStates } from "./local-state.js";

export const STATE_FILE = /\.tfstate(\.\d+)?(\.backup)?$/;
const BACKUP = /(\.\d+)?\.backup$/;

export async function strayStates(listing: Listing, configurations: readonly LocalConfiguration[]): Promise<string[]> {
  const moved = await statesOfListedRoots(configurations[0]?.root.directory ?? listing.root);
  const absolute = (path: string): string => join(listing.root, path);
  const hasMoved = (path: string): boolean =>
    moved.has(absolute(path)) || moved.has(absolute(path).replace(BACKUP, ""));
  // `!live/` does not ask for the states below it.
  const isAskedFor = (path: string): boolean => {
    const pattern = listing.patternFor(path) ?? "";
    return pattern.startsWith("!") && (/\.tfstate[^/]*$/.test(pattern) || pattern.endsWith(posix.basename(path)));
  };
  const files = [...listing.entries].flatMap(([path, { kind }]) => (kind === "file" ? path : []));
  const states = files.filter((path) => (STATE_FILE.test(path) || hasMoved(path)) && !isAskedFor(path)).sort();
  if (states.every(hasMoved)) return states;

  const [sole] = configurations.length === 1 ? configurations : [];
  const own = new Set((await sole?.parts())?.map(({ directory }) => directory));
  const modules = new Set(files.filter((path) => isConfigurationName(posix.basename(path))).map(posix.dirname));
  const isOwn = (path: string): boolean => {
    const directory = posix.dirname(path);
    return own.has(absolute(directory)) || (directory !== "." && !modules.has(directory) && isOwn(directory));
  };
  const { mayRead } = await import("./read-states.js");
  const readers = await Promise.all(configurations.map((each) => mayRead(each, listing.root)));
  const isRead = (path: string): boolean => readers.some((reads) => reads(absolute(path), BACKUP.test(path)));
  return states.filter((path) => hasMoved(path) || !(isOwn(path) || isRead(path)));
}

/** Absolute, and after links. A `local` backend's `path` can give a state any name. */
async function statesOfListedRoots(start: string): Promise<Set<string>> {
  const manifest = await findManifest(start);
  const found = new Set<string>();
  for (const directory of new Set(manifest?.workspaces.map((entry) => join(manifest.root, entry.directory)))) {
    try {
      for (const { path } of await localStates(LocalConfiguration.at(directory, {}), {})) found.add(realpathSync(path));
    } catch (error) {
      // A directory without configuration is for its own plan to report.
      if (!(error instanceof CommandError)) throw error;
    }
  }
  return found;
}

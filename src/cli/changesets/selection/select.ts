// Chooses the workspaces of a changeset from plinth.yaml. The service adds their readers.
import { join, resolve } from "node:path";
import type { InputSources } from "../../../engine/config/inputs.js";
import type { ParsedDirectories } from "../../../engine/config/load.js";
import { defaultDialect } from "../../../engine/dialect.js";
import type { Listing } from "../../../sources/bundles/pack.js";
import { LocalConfiguration } from "../../checkout/local-configuration.js";
import { CommandError } from "../../command-error.js";
import type { Manifest, ManifestEntry } from "../../repository/manifest.js";
import { changedRoots } from "./changed-roots.js";
import { changesSince } from "./git-changes.js";
import { type RootUses, usesOf } from "./root-uses.js";
import { RepositoryFiles } from "./uses.js";

export interface Criteria {
  readonly all?: boolean | undefined;
  readonly changedSince?: string | undefined;
  /** Whether to find each root's `paths`, by which an apply is compared with a preview. */
  readonly withPaths: boolean;
  readonly inputs: InputSources;
}

export interface ListedRoot {
  readonly entry: ManifestEntry;
  /** The error if its directory has none. */
  readonly configuration: LocalConfiguration | CommandError;
  /** Empty if it is not selected. */
  readonly reasons: readonly string[];
  readonly paths: readonly string[] | undefined;
}

export interface SelectedRoots {
  readonly roots: readonly ListedRoot[];
  /** What has changed and will not be planned. */
  readonly notes: readonly string[];
}

export async function selectRoots(manifest: Manifest, listing: Listing, criteria: Criteria): Promise<SelectedRoots> {
  const { all, changedSince, withPaths, inputs } = criteria;
  const changes = changedSince === undefined ? undefined : changesSince(manifest.root, changedSince);
  const parsed: ParsedDirectories = new Map();
  const listed = manifest.workspaces.map((entry) => ({
    entry,
    configuration: configurationOf(join(manifest.root, entry.directory), entry, inputs, parsed),
  }));
  const files = new RepositoryFiles(listing.entries);
  const uses = new Map<string, RootUses>();
  for (const { entry, configuration } of changes || withPaths ? listed : []) {
    const usable = configuration instanceof CommandError ? undefined : configuration;
    uses.set(entry.name, await usesOf(entry, usable, manifest, files));
  }
  const changed = changes && changedRoots(manifest, uses, files, changes);
  const roots = listed.map(({ entry, configuration }) => ({
    entry,
    configuration,
    reasons: all ? ["All workspaces were asked for."] : (changed?.reasons.get(entry.name) ?? []),
    paths: uses.get(entry.name)?.paths,
  }));
  return { roots, notes: changed?.notes ?? [] };
}

function configurationOf(
  directory: string,
  entry: ManifestEntry,
  inputs: InputSources,
  parsed: ParsedDirectories,
): LocalConfiguration | CommandError {
  const varFiles = entry.varFiles.map((file) => resolve(directory, file));
  try {
    return LocalConfiguration.at(directory, { ...inputs, varFiles, shared: true }, defaultDialect, parsed);
  } catch (error) {
    if (error instanceof CommandError) return error;
    throw error;
  }
}

import { posix } from "node:path";
import { addressOfBlock } from "../../engine/config/backend.js";
import { constantValue } from "../../engine/config/blocks/arguments.js";
import { decodeSettings } from "../../engine/config/blocks/settings.js";
import { configurationFiles, decodeFile } from "../../engine/config/files.js";
import { type Dialect, defaultDialect } from "../../engine/dialect.js";
import type { Block } from "../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../language/syntax/body.js";
import { parseFile } from "../../language/syntax/parse.js";
import { type BackendAddress, inBundle } from "../../providers/backends/address.js";
import type { ArchiveLimits } from "../../sources/bundles/archive.js";
import { openBundle } from "../../sources/bundles/bundle.js";
import { resolveInTree } from "../../sources/bundles/links.js";
import { readArchive } from "../../sources/bundles/read.js";
import { readBundle } from "../store/bundles.js";
import { dialectOf, type RunRecord } from "../store/run-record.js";
import type { Store } from "../store/store.js";

const FILE = bodyShape({ blocks: { terraform: 0 } });

/** A stored bundle was held to the limits when it was uploaded. */
const unlimited: ArchiveLimits = { files: Number.POSITIVE_INFINITY, unpackedBytes: Number.POSITIVE_INFINITY };

/**
 * The address in the root module of a run that has ended. A setting that uses a variable or a function is unknown:
 * the run's variables are gone, and a function such as `file` may run only in a runner's sandbox.
 */
export async function backendInBundle(
  store: Store,
  { bundleId, options }: RunRecord,
  workspace: string,
): Promise<BackendAddress | undefined> {
  const archive = bundleId === null ? undefined : await readBundle(store, bundleId);
  return archive && backendInArchive(archive, options.directory, workspace, dialectOf({ options }));
}

export async function backendInArchive(
  archive: Buffer,
  rootDirectory: string,
  workspace: string,
  dialect: Dialect = defaultDialect,
): Promise<BackendAddress | undefined> {
  const { tree, directory } = await openBundle(archive, rootDirectory, unlimited);
  const realPath = (path: string): string => {
    const resolved = resolveInTree(tree, path);
    return typeof resolved === "string" ? path : resolved.path || ".";
  };
  const terraformBlocks = (path: string): readonly Block[] => {
    const entry = tree.get(realPath(path));
    if (entry?.kind !== "file") return [];
    return readBody(parseFile(decodeFile(path, entry.content)).body, FILE, [], { partial: true }).blocks;
  };
  const root = realPath(directory);
  const names = [...tree.keys()].filter((path) => posix.dirname(path) === root).map((path) => posix.basename(path));
  const { ordinary, overrides } = configurationFiles(root, names.sort(), dialect);
  const { backend } = decodeSettings(ordinary.flatMap(terraformBlocks), overrides.flatMap(terraformBlocks), []);
  return backend && inBundle(addressOfBlock(backend, workspace, constantValue), directory);
}

export async function bundleHasDirectory(store: Store, { bundleId }: RunRecord, directory: string): Promise<boolean> {
  const archive = bundleId === null ? undefined : await readBundle(store, bundleId);
  return archive !== undefined && (await readArchive(archive, unlimited, { checkOnly: true })).tree.has(directory);
}

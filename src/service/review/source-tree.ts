import { createHash } from "node:crypto";
import { posix } from "node:path";
import { isConfigurationName } from "../../base/configuration-files.js";
import { remember } from "../../engine/collections.js";
import type { ArchiveLimits, FileTree } from "../../sources/bundles/archive.js";
import { openBundle } from "../../sources/bundles/bundle.js";
import { resolveInTree } from "../../sources/bundles/links.js";
import { lockFileName } from "../../sources/providers/lock-file.js";
import { DEPLOYMENT_FILE, STACK_FILE } from "../../stacks/config/file-names.js";

export const fileKinds = ["configuration", "variables", "other"] as const;
export type FileKind = (typeof fileKinds)[number];

/** Where a run looks in its bundle. */
export interface Layout {
  readonly directory: string;
  readonly varFiles: readonly string[];
}

/** A file, or a link. A link to a file has that file's content and mode, since that is what a run reads at its path. */
export interface TreeFile {
  readonly kind: FileKind;
  readonly content: Buffer | undefined;
  readonly executable: boolean;
  readonly linkTarget: string | undefined;
}

const VARIABLE_FILE = /\.(tf|tofu)vars(\.json)?$/;

/** A stored bundle was held to the limits when it was uploaded. */
const unlimited: ArchiveLimits = { files: Number.POSITIVE_INFINITY, unpackedBytes: Number.POSITIVE_INFINITY };

/** The files of one run's bundle, each with what it is to that run. */
export class SourceTree {
  readonly files = new Map<string, TreeFile>();
  /** The root module's directory, after links. It is `.` for the top. */
  readonly root: string;
  /** Where a path leads, after links. One that leads nowhere stays as it is. */
  readonly realPath: (path: string) => string;
  private readonly digests = new Map<Buffer, string>();

  static async open(archive: Buffer, { directory, varFiles }: Layout): Promise<SourceTree> {
    const opened = await openBundle(archive, directory, unlimited);
    return new SourceTree(opened.tree, { directory: opened.directory, varFiles });
  }

  private constructor(tree: FileTree, { directory, varFiles }: Layout) {
    const realPath = (path: string): string => {
      const resolved = resolveInTree(tree, path);
      return typeof resolved === "string" ? path : resolved.path || ".";
    };
    this.realPath = realPath;
    this.root = realPath(directory);
    const named = varFiles.flatMap((file) =>
      [directory, this.root].map((from) => posix.join(from, file).normalize("NFC")),
    );
    const holdingValues = new Set([...named, ...[...tree.keys()].filter(hasValuesByName)].map(realPath));
    for (const [path, entry] of tree) {
      if (entry.kind === "directory") continue;
      const real = entry.kind === "link" ? realPath(path) : path;
      const file = tree.get(real);
      // The root module's own files are loaded as configuration, so to name one as a variable file does not hide it.
      const isLoaded = posix.dirname(path) === this.root && real === path && isConfiguration(path);
      const holdsValues = holdingValues.has(real) && !isLoaded;
      this.files.set(path, {
        kind: holdsValues ? "variables" : isConfiguration(path) ? "configuration" : "other",
        content: file?.kind === "file" ? file.content : undefined,
        executable: file?.kind === "file" && (file.mode & 0o100) !== 0,
        linkTarget: entry.kind === "link" ? entry.target : undefined,
      });
    }
  }

  /** Remembered, since any number of links can lead to one large file. */
  digestOf({ content }: TreeFile): string | undefined {
    return content && remember(this.digests, content, () => createHash("sha256").update(content).digest("base64"));
  }
}

export function isConfiguration(path: string): boolean {
  const name = posix.basename(path);
  return isConfigurationName(name) || STACK_FILE.test(name) || name === lockFileName;
}

function hasValuesByName(path: string): boolean {
  const name = posix.basename(path);
  return VARIABLE_FILE.test(name) || DEPLOYMENT_FILE.test(name);
}

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { decodeFile } from "../../../engine/config/files.js";
import { MANIFEST_NAME, type Manifest } from "../../repository/manifest.js";
import { parseYaml } from "../../repository/manifest-parser.js";
import { fileAt } from "./git-changes.js";

export interface ManifestChanges {
  readonly added: ReadonlySet<string>;
  readonly edited: ReadonlySet<string>;
  readonly removed: readonly string[];
}

/** Compares the entries, so that a comment or a new order changes none. An old file that cannot be read has none. */
export function manifestChanges(manifest: Manifest, bases: readonly string[]): ManifestChanges {
  const now = entriesOf(readFileSync(manifest.path));
  const earlier = bases.map((base) => entriesOf(fileAt(manifest.root, base, MANIFEST_NAME)));
  const names = [...now.keys()];
  return {
    added: new Set(names.filter((name) => earlier.some((old) => !old.has(name)))),
    edited: new Set(names.filter((name) => earlier.some((old) => !isDeepStrictEqual(old.get(name), now.get(name))))),
    removed: [...new Set(earlier.flatMap((old) => [...old.keys()]))].filter((name) => !now.has(name)),
  };
}

/** The old file is not checked as the new one is: its directories may be gone. */
function entriesOf(bytes: Buffer | undefined): Map<string, unknown> {
  try {
    const document = parseYaml(bytes ? decodeFile(MANIFEST_NAME, bytes).text : "");
    const workspaces: unknown = document.errors.length === 0 ? document.toJS()?.workspaces : undefined;
    return new Map(typeof workspaces === "object" && workspaces !== null ? Object.entries(workspaces) : []);
  } catch {
    // An alias without its anchor shows only here.
    return new Map();
  }
}

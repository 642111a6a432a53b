// Chooses the files of a run's bundle, and tells the user what they would not expect.

import { type Listing, packListing } from "../../sources/bundles/pack.js";
import { printNote } from "../terminal.js";
import type { WantedTests } from "./dropped-files.js";
import { strayEnvFiles } from "./env-files.js";
import { firstFew } from "./first-few.js";
import { gitIgnoredPart } from "./git-ignored.js";
import type { LocalConfiguration } from "./local-configuration.js";
import { STATE_FILE, strayStates } from "./stray-states.js";

export interface SentFile {
  readonly path: string;
  /** The file itself or a directory above it, if git ignores one. */
  readonly ignoredPart: string | undefined;
}

interface LeftOut {
  readonly envFiles: readonly string[];
  readonly states: readonly string[];
}

export class Upload {
  private constructor(
    private readonly listing: Listing,
    private readonly variableFiles: ReadonlyMap<string, Buffer>,
    private readonly leftOut: LeftOut,
  ) {}

  /** `variableFiles` are keyed by their paths in the bundle. */
  static async of(
    listing: Listing,
    configurations: readonly LocalConfiguration[],
    variableFiles: ReadonlyMap<string, Buffer>,
  ): Promise<Upload> {
    const envFiles = (await strayEnvFiles(listing, configurations)).filter((path) => !variableFiles.has(path));
    const states = (await strayStates(listing, configurations)).filter((path) => !variableFiles.has(path));
    const entries = new Map(listing.entries);
    for (const path of [...envFiles, ...states]) entries.delete(path);
    return new Upload({ ...listing, entries }, variableFiles, { envFiles, states });
  }

  async check(configuration: LocalConfiguration, options: WantedTests): Promise<void> {
    if (!this.listing.hasPatterns) return;
    const { checkNothingIsDropped } = await import("./dropped-files.js");
    const { checkNoMatchIsDropped } = await import("./dropped-matches.js");
    const added = new Set(this.variableFiles.keys());
    await checkNothingIsDropped(this.listing, added, configuration, options);
    await checkNoMatchIsDropped(this.listing, added, configuration);
  }

  /** Files and links, sorted. */
  files(): SentFile[] {
    const { root, entries } = this.listing;
    const ignoredPartOf = gitIgnoredPart(root);
    const own = [...entries].flatMap(([path, { kind }]) => (kind === "directory" ? [] : path));
    return [...new Set([...own, ...this.variableFiles.keys()])]
      .sort()
      .map((path) => ({ path, ignoredPart: entries.has(path) ? ignoredPartOf(path) : undefined }));
  }

  /** A variable file is not named, since the user has asked for it. */
  printNotes({ inFull }: { readonly inFull: boolean }): void {
    const named = (paths: readonly string[]): string =>
      inFull ? paths.join(", ") : firstFew(paths, "more that -list-files names");
    for (const [paths, kind] of [
      [this.leftOut.envFiles, ".env files outside the modules' directories"],
      [this.leftOut.states, "states that have moved or that no run here is seen to read"],
    ] as const) {
      const remedy = 'To send one, add a line "!PATH" to .terraformignore.';
      if (paths.length > 0) printNote(`Not sent, as ${kind}: ${named(paths)}. ${remedy}`, "yellow");
    }
    const unasked = this.files().filter(({ path }) => !this.variableFiles.has(path));
    const remedy = "To leave one out of the upload, add it to .terraformignore.";
    const states = unasked.map(({ path }) => path).filter((path) => STATE_FILE.test(path));
    if (states.length > 0) printNote(`Sent, although states may hold secrets: ${named(states)}. ${remedy}`, "yellow");
    const others = unasked.filter(({ path }) => !STATE_FILE.test(path));
    const ignored = [...new Set(others.flatMap(({ ignoredPart }) => ignoredPart ?? []))];
    if (ignored.length > 0) printNote(`Sent, although git ignores them: ${named(ignored)}. ${remedy}`, "yellow");
  }

  pack(): Promise<Buffer> {
    return packListing(this.listing, this.variableFiles);
  }
}

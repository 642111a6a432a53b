import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Limiter } from "../base/limiter.js";
import type { Configuration } from "../engine/config/configuration.js";
import { configurationFiles } from "../engine/config/files.js";
import type { ModuleRequest, ResolvedModule } from "../engine/config/load.js";
import { CodedError } from "../language/syntax/coded-error.js";
import { type Diagnostic, errorAt, warningAt } from "../language/syntax/diagnostic.js";
import type { ArchiveLimits } from "../sources/bundles/archive.js";
import { type ArchiveContents, readArchive } from "../sources/bundles/read.js";
import { writeTree } from "../sources/bundles/unpack.js";
import type { ModulePackage } from "../sources/modules/fetcher.js";
import { findSubdirectory, splitSource } from "../sources/modules/subdirectory.js";
import { nameSizeLimit } from "../sources/source-error.js";
import type { AgentChannel } from "./calls.js";

/** Each call has its own copy of a package, so all of them together may be some times larger than one bundle. */
const bundlesWorth = 4;
const mostFetchesAtOnce = 8;

type WantedSource = Omit<ModuleRequest, "callPath">;

/** Puts remote modules where the CLI does, so that `path.module` has the value that the state was made with. */
export class ModuleInstaller {
  /** By the path of the call. */
  readonly installed = new Map<string, ModulePackage>();
  private readonly fetched = new Map<string, Promise<ModulePackage>>();
  private readonly contents = new Map<Buffer, Promise<ArchiveContents>>();
  private readonly fetches = new Limiter(mostFetchesAtOnce);
  private fetchedBytes = 0;
  private bytes = 0;
  private files = 0;

  /** With `pinned`, nothing is fetched. */
  constructor(
    private readonly workingDirectory: string,
    private readonly limits: ArchiveLimits,
    private readonly agent: AgentChannel,
    private readonly pinned: ReadonlyMap<string, ModulePackage> | undefined,
  ) {}

  async install(call: ModuleRequest): Promise<ResolvedModule> {
    const key = call.callPath.join(".");
    const found = this.pinned ? this.pinned.get(key) : await this.fetch(call);
    if (!found) throw new Error("The plan was made without this module. Plan again.");
    const reading = this.contents.get(found.archive) ?? readArchive(found.archive, this.limits);
    this.contents.set(found.archive, reading);
    const contents = await reading.catch(nameSizeLimit);
    const subdirectory = findSubdirectory(contents.tree, found.subdirectory);
    this.count(contents);
    const packageDirectory = join(this.workingDirectory, ".terraform", "modules", key);
    writeTree(contents.tree, packageDirectory);
    this.installed.set(key, found);
    return { packageDirectory, subdirectory };
  }

  /** A failure is reported by `install`. */
  prefetch(call: WantedSource): void {
    if (!this.pinned) this.fetch(call).catch(() => {});
  }

  /** Asks for each package once, so all its calls get the same commit. The next phase asks afresh. */
  private async fetch({ source, version }: WantedSource): Promise<ModulePackage> {
    const { packageSource, subdirectory } = splitSource(source);
    const key = JSON.stringify([packageSource, version]);
    const fetching = this.fetched.get(key) ?? this.fetches.run(() => this.fetchPackage(packageSource, version));
    this.fetched.set(key, fetching);
    const found = await fetching;
    return { ...found, source, subdirectory: [found.subdirectory, subdirectory].filter(Boolean).join("/") };
  }

  private async fetchPackage(source: string, version: string | undefined): Promise<ModulePackage> {
    // Packages wait in memory until they are unpacked and counted.
    if (this.fetchedBytes > this.limits.unpackedBytes * bundlesWorth) throw modulesTooLarge();
    const found = await this.agent.call("module", { source, version });
    this.fetchedBytes += found.archive.length;
    return found;
  }

  private count(contents: ArchiveContents): void {
    this.bytes += contents.bytes;
    this.files += contents.files;
    if (this.bytes > this.limits.unpackedBytes * bundlesWorth || this.files > this.limits.files * bundlesWorth) {
      throw modulesTooLarge();
    }
  }
}

function modulesTooLarge(): CodedError {
  const message = `The modules pass ${bundlesWorth} times PLINTH_MAX_UNPACKED_MB or PLINTH_MAX_BUNDLE_FILES.`;
  return new CodedError("modules_too_large", message);
}

/**
 * A module without files plans to delete all that it made. A directory with nothing at all in it is never meant: it
 * is how a git submodule looks that was not checked out.
 */
export function emptyModules({ modules, dialect }: Configuration, workingDirectory: string): Diagnostic[] {
  const distinct = new Map(modules.map((node) => [node.module, node]));
  return [...distinct.values()].flatMap(({ call, directory }) => {
    const names = readdirSync(join(workingDirectory, directory));
    const { ordinary, overrides } = configurationFiles(directory, names, dialect);
    if (!call || ordinary.length + overrides.length > 0) return [];
    const detail =
      `The directory "${directory}" of the module "${call.name}" has no configuration files. ` +
      "Check its source, and that the bundle was packed with its git submodules.";
    return [(names.length === 0 ? errorAt : warningAt)(call.range, "empty_module", "Empty module", detail)];
  });
}

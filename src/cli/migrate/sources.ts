// Finds every state of the repository's roots, and gives each an entry.
import { join } from "node:path";
import { Limiter } from "../../base/limiter.js";
import type { Workspace } from "../../client/schema.js";
import { type BackendAddress, inBundle, stateKey } from "../../providers/backends/address.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import { CommandError } from "../command-error.js";
import type { StateFile } from "./backends/old-backend.js";
import { namesFor, varFilesFor } from "./new-entries.js";
import type { Scope } from "./repository.js";
import { type RootBackend, UnsupportedBackend } from "./root-backend.js";
import {
  backendOf,
  type Entry,
  type Failure,
  failureOf,
  type LoadedEntry,
  loadEntry,
  type Repository,
} from "./roots.js";
import { isEmpty } from "./state-files.js";

/** One CLI workspace of one root. */
export interface Source {
  readonly entry: Entry;
  /** Whether plinth.yaml has the entry already. */
  readonly listed: boolean;
  readonly loaded: LoadedEntry;
  readonly cliWorkspace: string;
  /** Undefined for one that Plinth cannot reach, whose state was imported by hand. */
  readonly backend: RootBackend | undefined;
  /** The ways to name the state. None is partial. */
  readonly addresses: readonly BackendAddress[];
  readonly file: StateFile | undefined;
}

export interface Sources {
  readonly sources: Source[];
  readonly failures: Failure[];
  readonly notes: string[];
}

const ROOTS_AT_ONCE = 8;
const BY_HAND =
  "List the root in plinth.yaml, create its workspace, run `tofu state pull | plinth state push -`, and migrate again.";

export async function findSources(scope: Scope, workspaces: ReadonlyMap<string, Workspace>): Promise<Sources> {
  const limiter = new Limiter(ROOTS_AT_ONCE);
  const all = await Promise.all(
    scope.directories.map((directory) =>
      limiter.run(() => new RootSurvey(scope.repository, directory, workspaces).run()),
    ),
  );
  const found = all.flatMap(({ sources }) => sources);
  // With an empty `workspace_key_prefix`, another root's `prod/net` looks like the CLI workspace "prod" of the key `net`.
  const isGuess = ({ listed, cliWorkspace, backend }: Source): boolean =>
    !listed && cliWorkspace !== DEFAULT_WORKSPACE && backend?.kind === "s3";
  const own = found.filter(
    (source) => !isGuess(source) || !found.some((other) => !isGuess(other) && sharesState(source, other)),
  );
  return {
    sources: withNames(scope.repository, own),
    failures: all.flatMap(({ failures }) => failures),
    notes: [...scope.notes, ...all.flatMap(({ notes }) => notes)],
  };
}

export function sharesState(one: Pick<Source, "addresses">, other: Pick<Source, "addresses">): boolean {
  const keys = other.addresses.map(stateKey);
  return one.addresses.some((address) => keys.includes(stateKey(address)));
}

function withNames({ manifest }: Repository, sources: readonly Source[]): Source[] {
  // Names that differ only in case would be one typo apart.
  const taken = new Set(manifest.workspaces.map(({ name }) => name.toLowerCase()));
  return sources.map((source) => {
    const { entry, listed, cliWorkspace, backend } = source;
    if (listed) return source;
    for (const name of namesFor(manifest.root, entry.directory, cliWorkspace, backend?.nameAtHost(cliWorkspace))) {
      if (taken.has(name.toLowerCase())) continue;
      taken.add(name.toLowerCase());
      return { ...source, entry: { ...entry, name } };
    }
    throw new Error("The names have ended.");
  });
}

export function wholeAddresses(addresses: readonly BackendAddress[]): BackendAddress[] {
  return addresses.filter((address) => stateKey(address) !== undefined);
}

class RootSurvey implements Sources {
  readonly sources: Source[] = [];
  readonly failures: Failure[] = [];
  readonly notes: string[] = [];
  /** Of the listed entries, whether or not their states could be read. */
  private readonly claimed: BackendAddress[] = [];

  constructor(
    private readonly repository: Repository,
    private readonly directory: string,
    private readonly workspaces: ReadonlyMap<string, Workspace>,
  ) {}

  async run(): Promise<Sources> {
    const { directory } = this;
    const entries = this.repository.manifest.workspaces.filter((entry) => entry.directory === directory);
    const blank = {
      name: "",
      directory,
      varFiles: [],
      watch: [],
      shareOutputsWith: [],
      terraformWorkspace: undefined,
      backendConfig: [],
    };
    if (entries.length === 0) await this.attempt(null, () => this.addUnlisted(blank));
    for (const entry of entries) await this.attempt(entry.name, () => this.addListed(entry));
    // Each `backendConfig` is a backend of its own, which may have gained a CLI workspace.
    const byBackend = new Map(this.sources.map((source) => [JSON.stringify(source.entry.backendConfig), source]));
    for (const { entry, backend, listed } of byBackend.values()) {
      if (!listed || !backend) continue;
      const names = await backend.list().catch((error: unknown) => {
        this.notes.push(
          `The other CLI workspaces of ${directory} cannot be listed. ${failureOf(null, directory, error).error}`,
        );
        return [];
      });
      await this.addCliWorkspaces({ ...blank, watch: entry.watch, backendConfig: entry.backendConfig }, backend, names);
    }
    return this;
  }

  private async attempt(name: string | null, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const failure = failureOf(name, this.directory, error);
      this.failures.push(
        error instanceof UnsupportedBackend ? { ...failure, error: `${failure.error} ${BY_HAND}` } : failure,
      );
    }
  }

  private async addListed(entry: Entry): Promise<void> {
    const workspace = this.workspaces.get(entry.name);
    const loaded = await loadEntry(this.repository, entry);
    const backend = await backendOf(this.repository, entry, loaded).catch((error: unknown) => {
      if (!(error instanceof UnsupportedBackend && workspace?.stateVersion)) throw error;
      return undefined;
    });
    const cliWorkspace =
      backend?.soleWorkspace ?? entry.terraformWorkspace ?? workspace?.terraformWorkspace ?? DEFAULT_WORKSPACE;
    const written = loaded.tree.backend && [
      inBundle({ ...loaded.tree.backend, workspace: cliWorkspace }, entry.directory),
    ];
    const addresses = wholeAddresses(backend?.addresses(cliWorkspace) ?? written ?? []);
    this.claimed.push(...addresses);
    const isOpen =
      backend &&
      !backend.soleWorkspace &&
      !entry.terraformWorkspace &&
      !workspace?.stateVersion &&
      cliWorkspace === DEFAULT_WORKSPACE;
    // A hosted backend has no default workspace.
    const file =
      isOpen && backend.nameAtHost(cliWorkspace) !== undefined ? undefined : await backend?.read(cliWorkspace);
    if (isOpen && (!file || isEmpty(file))) await this.refuseIfAnotherIsMeant(backend);
    this.sources.push({ entry, listed: true, loaded, cliWorkspace, backend, addresses, file });
  }

  /** Otherwise `app-prod` would start empty, and the state of "prod" would go to a new `app-prod-2`. */
  private async refuseIfAnotherIsMeant(backend: RootBackend): Promise<void> {
    const stated = this.repository.manifest.workspaces.filter(({ directory }) => directory === this.directory);
    const others = (await backend.list()).filter(
      (name) => name !== DEFAULT_WORKSPACE && !stated.some(({ terraformWorkspace }) => terraformWorkspace === name),
    );
    if (others.length === 0) return;
    throw new CommandError(
      `The default CLI workspace has no state, but there are others: ${others.join(", ")}. Set the entry's "terraformWorkspace" to the one that it stands for.`,
    );
  }

  private async addUnlisted(blank: Entry): Promise<void> {
    const loaded = await loadEntry(this.repository, blank);
    const backend = await backendOf(this.repository, blank, loaded);
    const names = await backend.list();
    if (names.length === 0) throw new CommandError("No workspace of the host fits the block.");
    if (
      names.length === 1 &&
      looksLikeSharedModule(this.directory, loaded) &&
      !(await backend.read(DEFAULT_WORKSPACE))
    ) {
      this.notes.push(
        `${this.directory} is passed over, since it has no backend and no state, and looks like a shared module. If it is a root, list it in plinth.yaml.`,
      );
    } else await this.addCliWorkspaces(blank, backend, names);
  }

  private async addCliWorkspaces(blank: Entry, backend: RootBackend, names: readonly string[]): Promise<void> {
    const { repository, directory } = this;
    for (const cliWorkspace of names) {
      const addresses = wholeAddresses(backend.addresses(cliWorkspace));
      if (sharesState({ addresses }, { addresses: this.claimed })) continue;
      await this.attempt(null, async () => {
        const isDefault = cliWorkspace === DEFAULT_WORKSPACE;
        const file = await backend.read(cliWorkspace).catch((cause: unknown) => {
          if (isDefault || !(cause instanceof CommandError)) throw cause;
          throw new CommandError(`In the CLI workspace "${cliWorkspace}": ${cause.message}`, { cause });
        });
        // Whoever uses named CLI workspaces has the default one too, without wanting it.
        if (isDefault && names.length + this.claimed.length > 1 && (!file || isEmpty(file))) return;
        const varFiles = varFilesFor(join(repository.manifest.root, directory), cliWorkspace);
        const entry = { ...blank, varFiles, terraformWorkspace: isDefault ? undefined : cliWorkspace };
        this.sources.push({
          entry,
          listed: false,
          loaded: await loadEntry(repository, entry),
          cliWorkspace,
          backend,
          addresses,
          file,
        });
      });
    }
  }
}

/** `plinth check` takes a module that nothing calls for a root, which costs nothing there. */
function looksLikeSharedModule(directory: string, { node: { module }, tree }: LoadedEntry): boolean {
  const lacksValue = [...module.variables].some(([name, variable]) => !variable.default && !tree.inputs.has(name));
  return !module.backend && (lacksValue || /(^|\/)modules(\/|$)/.test(directory));
}

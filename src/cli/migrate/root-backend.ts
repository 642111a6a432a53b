// The backend of one root, with its settings complete and the credentials of whoever runs the command.

import { messageOf } from "../../base/thrown.js";
import type { Encryption } from "../../engine/config/encryption.js";
import { types } from "../../language/values/type.js";
import { isMapping, objectValue, stringValue, type Value } from "../../language/values/value.js";
import { Arguments, Refusal } from "../../providers/arguments.js";
import { type BackendAddress, backendAddress, inBundle } from "../../providers/backends/address.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import {
  allOfType,
  type Backend,
  type BackendRequest,
  type RemoteStateOptions,
} from "../../providers/builtin/remote-state/backend.js";
import { BACKENDS, checkedConfig } from "../../providers/builtin/remote-state/data-source.js";
import { addressesToRead } from "../../providers/builtin/remote-state/moved-states.js";
import { workspaceBackend } from "../../providers/builtin/remote-state/workspace.js";
import { decryptedState } from "../checkout/encrypted-state.js";
import { CommandError } from "../command-error.js";
import { backendSettings, type SettingSources } from "./backend-settings.js";
import { hostedName } from "./backends/hosted-name.js";
import type { OldBackend, StateFile, Update } from "./backends/old-backend.js";
import { openStateFile } from "./state-files.js";

/** Each cloud's library is slow to load. */
const OLD_BACKENDS: ReadonlyMap<string, () => Promise<{ readonly oldBackend: OldBackend }>> = new Map([
  ["local", () => import("./backends/local.js")],
  ["s3", () => import("./backends/s3.js")],
  ["http", () => import("./backends/http.js")],
  ["gcs", () => import("./backends/gcs.js")],
  ["azurerm", () => import("./backends/azurerm.js")],
  ["cloud", () => import("./backends/hosted.js")],
  ["remote", () => import("./backends/hosted.js")],
]);

/** Unlike a reader, a block may choose its workspaces by tags. */
const HOSTED: Backend = {
  read: workspaceBackend.read,
  arguments: {
    ...workspaceBackend.arguments,
    workspaces: types.object(
      Object.entries({ ...allOfType(types.string, "name prefix project"), tags: types.dynamic }),
    ),
  },
};

/** These change where the state is. The other unsupported arguments only offer credentials, and are not used. */
const UNSUPPORTED_PLACES = ["endpoint", "lookup_blob_endpoint", "universe_domain"];

export class UnsupportedBackend extends CommandError {}

export function isBackendArgument(name: string): boolean {
  return [...BACKENDS.values()].some((backend) => Object.hasOwn(backend.arguments, name));
}

export class RootBackend {
  private constructor(
    readonly kind: string,
    private readonly settings: Value,
    private readonly config: Arguments,
    private readonly options: RemoteStateOptions,
    /** The root module, from the top of the repository. */
    private readonly directory: string,
    private readonly backend: OldBackend,
    private readonly encryption: Encryption | undefined,
  ) {}

  /** Without `sources`, the root has no block. Throws CommandError, and contacts nothing. */
  static async open(
    sources: SettingSources | undefined,
    options: RemoteStateOptions,
    directory: string,
    cliWorkspace: string | undefined,
    encryption?: Encryption,
  ): Promise<RootBackend> {
    const kind = sources ? (sources.block.labels[0] ?? sources.block.type) : "local";
    const load = OLD_BACKENDS.get(kind);
    const reader = isHosted(kind) ? HOSTED : BACKENDS.get(kind);
    if (!load || !reader) {
      throw new UnsupportedBackend(
        `Plinth cannot reach the "${kind}" backend, only ${[...OLD_BACKENDS.keys()].join(", ")}.`,
      );
    }
    const given = sources ? backendSettings(kind, reader.arguments, sources, options) : objectValue([]);
    const settings = isHosted(kind) ? completeHosted(kind, given, options, cliWorkspace) : given;
    let config: Arguments;
    try {
      config = checkedConfig(settings, reader, options);
    } catch (cause) {
      if (!(cause instanceof Refusal)) throw cause;
      const remedy = `Complete or override the block with -backend-config, or the entry's "backendConfig".`;
      throw new CommandError(`${cause.message} ${remedy}`, { cause });
    }
    const unsupported = UNSUPPORTED_PLACES.find(
      (name) => reader.unsupportedArguments?.includes(name) && (config.setting(name) ?? config.bool(name)),
    );
    if (unsupported)
      throw new UnsupportedBackend(`Plinth does not support "${unsupported}" for the "${kind}" backend.`);
    return new RootBackend(kind, settings, config, options, directory, (await load()).oldBackend, encryption);
  }

  /** The one CLI workspace of a hosted backend that names its workspace. */
  get soleWorkspace(): string | undefined {
    const name = isHosted(this.kind) ? this.config.nested("workspaces").setting("name") : undefined;
    return name !== undefined && this.kind === "remote" ? DEFAULT_WORKSPACE : name;
  }

  /** Whether an update also stores the state's digest, apart from the state. */
  get keepsDigest(): boolean {
    return this.config.has("dynamodb_table");
  }

  /** Undefined unless the backend is a hosted one. */
  nameAtHost(cliWorkspace: string): string | undefined {
    return isHosted(this.kind) ? hostedName(this.config, cliWorkspace) : undefined;
  }

  /** The address as it is written, and then as the environment completes it, if it does. */
  addresses(cliWorkspace: string): BackendAddress[] {
    const name = this.nameAtHost(cliWorkspace);
    if (name === undefined) {
      const addresses = addressesToRead(this.kind, BACKENDS.get(this.kind), this.settings, cliWorkspace, this.options);
      return addresses.reverse().map((address) => inBundle(address, this.directory));
    }
    const { config } = backendAddress(this.kind, this.settings, cliWorkspace);
    const { "workspaces.prefix": _prefix, ...place } = config;
    return [{ backend: this.kind, config: { ...place, "workspaces.name": name }, workspace: cliWorkspace }];
  }

  async list(): Promise<string[]> {
    const { soleWorkspace } = this;
    if (soleWorkspace !== undefined) return [soleWorkspace];
    return [...new Set(await this.ask(DEFAULT_WORKSPACE, (request) => this.backend.list(request)))];
  }

  async read(cliWorkspace: string): Promise<StateFile | undefined> {
    const bytes = await this.ask(cliWorkspace, (request) => this.backend.read(request));
    const plain = bytes && (await decryptedState(bytes, { encryption: async () => this.encryption }));
    return plain && { ...openStateFile(plain), wasEncrypted: plain !== bytes };
  }

  /** A push would put the secrets of the state in the clear, where their owner has them encrypted. */
  refuseIfEncrypted(file: StateFile | undefined): void {
    if (!file?.wasEncrypted && !this.encryption?.coversState) return;
    throw new CommandError(
      "OpenTofu encrypts this root's state, and Plinth would write it unencrypted. Run `plinth state pull | tofu state push -` in its directory.",
    );
  }

  update(cliWorkspace: string, update: (current: StateFile | undefined) => ReturnType<Update>): Promise<void> {
    return this.ask(cliWorkspace, (request) => this.backend.update(request, async (bytes) => update(this.open(bytes))));
  }

  private open(bytes: Buffer | undefined): StateFile | undefined {
    return bytes && openStateFile(bytes);
  }

  /** The clouds' libraries throw errors of many kinds, and none of them is a fault of this program. */
  private async ask<Result>(workspace: string, use: (request: BackendRequest) => Promise<Result>): Promise<Result> {
    try {
      return await use({ config: this.config, workspace, options: this.options, signal: new AbortController().signal });
    } catch (cause) {
      if (cause instanceof CommandError) throw cause;
      throw new CommandError(`The "${this.kind}" backend: ${messageOf(cause) || String(cause)}`, { cause });
    }
  }
}

function isHosted(kind: string): boolean {
  return kind === "cloud" || kind === "remote";
}

/** An empty `cloud {}` takes all its settings from the environment. */
function completeHosted(kind: string, given: Value, { env }: RemoteStateOptions, cliWorkspace?: string): Value {
  const withDefaults = (object: Value, defaults: Readonly<Record<string, string | undefined>>): Map<string, Value> =>
    new Map([
      ...Object.entries(defaults).flatMap(([name, text]) =>
        text && kind === "cloud" ? [[name, stringValue(text)] as const] : [],
      ),
      ...[...(isMapping(object) ? object.entries : [])].filter(([, value]) => value.kind !== "null"),
    ]);
  const settings = withDefaults(given, { hostname: env.TF_CLOUD_HOSTNAME, organization: env.TF_CLOUD_ORGANIZATION });
  const written = new Arguments(given).value("workspaces");
  const name = new Arguments(written).has("tags") ? undefined : (cliWorkspace ?? env.TF_WORKSPACE);
  const workspaces = withDefaults(written, { name, project: env.TF_CLOUD_PROJECT });
  if (!settings.has("organization")) throw new CommandError(`The "${kind}" backend needs an "organization".`);
  // Otherwise every workspace of the organization would pass for this root's.
  if (!["name", "prefix", "tags"].some((each) => workspaces.has(each))) {
    throw new CommandError(`The "${kind}" backend names no workspace. Give the entry a "terraformWorkspace".`);
  }
  return objectValue(settings.set("workspaces", objectValue(workspaces)));
}

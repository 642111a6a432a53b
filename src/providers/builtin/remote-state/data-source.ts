import { didYouMean } from "../../../language/syntax/suggest.js";
import { convert } from "../../../language/values/convert.js";
import { isConfidential, isSecret } from "../../../language/values/marks.js";
import { formatPath, type Path } from "../../../language/values/path.js";
import { type Type, types } from "../../../language/values/type.js";
import { isMapping, isWhollyKnown, objectValue, type Value } from "../../../language/values/value.js";
import { walk } from "../../../language/values/walk.js";
import { Arguments, argumentPath, Refusal } from "../../arguments.js";
import { BACKEND_KINDS, DEFAULT_WORKSPACE } from "../../backends/kinds.js";
import type { ProviderDiagnostic, ResourceSchema } from "../../provider.js";
import { attribute, block } from "../../schema-builder.js";
import { azurermBackend } from "./azurerm.js";
import { type Backend, invalidConfig, type RemoteState, type RemoteStateOptions, unreadableState } from "./backend.js";
import { maskCredentials } from "./credentials.js";
import { gcsBackend } from "./gcs.js";
import { httpBackend } from "./http.js";
import { localBackend } from "./local.js";
import { addressesToRead, namesStateBySecret, readUnlessMoved } from "./moved-states.js";
import { s3Backend } from "./s3.js";
import { decryptOutputs } from "./state-outputs.js";
import { workspaceBackend } from "./workspace.js";

export const remoteStateSchema: ResourceSchema = {
  version: 0,
  identity: undefined,
  block: block({
    backend: attribute(types.string, "required"),
    config: attribute(types.dynamic, "optional"),
    defaults: attribute(types.dynamic, "optional"),
    outputs: attribute(types.dynamic, "computed"),
    workspace: attribute(types.string, "optional"),
  }),
};

export const BACKENDS: ReadonlyMap<string, Backend> = new Map([
  ["local", localBackend],
  ["http", httpBackend],
  ["s3", s3Backend],
  ["gcs", gcsBackend],
  ["azurerm", azurermBackend],
  ["remote", workspaceBackend],
  ["cloud", workspaceBackend],
]);

/** Checks as much as is known. Throws Refusal. */
export function validateRemoteState(value: Value, options: RemoteStateOptions): void {
  const source = new Arguments(value);
  concealSecrets(maskCredentials(source.value("config")), "credential", options);
  requireMapping(source, "defaults");
  requireMapping(source, "config");
  if (source.value("backend").kind === "unknown") return;
  const name = source.string("backend") ?? "";
  // Only the read can tell whether a workspace replaces the state of a backend that Plinth cannot reach.
  if (!BACKENDS.has(name) && BACKEND_KINDS.has(name) && options.movedStates !== undefined) return;
  const backend = findBackend(name);
  if (options.movedStates === undefined) refuseUnsupported(name, backend, new Arguments(source.value("config")));
  if (isWhollyKnown(source.value("config"))) readConfig(source, backend, options);
}

/** No message quotes a setting unless `marked`, which is `value` with its marks, is given. Throws Refusal. */
export async function readRemoteState(
  value: Value,
  options: RemoteStateOptions,
  signal: AbortSignal,
  warnings: ProviderDiagnostic[] = [],
  marked?: Value,
): Promise<Value> {
  const source = new Arguments(value);
  const defaults = requireMapping(source, "defaults");
  const name = source.string("backend") ?? "";
  const workspace = source.setting("workspace") ?? DEFAULT_WORKSPACE;
  const addresses = addressesToRead(name, BACKENDS.get(name), source.value("config"), workspace, options);
  const read = async (): Promise<RemoteState | undefined> => {
    const backend = findBackend(name);
    const config = readConfig(source, backend, options);
    refuseUnsupported(name, backend, config);
    const found = await backend.read({ config, workspace, options, signal });
    return found && ("outputs" in found ? found : decryptOutputs(found, options.stateKeys));
  };
  const quotable = marked && !namesStateBySecret(name, marked) ? addresses.at(-1) : undefined;
  const state = await readUnlessMoved(addresses, quotable, options, read, warnings).catch((error: Error) => {
    throw error instanceof Refusal ? error : unreadableState(error.message || error.name);
  });
  if (state === undefined) {
    const detail = `The "${name}" backend has no state at the configured place.`;
    throw new Refusal("remote_state_not_found", "Remote state not found", detail, argumentPath("workspace"));
  }
  for (const output of state.outputs.values()) concealSecrets(output, "output", options);
  return objectValue([
    ...(isMapping(value) ? value.entries : []),
    ["outputs", objectValue([...defaults, ...state.outputs])],
  ]);
}

function concealSecrets(value: Value, kind: "credential" | "output", options: RemoteStateOptions): void {
  walk(value, (part) => {
    if (!isSecret(part.marks)) return isConfidential(part);
    options.conceal?.(part, kind);
    return false;
  });
}

function requireMapping(source: Arguments, name: string): ReadonlyMap<string, Value> {
  const value = source.value(name);
  if (!["object", "map", "dynamic"].includes(value.type.kind)) {
    throw new Refusal(
      "invalid_argument",
      `Invalid "${name}" argument`,
      "It must be an object or a map.",
      argumentPath(name),
    );
  }
  return isMapping(value) ? value.entries : new Map();
}

function findBackend(name: string): Backend {
  const backend = BACKENDS.get(name);
  if (backend !== undefined) return backend;
  const detail = `Plinth cannot read from a backend named "${name}", only from ${[...BACKENDS.keys()].join(", ")}.`;
  const remedy = BACKEND_KINDS.has(name) ? ' Import that state into a workspace, and set its "replaces".' : "";
  throw new Refusal("unsupported_backend", "Unsupported backend", detail + remedy, argumentPath("backend"));
}

function refuseUnsupported(name: string, { unsupportedArguments = [] }: Backend, config: Arguments): void {
  const given = unsupportedArguments.find((argument) => config.setting(argument) ?? config.bool(argument));
  if (given === undefined) return;
  throw invalidConfig(`Plinth does not support "${given}" for the "${name}" backend.`, "unsupported_backend_argument");
}

function readConfig(source: Arguments, backend: Backend, options: RemoteStateOptions): Arguments {
  return checkedConfig(objectValue(requireMapping(source, "config")), backend, options);
}

/** Throws Refusal unless `given`, an object, holds valid settings of the backend. */
export function checkedConfig(given: Value, backend: Backend, options: RemoteStateOptions): Arguments {
  const config = new Arguments(conform(given, types.object(Object.entries(backend.arguments)), []));
  backend.check?.(config, options);
  return config;
}

/** Converts as a backend block would be read: any argument may be left out, and an unexpected one is an error. */
function conform(value: Value, type: Type, path: Path): Value {
  if (type.kind !== "object" || !isMapping(value)) {
    const conversion = convert(value, type);
    if (conversion.ok) return conversion.value;
    throw invalidConfig(`"${formatPath(path)}" has the wrong type: ${conversion.error.reason}.`);
  }
  return objectValue(
    Array.from(value.entries, ([name, given]) => {
      const inner = [...path, ...argumentPath(name)];
      const wanted = type.attributes.get(name);
      if (wanted !== undefined) return [name, conform(given, wanted, inner)];
      throw invalidConfig(
        `The backend has no argument "${formatPath(inner)}".${didYouMean(name, type.attributes.keys())}`,
        "unsupported_backend_argument",
      );
    }),
  );
}

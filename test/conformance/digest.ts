// Reduces a step's result to what a user can rely on, in one form for every engine.
import type {
  ChangeJson,
  InstanceJson,
  Phase,
  PlanJson,
  ResourceChangeJson,
  StateJson,
  StepOptions,
  StepResult,
} from "./workspace.js";

export interface ErrorPlace {
  readonly file?: string;
  readonly line?: number;
  readonly endLine?: number;
}

export interface Digest {
  readonly failed?: Phase;
  readonly errors?: readonly ErrorPlace[];
  readonly [part: string]: unknown;
}

type Fields = Record<string, unknown>;

export function digest(result: StepResult, { dependencies = false, deployment }: StepOptions = {}): Digest {
  if (deployment) return stackDigest(result);
  const { failed, plan, state } = result;
  const checks = plan?.checks?.flatMap((check) => check.instances ?? []) ?? [];
  return compact({
    failed,
    errors: errorPlaces(result),
    changes: resourceChanges(plan?.resource_changes),
    invocations: invocations(plan?.action_invocations),
    drift: mapValues(resourceChanges(plan?.resource_drift), ({ actions }) => actions),
    outputChanges: mapValues(plan?.output_changes, change),
    checks: Object.fromEntries(checks.map(({ address, status }) => [address.to_display, status])),
    instances: Object.fromEntries(
      stateInstances(state).map(([address, instance]) => [
        address,
        { ...stored(instance), ...(dependencies && storedOrder(instance)) },
      ]),
    ),
    outputs: mapValues(state?.outputs, ({ value, type, sensitive }) => ({
      value,
      type,
      ...(sensitive && { sensitive }),
    })),
  });
}

/** By the place that triggers each, since the order of those of different objects means nothing. */
function invocations(listed: PlanJson["action_invocations"] = []): Fields {
  const entries = listed.map(({ address, lifecycle_action_trigger: trigger = {}, ...config }): [string, Fields] => {
    const { config_values, config_sensitive, config_unknown } = config;
    return [[...Object.values(trigger), address].join(" "), { config_values, config_sensitive, config_unknown }];
  });
  return Object.fromEntries(entries.sort(([a], [b]) => a.localeCompare(b)));
}

/** Root outputs are left out after an incomplete round, where the reference's are unreliable. */
function stackDigest(result: StepResult): Digest {
  const { failed, plan, state } = result;
  if (failed) return { errors: errorPlaces(result) };
  const changed = plan?.resource_changes?.filter(({ change: { actions } }) => actions[0] !== "no-op") ?? [];
  return {
    changes: Object.fromEntries(changed.map(({ address, change: { actions } }) => [address, actions])),
    complete: plan?.complete,
    ...(plan?.complete && { outputs: mapValues(state?.outputs, ({ value }) => value) }),
  };
}

export function errorPlaces({ diagnostics = [] }: StepResult): ErrorPlace[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(
      ({ range }): ErrorPlace =>
        range ? { file: range.filename, line: range.start.line, endLine: range.end.line } : {},
    )
    .sort((a, b) => (a.file ?? "").localeCompare(b.file ?? "") || (a.line ?? 0) - (b.line ?? 0));
}

export function errorTexts({ diagnostics = [] }: StepResult): string[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ summary, detail = "" }) => `${summary}: ${detail}`.slice(0, 300));
}

/** The paths that are true in a mask such as `after_unknown`. Masks that differ only in empty branches are equal. */
export function truePaths(mask: unknown, path = ""): string[] {
  if (mask === true) return [path || "."];
  return Object.entries(mask ?? {})
    .flatMap(([key, child]) => truePaths(child, `${path}.${key}`))
    .sort();
}

/** Each object of a state by address, with its provider filled in. */
export function stateInstances(state: StateJson | undefined): [string, InstanceJson][] {
  const resources = state?.resources?.filter(({ mode }) => mode !== "ephemeral") ?? [];
  return resources.flatMap(({ module, mode, type, name, provider = "", instances }) => {
    const resource = [module, mode === "data" && "data", type, name].filter(Boolean).join(".");
    return instances.map((instance): [string, InstanceJson] => {
      const key = instance.index_key === undefined ? "" : `[${JSON.stringify(instance.index_key)}]`;
      return [objectName(resource + key, instance.deposed), { provider, ...instance }];
    });
  });
}

/** Deposed keys are random, so they are left out. */
export function objectName(address: string, deposed: string | undefined): string {
  return deposed ? `${address} (deposed)` : address;
}

/** Checks what a step's options promise: `order`, `message` and `absent`. */
export function brokenPromises({ order = [], message, absent = [] }: StepOptions, result: StepResult): string[] {
  const { events = [], diagnostics = [], plan, state } = result;
  const position = (types: readonly string[], operation: string | undefined): number =>
    events.findIndex(({ type, action, address }) => types.includes(type) && `${action} ${address}` === operation);
  const broken: string[] = [];
  for (const chain of order) {
    for (let index = 1; index < chain.length; index++) {
      const ended = position(
        ["apply_complete", "apply_errored", "action_complete", "action_errored"],
        chain[index - 1],
      );
      if (ended < 0 || position(["apply_start", "action_start"], chain[index]) < ended) {
        broken.push(`"${chain[index - 1]}" must end before "${chain[index]}" starts`);
      }
    }
  }
  if (message && !diagnostics.some(({ summary, detail }) => `${summary} ${detail}`.includes(message))) {
    broken.push(`no diagnostic says "${message}"`);
  }
  const kept = JSON.stringify([
    plan?.resource_changes,
    plan?.action_invocations,
    plan?.output_changes,
    plan?.prior_state,
    state,
    events,
    diagnostics,
  ]);
  return [...broken, ...absent.filter((text) => kept.includes(text)).map((text) => `"${text}" must not be stored`)];
}

function change(json: ChangeJson): Fields {
  return {
    actions: json.actions,
    ...(json.actions[0] !== "no-op" && { after: json.after ?? null }),
    ...compact({
      unknown: truePaths(json.after_unknown),
      sensitive: truePaths(json.after_sensitive),
      replace_paths: json.replace_paths?.map((path) => path.join(".")).sort(),
      importing: json.importing?.id,
    }),
  };
}

function resourceChanges(list: readonly ResourceChangeJson[] = []): Record<string, Fields> {
  return Object.fromEntries(
    list
      .filter(({ mode }) => mode !== "ephemeral")
      .map(({ address, deposed, previous_address, action_reason, change: json }) => [
        objectName(address, deposed),
        { ...change(json), ...compact({ previous_address, action_reason }) },
      ]),
  );
}

function stored({ provider, status, attributes, sensitive_attributes = [] }: InstanceJson): Fields {
  const sensitive = sensitive_attributes
    .map((path) => path.map(({ value }) => (typeof value === "string" ? value : value.value)).join("."))
    .sort();
  const withoutHost = provider?.replace(/registry\.(opentofu\.org|terraform\.io)\//, "");
  return compact({ provider: withoutHost, status, attributes, sensitive });
}

function storedOrder({ dependencies, create_before_destroy }: InstanceJson): Fields {
  return compact({ dependencies: dependencies?.toSorted(), create_before_destroy });
}

/** Drops the members that are undefined or empty. */
function compact(fields: Fields): Fields {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === "object" && value !== null && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}

function mapValues<T>(object: Readonly<Record<string, T>> | undefined, convert: (value: T) => unknown): Fields {
  return Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, convert(value)]));
}

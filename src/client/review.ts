// A review's parts in words, as the command and the dashboard both show them.
import type { Review } from "./schema.js";

type Command = NonNullable<Review["commands"]>[number];

const TIMES: Readonly<Record<Command["when"], string>> = {
  plan: "ran while planning",
  apply: "runs in the apply",
  create: "runs after the create",
  destroy: "runs before the delete",
  before_create: "runs before the create",
  after_create: "runs after the create",
  before_update: "runs before the update",
  after_update: "runs after the update",
  before_destroy: "runs before the delete",
  after_destroy: "runs after the delete",
  invoke: "is invoked by the run",
};

export function timeOf({ when, deferred }: Command): string {
  return deferred ? `${TIMES[when]}, in a later round` : TIMES[when];
}

export function originOf({ from, set, applyOnly, overrides }: Review["inputs"]["env"][number]): string {
  const names = { variable_set: "a variable set", workspace: "the workspace", run: "the run", approval: "an approval" };
  return [
    `from ${set === null ? names[from] : `the variable set ${set}`}`,
    ...(applyOnly ? ["for applies only"] : []),
    ...(overrides.length > 0 ? [`overriding ${overrides.map((origin) => names[origin]).join(" and ")}`] : []),
  ].join(", ");
}

/** Such as "3.1.0 → 3.2.0". What is the same on both sides is left out, but for the version. */
export function providerChange({ before, after }: Review["providers"][number]): string {
  const moved = !!before?.host && !!after && before.host !== after.host;
  const repacked = before?.version === after?.version && !moved;
  return sides(before, after, ({ version, host, checksum }) =>
    [version, moved && `from ${host}`, repacked && `(checksum ${checksum})`].filter(Boolean).join(" "),
  );
}

export function moduleChange({ before, after }: Review["modules"][number]): string {
  const repacked = !!before && !!after && (before.source === null || before.version === after.version);
  return sides(before, after, ({ source, version, digest }) =>
    [source, version, (repacked || source === null) && `(package ${digest.slice(0, 16)})`].filter(Boolean).join(" "),
  );
}

function sides<Pin>(before: Pin | null, after: Pin | null, describe: (pin: Pin) => string): string {
  return [before, after].flatMap((pin) => (pin === null ? [] : describe(pin))).join(" → ");
}

/** Only those that are not as by default. */
export function unusualOptions({ options }: Review): string[] {
  const listed = (name: string, items: readonly string[]): string | false =>
    items.length > 0 && `${name} ${items.join(", ")}`;
  return [
    options.mode !== "normal" && `mode ${options.mode}`,
    options.directory !== "." && `directory ${options.directory}`,
    options.dialect !== "opentofu" && `dialect ${options.dialect}`,
    listed("variable files", options.varFiles),
    listed("targets", options.targets),
    listed("excludes", options.excludes),
    listed("invokes", options.invoke),
    listed("replaces", options.replace),
    !options.refresh && "no refresh",
    options.upgrade && "upgrades providers",
    options.forget && "forgets in place of destroying",
    options.providerInputs && "sets arguments of providers",
  ].filter((text) => typeof text === "string");
}

/** Why a file has no diff, if one was asked for. */
export function omissionOf({ omitted }: Review["files"][number]): string | undefined {
  if (omitted === "needs_secrets") return 'Its content is shown only with the scope "secrets".';
  if (omitted === "too_large") return "Its diff does not fit in PLINTH_MAX_REVIEW_KB.";
  return omitted === "binary" ? "It is not text." : undefined;
}

export const UNVERIFIED = "Not verified: no CI system has signed where this configuration comes from.";

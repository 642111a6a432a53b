import { knownEquality } from "../../language/values/equality.js";
import { containsMark, pathsWithMark, unmarkDeep } from "../../language/values/marks.js";
import { type Path, pathKey, pathStartsWith } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import { valueAtPath } from "../../language/values/walk.js";
import type { PlanReply, RemoteObject } from "../../providers/provider.js";
import type { Resource } from "../config/configuration.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { Work } from "../evaluate/work.js";
import { writeOnlyProblems } from "../objects/flagged-paths.js";
import { applyIgnoreChanges, type IgnoredChanges, restoreIgnored } from "../objects/ignore-changes.js";
import { maskAnswer } from "../objects/masks.js";
import { planProblems } from "../objects/plan-validity.js";
import { proposedNewState } from "../objects/proposed.js";
import { filterRequiresReplace } from "../objects/requires-replace.js";
import { markSensitive, noObject } from "../objects/stored.js";
import type { Existing } from "./refresh.js";

export interface Decision {
  readonly action: "no-op" | "create" | "update" | "replace";
  readonly planned: RemoteObject;
  /** The planned value with its sensitive and masked marks. */
  readonly after: Value;
  /** Where the configuration makes the object sensitive, also inside what the plan does not know yet. */
  readonly sensitivePaths: readonly Path[];
  readonly replacePaths: readonly Path[];
  /** Only marks differ, so the provider has nothing to do. */
  readonly valueUnchanged: boolean;
}

export interface Question {
  readonly resource: Resource;
  /** With its marks. */
  readonly config: Value;
  readonly prior: Pick<Existing, "remote" | "marked" | "hasNewMarks"> | undefined;
  readonly forceReplace: boolean;
  /** The provider is known to plan the prior object as it is, and is not asked again. */
  readonly isAnswered?: boolean;
}

/** Asks the provider what it takes to get from the prior object to the configuration. The apply asks again. */
export async function decide(work: Work, served: Served, question: Question): Promise<Decision> {
  const { resource, config, prior, forceReplace } = question;
  const { block } = served.schema;
  const bare = unmarkDeep(config);
  const configured = pathsWithMark(config, "sensitive");
  const outcome = (planned: RemoteObject, sensitivePaths: readonly Path[]) => {
    const after = maskAnswer(served.type, markSensitive(block, planned.value, sensitivePaths), config, prior?.marked);
    work.refuseInfinity(after);
    return { planned, after, sensitivePaths, replacePaths: [], valueUnchanged: false };
  };
  const nothing = noObject(served.schema);
  if (!prior) return { action: "create", ...outcome((await propose(work, served, nothing, bare)).planned, configured) };

  const before = prior.remote.value;
  const ignored: IgnoredChanges =
    resource.ignoreChanges === "all" ? "all" : resource.ignoreChanges.map(({ path }) => path);
  const reply = question.isAnswered
    ? { planned: prior.remote, requiresReplace: [], legacyTypeSystem: false }
    : await propose(work, served, prior.remote, applyIgnoreChanges(block, before, bare, ignored));
  const planned = reply.legacyTypeSystem
    ? { ...reply.planned, value: restoreIgnored(before, reply.planned.value, ignored) }
    : reply.planned;
  const { paths: replacePaths, problems } = filterRequiresReplace(block, before, planned.value, reply.requiresReplace);
  work.blameProvider("provider_invalid_plan", "Provider produced an invalid plan", problems);
  work.stopIfFailed();

  // An ignored value keeps its marks along with its content.
  const isIgnored = (path: Path): boolean =>
    ignored === "all" || ignored.some((prefix) => pathStartsWith(path, prefix) && valueAtPath(before, prefix));
  const kept = ignored.length > 0 ? pathsWithMark(prior.marked, "sensitive").filter(isIgnored) : [];
  if (forceReplace || replacePaths.length > 0) {
    // The new object owes nothing to the old one, so what was ignored counts again.
    const fresh = await propose(work, served, { ...nothing, private: planned.private }, bare);
    return { action: "replace", ...outcome(fresh.planned, [...configured, ...kept]), replacePaths };
  }
  const update = outcome(planned, [...configured.filter((path) => !isIgnored(path)), ...kept]);
  const valueUnchanged = before === planned.value || knownEquality(before, planned.value) === true;
  if (!valueUnchanged || prior.hasNewMarks || !sameMarks(prior.marked, update.after))
    return { action: "update", ...update, valueUnchanged };
  // Masks may differ even so: the CLIs know nothing of them, so they are no reason for an update.
  const hasMasks = containsMark(prior.marked, "masked") || containsMark(update.after, "masked");
  return { action: "no-op", ...update, after: hasMasks ? update.after : prior.marked, valueUnchanged };
}

async function propose(work: Work, served: Served, prior: RemoteObject, config: Value): Promise<PlanReply> {
  const { connected, type, schema, meta } = served;
  const proposed = proposedNewState(schema.block, prior.value, config);
  const reply = work.accept(await connected.provider.plan({ type, prior, proposed, config, meta }));
  const { value } = reply.planned;
  const problems = writeOnlyProblems(schema.block, value);
  if (value.kind === "null" || value.kind === "unknown") problems.push({ path: [], message: `is ${value.kind}` });
  // Providers on the legacy SDK cannot keep the rules, and are excused.
  else if (!reply.legacyTypeSystem) problems.push(...planProblems(schema.block, prior.value, config, value));
  work.blameProvider("provider_invalid_plan", "Provider produced an invalid plan", problems);
  work.stopIfFailed();
  return reply;
}

function sameMarks(a: Value, b: Value): boolean {
  const [left = [], right = []] = [a, b].map((value) => pathsWithMark(value, "sensitive").map(pathKey));
  return left.length === right.length && left.every((key, index) => key === right[index]);
}

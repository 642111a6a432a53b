import { knownEquality } from "../../language/values/equality.js";
import { pathsWithMark, unmarkDeep } from "../../language/values/marks.js";
import { type Path, pathKey } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import type { PlanReply, RemoteObject } from "../../providers/provider.js";
import type { Resource } from "../config/configuration.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { Work } from "../evaluate/work.js";
import { writeOnlyPaths } from "../objects/flagged-paths.js";
import { applyIgnoreChanges, type IgnoredChanges, restoreIgnored } from "../objects/ignore-changes.js";
import { planProblems } from "../objects/plan-validity.js";
import { proposedNewState } from "../objects/proposed.js";
import { filterRequiresReplace } from "../objects/requires-replace.js";
import { markSensitive, noObject } from "../objects/stored.js";
import type { Existing } from "./refresh.js";

export interface Decision {
  readonly action: "no-op" | "create" | "update" | "replace";
  readonly planned: RemoteObject;
  /** The planned value with its sensitive marks. */
  readonly after: Value;
  readonly replacePaths: readonly Path[];
  /** Only marks differ, so the provider has nothing to do. */
  readonly valueUnchanged: boolean;
}

export interface Question {
  readonly resource: Resource;
  /** With its marks. */
  readonly config: Value;
  readonly prior: Pick<Existing, "remote" | "marked"> | undefined;
  readonly forceReplace: boolean;
}

/** Asks the provider what it takes to get from the prior object to the configuration. The apply asks again. */
export async function decide(work: Work, served: Served, question: Question): Promise<Decision> {
  const { resource, config, prior, forceReplace } = question;
  const { block } = served.schema;
  const bare = unmarkDeep(config);
  const marked = ({ value }: RemoteObject): Value => markSensitive(block, value, pathsWithMark(config, "sensitive"));
  const nothing = noObject(served.schema);
  if (!prior) {
    const { planned } = await propose(work, served, nothing, bare);
    return { action: "create", planned, after: marked(planned), replacePaths: [], valueUnchanged: false };
  }

  const before = prior.remote.value;
  const ignored: IgnoredChanges =
    resource.ignoreChanges === "all" ? "all" : resource.ignoreChanges.map(({ path }) => path);
  const reply = await propose(work, served, prior.remote, applyIgnoreChanges(block, before, bare, ignored));
  const planned = reply.legacyTypeSystem
    ? { ...reply.planned, value: restoreIgnored(before, reply.planned.value, ignored) }
    : reply.planned;
  const { paths: replacePaths, problems } = filterRequiresReplace(block, before, planned.value, reply.requiresReplace);
  work.blameProvider("Provider produced an invalid plan", problems);
  work.stopIfFailed();

  if (forceReplace || replacePaths.length > 0) {
    // The new object owes nothing to the old one, so what was ignored counts again.
    const fresh = await propose(work, served, { ...nothing, private: planned.private }, bare);
    return {
      action: "replace",
      planned: fresh.planned,
      after: marked(fresh.planned),
      replacePaths,
      valueUnchanged: false,
    };
  }
  const after = marked(planned);
  const valueUnchanged = before === planned.value || knownEquality(before, planned.value) === true;
  if (valueUnchanged && sameMarks(prior.marked, after)) {
    return { action: "no-op", planned, after: prior.marked, replacePaths, valueUnchanged };
  }
  return { action: "update", planned, after, replacePaths, valueUnchanged };
}

async function propose(work: Work, served: Served, prior: RemoteObject, config: Value): Promise<PlanReply> {
  const { connected, type, schema, meta } = served;
  const proposed = proposedNewState(schema.block, prior.value, config);
  const reply = work.accept(await connected.provider.plan({ type, prior, proposed, config, meta }));
  const { value } = reply.planned;
  const problems = writeOnlyPaths(schema.block, value).map((path) => ({
    path,
    message: "is write-only, but has a value",
  }));
  if (value.kind === "null" || value.kind === "unknown") problems.push({ path: [], message: `is ${value.kind}` });
  // Providers on the legacy SDK cannot keep the rules, and are excused.
  else if (!reply.legacyTypeSystem) problems.push(...planProblems(schema.block, prior.value, config, value));
  work.blameProvider("Provider produced an invalid plan", problems);
  work.stopIfFailed();
  return reply;
}

function sameMarks(a: Value, b: Value): boolean {
  const [left = [], right = []] = [a, b].map((value) => pathsWithMark(value, "sensitive").map(pathKey));
  return left.length === right.length && left.every((key, index) => key === right[index]);
}

import type { BlockSchema } from "../../language/expressions/schema.js";
import { attributeStep, type Path } from "../../language/values/path.js";
import { dynamicNull, isWhollyKnown, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import type { Problem } from "./problem.js";
import { sameValue } from "./same-value.js";
import { flaggedPrefix, involves, isSingle, type Member, type Nested, type Shape, shapeOf } from "./shape.js";
import { attributeOf, childCount, childrenOf, elementStep, walkMembers } from "./traverse.js";

/** Where a configuration sets what only the provider may. */
export function configProblems(block: BlockSchema, config: Value): Problem[] {
  const problems: Problem[] = [];
  walkMembers(
    shapeOf(block),
    config,
    (member) => involves(member, "computed") && (member.nested !== undefined || isReadOnly(member)),
    (value, member, path) => {
      if (value.kind === "null" || !isReadOnly(member)) return true;
      problems.push({ path, message: "is decided by the provider, and cannot be set" });
      return false;
    },
  );
  return problems;
}

function isReadOnly({ attribute }: Member): boolean {
  return attribute?.computed === true && !attribute.optional;
}

/** A provider may keep a configured attribute's prior value, and choose computed ones left null. Nothing else. */
export function planProblems(block: BlockSchema, prior: Value, config: Value, planned: Value): Problem[] {
  const shape = shapeOf(block);
  const problems: Problem[] = [];
  checkObject(shape, { prior, config, planned, path: [] }, problems);
  // The keys of a sensitive map are secret too.
  return problems.map(({ path, message }) => ({ path: flaggedPrefix(shape, path, "sensitive") ?? path, message }));
}

interface Place {
  readonly prior: Value;
  readonly config: Value;
  readonly planned: Value;
  readonly path: Path;
}

function checkObject(shape: Shape, place: Place, problems: Problem[]): void {
  if (!checkPresence(place, problems)) return;
  for (const [name, member] of shape.members) {
    const config = attributeOf(place.config, name);
    const planned = attributeOf(place.planned, name);
    if (!involves(member, "writeOnly") && sameValue(config, planned)) continue;
    const path = [...place.path, attributeStep(name)];
    checkMember(member, { prior: attributeOf(place.prior, name), config, planned, path }, problems);
  }
}

function checkMember({ attribute, nested }: Member, place: Place, problems: Problem[]): void {
  const { prior, config, planned, path } = place;
  if (attribute?.writeOnly) {
    if (planned.kind !== "null") problems.push({ path, message: "is write-only, but the plan gives it a value" });
    return;
  }
  if (attribute !== undefined) {
    const keepsPrior = prior.kind !== "null" && sameValue(planned, prior);
    if (config.kind === "null" ? attribute.computed : keepsPrior) return;
  }
  if (!checkPresence(place, problems)) return;
  if (nested === undefined) {
    problems.push({ path, message: "is planned as neither its configured nor its prior value" });
  } else if (isSingle(nested)) checkObject(nested.shape, place, problems);
  else checkCollection(nested, attribute === undefined, place, problems);
}

function checkCollection(nested: Nested, isBlock: boolean, place: Place, problems: Problem[]): void {
  const { prior, config, planned, path } = place;
  // Set elements cannot be paired. They merge as they become known, and legitimately split as computed parts differ.
  const countMayDiffer = nested.nesting === "set" && (isBlock || !isWhollyKnown(config));
  if (!countMayDiffer && childCount(config) !== childCount(planned)) {
    problems.push({ path, message: "is planned with another number of elements than is configured" });
    return;
  }
  for (const [selector, element] of childrenOf(planned)) {
    if (nested.nesting === "set") {
      if (isBlock && element.kind === "unknown") problems.push({ path, message: "is planned with an unknown block" });
      continue;
    }
    const configured = childAt(config, selector) ?? dynamicNull;
    const before = childAt(prior, selector) ?? dynamicNull;
    const inner = { prior: before, config: configured, planned: element, path: [...path, elementStep(selector)] };
    checkObject(nested.shape, inner, problems);
  }
}

/** Reports a disagreement about being null or unknown. True if both sides have content to compare. */
function checkPresence({ config, planned, path }: Place, problems: Problem[]): boolean {
  const isBare = (value: Value): boolean => value.kind === "null" || value.kind === "unknown";
  if (!isBare(config) && !isBare(planned)) return true;
  if (config.kind !== planned.kind) problems.push({ path, message: describeMismatch(config, planned) });
  return false;
}

function describeMismatch(config: Value, planned: Value): string {
  if (config.kind === "null") return "is planned, although it is neither configured nor computed";
  if (planned.kind === "null") return "is configured, but missing from the plan";
  if (config.kind === "unknown") return "is planned as a known value, although its configuration is unknown";
  return "is planned as unknown, although its configuration is known";
}

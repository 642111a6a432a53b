import { references } from "../../../language/expressions/references.js";
import type { Attribute, Expression, Traversal, TraversalStep } from "../../../language/syntax/ast.js";
import { type BodyContent, bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { literalExpression, staticExpression, staticKeyword, staticList } from "../../../language/syntax/static.js";
import { attributeStep, indexStep, keyStep, type PathStep } from "../../../language/values/path.js";
import { normalizeText } from "../../../language/values/text.js";
import type { ResourceMode } from "../../../providers/provider.js";
import type { IgnoredPath, ReplaceTrigger, Resource } from "../configuration.js";
import { decodeActionTrigger } from "./action.js";
import {
  blocksOf,
  constantBool,
  isConstant,
  onlyBlock,
  readConditions,
  readList,
  readTraversalList,
  refuseBlocks,
  spanning,
} from "./arguments.js";
import { readChain, splitManagedResource } from "./chain.js";
import { type Declaration, overrideIgnored } from "./declaration.js";
import { isInstanceKey } from "./provisioner.js";

export interface Lifecycle
  extends Pick<
    Resource,
    | "createBeforeDestroy"
    | "preventDestroy"
    | "skipDestroy"
    | "ignoreChanges"
    | "replaceTriggeredBy"
    | "actionTriggers"
    | "preconditions"
    | "postconditions"
  > {
  readonly enabled: Attribute | undefined;
  /** That of the last override file that has one. */
  readonly overridingEnabled?: Attribute | undefined;
}

const MANAGED_ONLY = ["create_before_destroy", "prevent_destroy", "destroy", "ignore_changes", "replace_triggered_by"];
const HOLDER = bodyShape({ blocks: { lifecycle: 0 } });
const LIFECYCLE = bodyShape({
  optional: [...MANAGED_ONLY, "enabled"],
  blocks: { precondition: 0, postcondition: 0, action_trigger: 0 },
});

const NO_LIFECYCLE: Lifecycle = {
  enabled: undefined,
  createBeforeDestroy: undefined,
  preventDestroy: false,
  skipDestroy: false,
  ignoreChanges: [],
  replaceTriggeredBy: [],
  actionTriggers: [],
  preconditions: [],
  postconditions: [],
};

/** Unlike other nested blocks, an override's `lifecycle` is merged argument by argument. */
export function decodeLifecycle(
  { block, overrides }: Declaration,
  mode: ResourceMode,
  diagnostics: Diagnostic[],
): Lifecycle {
  let lifecycle = NO_LIFECYCLE;
  for (const { body } of [block, ...overrides]) {
    const layer = onlyBlock(readBody(body, HOLDER, [], { partial: true }), "lifecycle", diagnostics);
    if (!layer) continue;
    const content = readBody(layer.body, LIFECYCLE, diagnostics);
    for (const { name, nameRange } of content.attributes.values()) {
      if (mode === "managed" || !MANAGED_ONLY.includes(name)) continue;
      const subject = mode === "ephemeral" ? spanning(layer.range, nameRange) : nameRange;
      diagnostics.push(
        errorAt(
          subject,
          "unexpected_argument",
          "Invalid lifecycle argument",
          `"${name}" applies only to "resource" blocks.`,
        ),
      );
    }
    if (mode !== "managed") refuseBlocks(content, ["action_trigger"], `"${block.type}" blocks`, diagnostics);
    lifecycle = applyLayer(lifecycle, content, diagnostics);
    const triggers = content.attributes.get("replace_triggered_by");
    const enabled = content.attributes.get("enabled");
    if (body === block.body) {
      const replaceTriggeredBy = readList(triggers, diagnostics).flatMap(
        (item) => readTrigger(item, diagnostics) ?? [],
      );
      lifecycle = { ...lifecycle, replaceTriggeredBy, enabled };
    } else {
      for (const argument of [triggers, enabled]) if (argument) diagnostics.push(overrideIgnored(argument));
      if (enabled) lifecycle = { ...lifecycle, overridingEnabled: enabled };
    }
  }
  return lifecycle;
}

function applyLayer(base: Lifecycle, content: BodyContent, diagnostics: Diagnostic[]): Lifecycle {
  const { attributes } = content;
  const actionTriggers = blocksOf(content, "action_trigger").map((block) => decodeActionTrigger(block, diagnostics));
  const ignored = readIgnoreChanges(attributes.get("ignore_changes"), diagnostics);
  return {
    enabled: base.enabled,
    overridingEnabled: base.overridingEnabled,
    createBeforeDestroy: constantBool(attributes.get("create_before_destroy"), diagnostics) ?? base.createBeforeDestroy,
    preventDestroy: readPreventDestroy(attributes.get("prevent_destroy"), diagnostics) ?? base.preventDestroy,
    skipDestroy: !(constantBool(attributes.get("destroy"), diagnostics) ?? !base.skipDestroy),
    ignoreChanges: base.ignoreChanges === "all" || ignored.length === 0 ? base.ignoreChanges : ignored,
    replaceTriggeredBy: base.replaceTriggeredBy,
    actionTriggers: actionTriggers.length > 0 ? actionTriggers : base.actionTriggers,
    preconditions: base.preconditions.concat(readConditions(content, "precondition", diagnostics)),
    postconditions: base.postconditions.concat(readConditions(content, "postcondition", diagnostics)),
  };
}

function readPreventDestroy(
  argument: Attribute | undefined,
  diagnostics: Diagnostic[],
): boolean | Expression | undefined {
  return argument && !isConstant(argument.expression) ? argument.expression : constantBool(argument, diagnostics);
}

function readIgnoreChanges(argument: Attribute | undefined, diagnostics: Diagnostic[]): Resource["ignoreChanges"] {
  if (!argument) return [];
  if (staticKeyword(argument.expression) === "all") return "all";
  const wildcard = staticList(argument.expression)
    ?.map(literalExpression)
    .find((item) => item.kind === "string" && item.value === "*");
  if (!wildcard) return readTraversalList(argument, diagnostics).map(ignoredPath);
  const detail = "To ignore every argument, write ignore_changes = all.";
  diagnostics.push(
    errorAt(
      spanning(argument.nameRange, wildcard.range),
      "invalid_ignore_changes",
      "Invalid ignore_changes wildcard",
      detail,
    ),
  );
  return [];
}

function ignoredPath(traversal: Traversal): IgnoredPath {
  return { path: [attributeStep(traversal.root), ...traversal.steps.map(pathStep)], traversal };
}

function pathStep(step: TraversalStep): PathStep {
  if (step.kind === "attribute") return attributeStep(step.name);
  const { key } = step;
  if (key.kind === "number") return indexStep(Number(key.text));
  return keyStep(key.kind === "null" ? "null" : normalizeText(String(key.value)));
}

function readTrigger(written: Expression, diagnostics: Diagnostic[]): ReplaceTrigger | undefined {
  const expression = staticExpression(written);
  const summary = "Invalid replace_triggered_by reference";
  const target = splitManagedResource(readChain(expression) ?? []);
  if (!target) {
    const detail =
      "Each item is a managed resource, one of its instances or one of their attributes. " +
      "To follow any other value, put it in a terraform_data resource's input and refer to that resource.";
    diagnostics.push(errorAt(written.range, "invalid_replace_trigger", summary, detail));
    return undefined;
  }
  for (const step of target.rest) {
    if (step.kind !== "expression") continue;
    for (const { traversal } of references(step.key).traversals) {
      if (isInstanceKey(traversal)) continue;
      diagnostics.push(
        errorAt(
          traversal.range,
          "invalid_replace_trigger",
          summary,
          "An index here can refer only to count.index or each.key.",
        ),
      );
    }
  }
  return { resource: `${target.type}.${target.name}`, steps: target.rest, expression };
}

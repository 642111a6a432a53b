/**
 * Answers `plinth why`: follows a change, or one value of it, back to its causes.
 *
 *     aws_instance.web                must be replaced
 *       aws_instance.web.ami          main.tf:8      ami = local.image
 *         local.image                 main.tf:2      local.images[var.release]
 *           var.release               prod.tfvars:1  "a" → "b"
 *
 * Nothing is planned again. As in the console, resources have the saved plan's values, and only the expressions between
 * them are evaluated. `Changes` explains an action, `Attributes` an object's value, and `Tracer` the names behind that.
 */
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { parseExpression } from "../../language/syntax/parse.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { isSecret } from "../../language/values/marks.js";
import { dynamicNull } from "../../language/values/value.js";
import { withoutUnknownKeys } from "../console/secrecy.js";
import type { Environment } from "../environment.js";
import { outputInView, outputWithHiddenMarked } from "../render/secrets.js";
import { addressFromTraversal, formatInstance, formatResource } from "../state/address.js";
import type { State } from "../state/state.js";
import { Baseline } from "./baseline.js";
import { type Chain, listSteps, type Step } from "./chain.js";
import { Changes } from "./changes.js";
import { keysOf } from "./influences.js";
import { type PlannedObject, PlannedObjects } from "./objects.js";
import { Planned, type PlannedOptions, siteIn } from "./planned.js";
import { childrenOf, compare, differingKeys, type Key, select } from "./selection.js";

export interface WhyOptions extends PlannedOptions {
  /** A resource, one of its instances or `output.NAME`, and after it the way to a value. */
  readonly address: string;
  /** The state that the plan was made from. */
  readonly stored: State;
  /** What `recordBaseline` gave for the last applied plan. Without it, all that a changed value is made from is followed. */
  readonly baseline: string | undefined;
}

export function why(environment: Environment, options: WhyOptions): Promise<Chain | Diagnostic> {
  return Planned.use(environment, options, async (planned) => {
    const objects = new PlannedObjects(planned, options.stored);
    const changes = new Changes(
      planned,
      objects,
      options.baseline === undefined ? undefined : new Baseline(options.baseline),
    );
    const steps = await answer(planned, objects, changes, options.address.trim());
    return "severity" in steps ? steps : listSteps(steps, planned.shown);
  });
}

const FORM = 'An address looks like aws_instance.web[0], module.app.aws_instance.web.tags["Name"] or output.url.';

async function answer(
  planned: Planned,
  objects: PlannedObjects,
  changes: Changes,
  text: string,
): Promise<Step[] | Diagnostic> {
  const { tracer } = changes;
  // The address of a deferred change may hold `[*]`, which no expression names.
  const exact = objects.all().filter(({ address }) => formatInstance(address) === text);
  if (exact.length > 0) return tracer.gather(exact, (object) => changes.explain(object));
  const { expression, diagnostics } = parseExpression({ name: "<address>", text });
  if (diagnostics.length > 0 || expression.kind !== "traversal") return refusal("Invalid address", FORM);
  const { root, steps } = expression;
  if (root === "output" && steps.length > 0) return explainOutput(planned, changes, keysOf(steps));
  if (root === "var" || root === "local")
    return refusal("Invalid address", `Only what a plan changes is explained. The console gives the value of ${text}.`);
  if (/^(module\.[^.]+\.)*action\./.test(text))
    return refusal("Invalid address", "The invocation of an action is not explained.");

  for (let length = 1; length <= steps.length; length++) {
    if (steps[length]?.kind === "index") continue;
    const parsed = addressFromTraversal({ root, steps: steps.slice(0, length) });
    if (parsed.kind !== "resource") continue;
    const { resource } = parsed;
    const found = objects
      .ofResource(formatResource(resource))
      .filter(({ address }) => resource.key === undefined || address.key === resource.key);
    if (found.length === 0) {
      const name = formatInstance(resource);
      const hint = didYouMean(
        name,
        objects.all().map(({ address }) => formatInstance(address)),
      );
      return refusal("No such object", `The plan has no ${name}.${hint}`);
    }
    const changing = found.filter(({ change }) => change && change.action !== "no-op");
    const chosen = changing.length > 0 ? changing : found;
    const keys = keysOf(steps.slice(length));
    if (keys.length === 0) return tracer.gather(chosen, (object) => changes.explain(object));
    const holders = chosen.filter(
      (object) => object.change?.deposed === undefined && !missingKey(objects, object, keys),
    );
    const problem = holders.length === 0 && chosen[0] && missingKey(objects, chosen[0], keys);
    return problem || tracer.gather(holders, (object) => changes.explainAttribute(object, keys));
  }
  return refusal("Invalid address", FORM);
}

/** Nothing is said of the keys inside a secret. */
function missingKey(objects: PlannedObjects, object: PlannedObject, keys: readonly Key[]): Diagnostic | undefined {
  const { stored, before, after } = objects.historyOf(object);
  for (let length = 1; length <= keys.length; length++) {
    if (select([after, before, stored], { keys: keys.slice(0, length) }).parts.some(Boolean)) continue;
    const holder = after.kind === "null" ? before : after;
    const names = length === 1 && !isSecret(holder.marks) ? [...(childrenOf(holder)?.keys() ?? [])].map(String) : [];
    const name = keys.slice(0, length).join(".");
    return refusal(
      "No such attribute",
      `${formatInstance(object.address)} has no "${name}".${didYouMean(name, names)}`,
    );
  }
  return undefined;
}

async function explainOutput(
  planned: Planned,
  { tracer }: Changes,
  [name, ...keys]: Key[],
): Promise<Step[] | Diagnostic> {
  const { plan, evaluator, reveal } = planned;
  const change = plan.outputChanges.find((output) => output.name === name);
  if (!change) {
    const hint = didYouMean(
      String(name),
      plan.outputChanges.map((output) => output.name),
    );
    return refusal("No such output", `The plan has no output "${name}".${hint}`);
  }
  const subject = `output.${name}`;
  const node = evaluator.root.namespace.outputs.get(change.name);
  if (plan.mode === "destroy") return [{ kind: "request", subject, text: "The run asks for objects to be destroyed." }];
  if (!node) return [{ kind: "configuration", subject, text: "The block is not in the configuration." }];
  const marked = outputWithHiddenMarked(outputInView(change, { reveal }));
  const sides = [reveal ? marked.after : withoutUnknownKeys(marked.after), marked.before].map(planned.shown);
  const asked = select(sides, { keys });
  if (!asked.parts.some(Boolean)) return refusal("No such attribute", `${subject} has no "${keys.join(".")}".`);
  const changed = change.action === "update" ? differingKeys(asked.parts[1], asked.parts[0]) : [];
  return tracer.gather(changed.length > 0 ? changed : [[]], async (inner) => {
    const { parts, path, selection } = select(sides, { keys: [...asked.selection.keys, ...inner] });
    const [after = dynamicNull, before = dynamicNull] = parts;
    const step: Step = {
      kind: "output",
      subject: tracer.subjectAt(subject, path),
      after,
      before: change.action === "create" ? undefined : before,
    };
    const definition = {
      expression: node.output.expression,
      site: siteIn(evaluator.root),
      selection,
      slot: node.address,
      hasChanged: true,
    };
    const canCompare = tracer.baseline && change.action === "update" && compare(before, after) !== "same";
    const unknown = canCompare ? undefined : await tracer.explain(step, definition, "unknown");
    return [unknown ?? (await tracer.explain(step, definition, canCompare ? "changed" : "all")) ?? step];
  });
}

function refusal(summary: string, detail: string): Diagnostic {
  return errorAt(undefined, "invalid_address", summary, detail);
}

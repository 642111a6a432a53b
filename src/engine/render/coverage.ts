/**
 * Whether a plan does only what a reviewed plan showed.
 *
 *     reviewed                                 new
 *     create app  { subnet = (unknown) }       create app  { subnet = "s-1" }      covered: it was not known then
 *     update db   { size = 1 → 2 }             (nothing)                           covered: less is done
 *     update dns  { ttl = 60 → 300 }           update dns  { ttl = 5 → 300 }       differs: it has drifted
 *     (nothing)                                delete queue                        differs
 *
 * The two plans may be decoded on different threads, so each is first reduced to an excerpt, which is plain data.
 */
import { stringifyJson } from "../../language/values/json.js";
import { digestibleJson } from "../../language/values/json-value.js";
import { isConfidential, sensitiveMark, unmarkDeep, withMarks } from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import { dynamicNull, isWhollyKnown, stringValue, type Value } from "../../language/values/value.js";
import { valueAtPath } from "../../language/values/walk.js";
import { valueProblems } from "../objects/compatibility.js";
import { type Invocation, invocationSubject } from "../plan/invocation.js";
import type { CommandPart, OutputChange, Plan, PlannedCommand, ResourceChange } from "../plan/plan.js";
import { decodeValues, encodeValues } from "../plan/value-text.js";
import { formatInstance, formatProvider, objectKey } from "../state/address.js";
import { outputInView, outputWithHiddenMarked, withHiddenMarked } from "./secrets.js";

/** One thing that a plan does. */
interface Item {
  /** Tells it from the plan's other items, as in `aws_instance.web` or `output.id`. */
  readonly name: string;
  /** Completes "the plan would …". */
  readonly action: string;
  /** Each has the words that precede its paths in a message. */
  readonly values: readonly (readonly [label: string, value: Value])[];
  /** No message quotes its values, even those that are not sensitive. */
  readonly isUnquoted?: boolean;
}

export interface PlanExcerpt {
  readonly items: readonly (readonly [name: string, action: string, valueCount: number])[];
  readonly values: string;
  readonly commands: readonly PlannedCommand[];
  readonly deferred: boolean;
}

export function excerptOf(plan: Plan): PlanExcerpt {
  const items = itemsOf(plan);
  return {
    items: items.map(({ name, action, values }) => [name, action, values.length]),
    values: encodeValues(items.flatMap(({ values }) => values.map(([, value]) => value))),
    commands: plan.commands ?? [],
    deferred: plan.deferred.length > 0,
  };
}

/** A sentence for each thing in `plan` that the review did not show. None quotes what a masked plan's text hides. */
export function* uncovered(plan: Plan, excerpt: PlanExcerpt): Generator<string> {
  const values = decodeValues(excerpt.values);
  let taken = 0;
  const reviewed = new Map(
    excerpt.items.map(([name, action, count]) => {
      taken += count;
      return [name, { action, values: values.slice(taken - count, taken) }];
    }),
  );
  const absent = excerpt.deferred ? "which the review did not show, or deferred" : "which the review did not show";
  for (const item of itemsOf(plan)) {
    const { name, action } = item;
    const then = reviewed.get(name);
    if (then === undefined) yield `${name}: the plan would ${action}, ${absent}.`;
    else if (then.action !== action)
      yield `${name}: the plan would ${action}, and the reviewed one would ${then.action}.`;
    else {
      for (const [at, [label, value]] of item.values.entries()) {
        const before = then.values[at] ?? dynamicNull;
        if (!item.isUnquoted) yield* differingValues(`${name}${label}`, before, value);
        else if (valueProblems(before, value).length > 0) yield `${name} has another value than at the review.`;
      }
    }
  }
  yield* uncoveredCommands(plan.commands ?? [], excerpt.commands);
}

function itemsOf(plan: Plan): Item[] {
  return [
    ...plan.changes.flatMap(itemOfChange),
    ...(plan.invocations ?? []).filter(({ deferred }) => !deferred).map(itemOfInvocation),
    ...(plan.skipDestroyChanges ?? []).map(({ object, skipDestroy }) => ({
      name: `${object}, in its lifecycle`,
      action: `set destroy = ${!skipDestroy}`,
      values: [],
    })),
    ...plan.outputChanges.filter(({ action }) => action !== "no-op").map(itemOfOutput),
    // A variable can choose a provider's account or region, which no change shows. It may also be a credential that
    // nobody has declared sensitive, since no plan prints it, and these sentences go into a pull request's comment.
    ...Array.from(
      plan.variables,
      ([name, value]): Item => ({ name: `var.${name}`, action: "set it", values: [["", value]], isUnquoted: true }),
    ),
  ];
}

const verbs: Readonly<Record<ResourceChange["action"], string>> = {
  "no-op": "keep it",
  create: "create it",
  read: "read it",
  update: "update it",
  delete: "delete it",
  forget: "forget it",
  "delete-then-create": "replace it",
  "create-then-delete": "replace it, creating first",
  "forget-then-create": "forget it and create another",
};

/** A data source changes nothing, and what is made of its result shows in the changes of others. */
function itemOfChange(change: ResourceChange): Item[] {
  const { address, previousAddress, deposed, action, importing } = change;
  const from = previousAddress && formatInstance(previousAddress);
  const isMoved = from !== undefined && from !== formatInstance(address);
  if (address.mode !== "managed" || (action === "no-op" && !isMoved && !importing)) return [];
  const target = importing && ("id" in importing ? stringValue(importing.id) : importing.identity);
  const { before, after } = withHiddenMarked(change);
  return [
    {
      name: objectKey(address, deposed),
      action: [...(isMoved ? [`move it from ${from}`] : []), ...(target ? ["import it"] : []), verbs[action]].join(
        " and ",
      ),
      values: [
        [", its provider", stringValue(formatProvider(change.provider))],
        // The id may come from a secret, and has lost its mark.
        [", the id to import", withMarks(target ?? dynamicNull, sensitiveMark)],
        [", before the change", before],
        [", after the change", after],
      ],
    },
  ];
}

/** A resource can trigger one action from several places, and each must have been reviewed. */
function itemOfInvocation(invocation: Invocation): Item {
  const { cause, provider, config, writeOnly } = invocation;
  const place = cause ? `, action ${cause.position + 1} of trigger ${cause.block + 1}` : "";
  return {
    name: invocationSubject(invocation) + place,
    action: cause?.onFailure ? `invoke it, with on_failure = ${cause.onFailure}` : "invoke it",
    values: [
      [", its provider", stringValue(formatProvider(provider))],
      [", its write-only arguments", stringValue(writeOnly.join(", "))],
      ["", config],
    ],
  };
}

function itemOfOutput(output: OutputChange): Item {
  const { after } = outputWithHiddenMarked(outputInView(output, { reveal: false }));
  return { name: `output.${output.name}`, action: `${output.action} it`, values: [["", after]] };
}

function* differingValues(subject: string, reviewed: Value, now: Value): Generator<string> {
  for (const { path } of valueProblems(reviewed, now)) {
    const place = path.length === 0 ? subject : `${subject}: ${formatPath(path)}`;
    const [then, is] = [valueAtPath(reviewed, path), valueAtPath(now, path)];
    if ([then, is].some((value) => value && isConfidential(value))) {
      yield `${place} is sensitive, and differs from the review.`;
    } else {
      yield `${place} is ${shown(is)}, and was ${shown(then)} at the review.`;
    }
  }
}

const longestValue = 200;

function shown(value: Value | undefined): string {
  if (value === undefined) return "absent";
  if (!isWhollyKnown(value)) return value.kind === "unknown" ? "unknown" : "partly unknown";
  const text = stringifyJson(digestibleJson(unmarkDeep(value)));
  return text.length > longestValue ? `${text.slice(0, longestValue)}…` : text;
}

function* uncoveredCommands(
  commands: readonly PlannedCommand[],
  reviewed: readonly PlannedCommand[],
): Generator<string> {
  // A program that the review left for the apply runs in the new plan, once its arguments are known.
  const keyOf = ({ address, kind, when, position }: PlannedCommand): string =>
    JSON.stringify([address, kind, when === "plan" ? "apply" : when, position]);
  const listed = new Map(reviewed.filter(({ deferred }) => !deferred).map((command) => [keyOf(command), command]));
  for (const command of commands) {
    const place = `${command.address}: the ${command.kind} command at ${command.file}:${command.line}`;
    const then = listed.get(keyOf(command));
    if (then === undefined) {
      yield `${place} was not in the review.`;
      continue;
    }
    const [before, now] = [new Map(then.arguments), new Map(command.arguments)];
    for (const name of new Set([...before.keys(), ...now.keys()])) {
      if (!fits(before.get(name), now.get(name))) yield `${place} has another "${name}" than at the review.`;
    }
  }
}

/** The parts follow the configuration's text, so they pair up. One that was unknown may have become anything. */
function fits(reviewed: readonly CommandPart[] | undefined, now: readonly CommandPart[] | undefined): boolean {
  if (reviewed === undefined || reviewed.length !== now?.length) return false;
  return reviewed.every((part, at) => {
    const other = now[at];
    if (typeof part === "string") return part === other;
    return part.kind === "unknown" || (typeof other === "object" && other.kind === "sensitive");
  });
}

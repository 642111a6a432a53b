/**
 * Finds a block that the provider accepts, and that it plans as no change.
 *
 * It starts from the first guesses of `arguments.ts`. For a subnet that may go:
 *
 *     first guess                   refused: availability_zone conflicts with availability_zone_id
 *     drop availability_zone_id     accepted, but enable_dns_support would become true
 *     add enable_dns_support        no change
 *
 * Each step reverses a guess that the provider's answer points at, and is kept only if the next answer is better. Every
 * trial is written out and parsed again, so what the provider judges is the very text of the file.
 */
import { type Diagnostic, hasErrors } from "../../../language/syntax/diagnostic.js";
import { parseFile } from "../../../language/syntax/parse.js";
import { rawEqualsIgnoringMarks } from "../../../language/values/equality.js";
import { unmarkDeep } from "../../../language/values/marks.js";
import type { Path } from "../../../language/values/path.js";
import type { Value } from "../../../language/values/value.js";
import { childAt } from "../../../language/values/walk.js";
import { decodeModule } from "../../config/module.js";
import type { Evaluator } from "../../evaluate/evaluator.js";
import type { Served } from "../../evaluate/provider-instances.js";
import { InstanceScope } from "../../evaluate/scope.js";
import { Work } from "../../evaluate/work.js";
import { childCount, childrenOf } from "../../objects/traverse.js";
import { type Decision, decide } from "../decide.js";
import type { Existing } from "../refresh.js";
import { type Choice, chooseArguments, reversals, type Subject } from "./arguments.js";
import type { Mapping } from "./literal.js";
import { writeResourceBlock } from "./write.js";

/** Ends a search that a provider's answers lead nowhere. Most objects take fewer than twenty. */
const MOST_TRIALS = 300;

type Names = readonly string[];

/** What the provider says of one block. */
export interface Trial {
  readonly reversed: ReadonlySet<string>;
  readonly body: Mapping;
  readonly choices: readonly Choice[];
  readonly config: Value;
  /** Absent if it has refused the block. */
  readonly decision: Decision | undefined;
  readonly errors: readonly Diagnostic[];
  /** The arguments that it has refused or would change. */
  readonly faults: readonly Names[];
  /** Compared item by item. All zeros mean no change. */
  readonly cost: readonly number[];
}

export class BlockSearch {
  private readonly trials = new Map<string, Trial>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly work: Work,
    private readonly served: Served,
    private readonly existing: Existing,
    private readonly subject: Subject,
  ) {}

  async run(): Promise<Trial> {
    const best = await this.improve(await this.attempt(new Set()));
    return isSettled(best) ? this.withoutDefaults(best) : best;
  }

  /** With `fixed`, it only mends the errors that reversing those choices has caused. */
  private async improve(start: Trial, fixed?: readonly Choice[]): Promise<Trial> {
    if (isSettled(start) || (fixed && start.decision)) return start;
    for (const step of stepsFrom(start, fixed)) {
      if (this.trials.size >= MOST_TRIALS) break;
      let next = await this.attempt(reverse(start.reversed, step));
      // The argument that is needed may conflict with one that is there.
      if (start.decision && !next.decision) next = await this.improve(next, step);
      if (isBetter(next, start)) return this.improve(next, fixed);
    }
    return start;
  }

  /** An argument that the provider does not compute, and does not miss, has its default. */
  private async withoutDefaults(start: Trial): Promise<Trial> {
    let best = start;
    for (const choice of start.choices) {
      const [name = "", inner] = choice.names;
      const isArgument = inner === undefined && this.subject.schema.attributes.has(name);
      if (choice.reversal !== "drop" || !isArgument || best.reversed.has(choice.key)) continue;
      const next = await this.attempt(reverse(best.reversed, [choice]));
      if (isSettled(next)) best = next;
    }
    return best;
  }

  private async attempt(reversed: ReadonlySet<string>): Promise<Trial> {
    const key = [...reversed].sort().join("\n");
    const trial = this.trials.get(key) ?? (await this.ask(reversed));
    this.trials.set(key, trial);
    return trial;
  }

  private async ask(reversed: ReadonlySet<string>): Promise<Trial> {
    const { evaluator, served, existing } = this;
    if (evaluator.session.canceled()) this.work.skip();
    const chosen = { reversed, ...chooseArguments(this.subject, reversed) };
    const trial = new Work(this.work.address, undefined);
    trial.provider = this.work.provider;
    for (const value of [existing.marked, served.connected.config]) trial.protect(value);

    const text = writeResourceBlock({ type: served.type, name: "trial", body: chosen.body });
    const file = parseFile({ name: "generated.tf", text: `${text}\n` });
    trial.diagnostics.push(...file.diagnostics);
    const [resource] = decodeModule(
      [file.body],
      [],
      evaluator.session.environment.configuration.dialect,
      trial.diagnostics,
    ).resources.values();
    if (!resource) throw new Error(`The block that was generated for ${this.work.address} does not parse.`);
    const scope = new InstanceScope(evaluator, evaluator.root);
    const config = await scope.decode(resource.body, served.schema.block, trial.diagnostics);
    const faults: Names[] = [];
    let stage = STAGES.malformed;
    const decision = await trial.attempt(async () => {
      trial.stopIfFailed();
      stage = STAGES.invalid;
      const reply = await served.connected.provider.validateResourceConfig("managed", served.type, unmarkDeep(config));
      for (const { severity, path } of reply.diagnostics) if (severity === "error" && path) faults.push(namesIn(path));
      trial.accept(reply);
      stage = STAGES.unplannable;
      return decide(trial, served, { resource, config, prior: existing, forceReplace: false });
    });
    if (trial.deferred || trial.diagnostics.some(({ code }) => code === "provider_failed")) this.work.adopt(trial);
    const errors = trial.diagnostics.filter((diagnostic) => hasErrors([diagnostic]));
    if (!decision) return { ...chosen, config, decision, errors, faults, cost: [stage, errors.length] };

    const changed = decision.action === "replace" ? decision.replacePaths.map(namesIn) : [];
    if (decision.action === "update") changed.push(...differences(existing.remote.value, decision.planned.value, []));
    const planned = decision.action === "no-op" ? 0 : decision.action === "update" ? STAGES.updates : STAGES.replaces;
    return { ...chosen, config, decision, errors, faults: changed, cost: [planned, changed.length] };
  }
}

const STAGES = { updates: 1, replaces: 2, unplannable: 3, invalid: 4, malformed: 5 };

function isSettled({ decision }: Trial): boolean {
  return decision?.action === "no-op";
}

function isBetter({ cost }: Trial, { cost: other }: Trial): boolean {
  const at = cost.findIndex((item, index) => item !== other[index]);
  return (cost[at] ?? 0) < (other[at] ?? 0);
}

function reverse(reversed: ReadonlySet<string>, choices: readonly Choice[]): Set<string> {
  const next = new Set(reversed);
  for (const { key } of choices) if (!next.delete(key)) next.add(key);
  return next;
}

/** The choices to reverse next, the likeliest first. */
function* stepsFrom(trial: Trial, fixed: readonly Choice[] | undefined): Generator<readonly Choice[]> {
  const { choices, faults, decision, reversed } = trial;
  // Of two that conflict, the later name is usually the lesser form, as `name_prefix` is of `name`.
  const open = choices
    .filter(({ key }) => !fixed?.some((choice) => choice.key === key))
    .reverse()
    .sort((a, b) => reversals.indexOf(a.reversal) - reversals.indexOf(b.reversal));
  const named = open.filter(({ names }) => faults.some((fault) => overlaps(fault, names)));
  const isLastResort = ({ reversal }: Choice): boolean => reversal === "ignore" || reversal === "stand in";
  for (const choice of named) if (!isLastResort(choice)) yield [choice];
  // A set differs as a whole, so it may take several arguments to make any difference.
  for (const fault of faults) {
    const missing = named.filter(
      ({ key, names, reversal }) => reversal === "add" && !reversed.has(key) && overlaps(fault, names),
    );
    if (missing.length > 1) yield missing;
  }
  // An error need not name the argument that would mend it.
  if (!decision && !fixed) for (const choice of open) if (!isLastResort(choice)) yield [choice];
  // Ignoring an argument mends no error, and only an error calls for an invented value.
  for (const choice of named) if (choice.reversal === (decision ? "ignore" : "stand in") && !fixed) yield [choice];
}

function overlaps(a: Names, b: Names): boolean {
  return a.every((name, index) => index >= b.length || name === b[index]);
}

function namesIn(path: Path): Names {
  return path.flatMap((step) => (step.kind === "attribute" ? step.name : []));
}

/** What the provider will only know later follows from some other difference, so it does not count as one. */
function* differences(before: Value, after: Value, names: Names): Generator<Names> {
  if (after.kind === "unknown" || rawEqualsIgnoringMarks(before, after)) return;
  const hasSameShape = before.kind === after.kind && childCount(before) === childCount(after);
  if (!hasSameShape || after.kind === "set" || childCount(after) === 0) {
    yield names;
    return;
  }
  for (const [selector, child] of childrenOf(after)) {
    const inner = after.kind === "object" ? [...names, String(selector)] : names;
    const old = childAt(before, selector);
    yield* old ? differences(old, child, inner) : [inner];
  }
}

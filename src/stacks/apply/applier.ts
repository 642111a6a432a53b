import { Journal } from "../../engine/apply/journal.js";
import { runGraph } from "../../engine/apply/schedule.js";
import { outputProgress, type Progress } from "../../engine/apply/status.js";
import type { InputValue } from "../../engine/config/inputs.js";
import { apply } from "../../engine/engine.js";
import { canceledRun } from "../../engine/evaluate/diagnostic-log.js";
import { storedOutput } from "../../engine/plan/output-changes.js";
import type { PlanMode } from "../../engine/plan/plan.js";
import { formatModule } from "../../engine/state/address.js";
import type { CheckResult, State, StateEdit, StoredOutput } from "../../engine/state/state.js";
import { errorAt } from "../../language/syntax/diagnostic.js";
import { containsMark } from "../../language/values/marks.js";
import { compareText } from "../../language/values/text.js";
import { dynamicValue, isWhollyKnown, objectValue } from "../../language/values/value.js";
import { AddressIndex } from "../address.js";
import { Placement } from "../component-state.js";
import type { StackApplyOptions } from "../environment.js";
import { ComponentRun } from "../evaluate/component-run.js";
import { StackEvaluator } from "../evaluate/evaluator.js";
import { type ComponentJob, type ComponentResult, failedComponent, type StackPass } from "../evaluate/pass.js";
import type { StackSession } from "../evaluate/session.js";
import { destructionOrder } from "../plan/destruction-order.js";
import { type ComponentPlan, isComplete, isIncomplete, priorState, type StackPlan } from "../plan/stack-plan.js";
import { componentRecorder, priorEdits, settledDependencyEdits } from "./recording.js";

/** A component's plan on its way through the apply. */
interface Entry {
  readonly component: ComponentPlan;
  /** The operations of all components share one numbering in the journal. */
  readonly firstOperation: number;
  job?: ComponentJob;
  succeeded?: boolean;
  checks?: readonly CheckResult[];
}

/** The apply pass. Components that stay are applied as they are evaluated; then the others go, dependents first. */
export class StackApplier implements StackPass {
  readonly name = "apply";
  readonly mode: PlanMode;
  readonly planTimestamp: string;
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly existing: AddressIndex;
  readonly postponed: Set<string>;
  private readonly plan: StackPlan;
  private readonly entries = new Map<string, Entry>();
  private readonly journal: Journal;
  private readonly evaluator: StackEvaluator;

  constructor(
    private readonly session: StackSession,
    { plan, inputs }: StackApplyOptions,
  ) {
    const { mode, timestamp, variables } = plan.root;
    this.plan = plan;
    this.mode = mode;
    this.planTimestamp = timestamp;
    const saved = Array.from(variables, ([name, value]) => [name, { value, origin: "the plan" }] as const);
    // A value that the plan could not know, such as a timestamp in a deployment's inputs, is taken afresh.
    this.inputs = new Map([...inputs, ...saved.filter(([, { value }]) => isWhollyKnown(value))]);
    this.existing = new AddressIndex(plan.components.map(({ address }) => address));
    this.postponed = new Set(plan.postponed);
    let firstOperation = 0;
    for (const component of plan.components) {
      this.entries.set(formatModule(component.address), { component, firstOperation });
      firstOperation += component.plan.graph.length;
    }
    this.journal = new Journal(session.environment.observer, priorState(plan));
    this.evaluator = new StackEvaluator(session, this);
  }

  /** Gives the state that the apply leaves, whether or not it succeeded. */
  async applyPlan(): Promise<State> {
    const { plan, journal, session } = this;
    for (const name of plan.root.ephemeralVariables.filter((each) => !this.inputs.has(each))) {
      const detail = `The ephemeral variable "${name}" was set for the plan, so the apply needs a value for it too.`;
      session.report([
        errorAt(
          session.root.named.get(`var.${name}`)?.range,
          "missing_variable_value",
          "No value for required variable",
          detail,
        ),
      ]);
    }
    if (session.failed) return journal.state;

    const prior = priorEdits(plan, journal.state);
    if (prior.length > 0) this.write(prior, [{ kind: "prior state" }]);
    await this.evaluator.evaluateAll();
    const entries = [...this.entries.values()];
    await runGraph(destructionOrder(plan.components), async (step) => {
      const entry = step.kind === "operation" ? entries[step.change] : undefined;
      if (entry?.job && entry.component.plan.mode === "destroy") await this.applyComponent(entry, entry.job);
      return entry?.succeeded ?? false;
    });
    const missed = entries.find(({ component, job }) => !job && !component.postponed);
    if (missed && !session.failed) {
      this.reportOtherInstances(`no longer gives ${formatModule(missed.component.address)}`);
    }

    const { outputs, checks } = journal.state;
    const [final, finalChecks] = [this.finalOutputs(), this.finalChecks()];
    const differ = JSON.stringify(final.outputs) !== JSON.stringify(outputs);
    this.write(differ ? [{ kind: "outputs", outputs: final.outputs }] : [], outputProgress(plan.root, final.written));
    if (JSON.stringify(finalChecks) !== JSON.stringify(checks)) this.write([{ kind: "checks", checks: finalChecks }]);
    await journal.durable();
    return journal.state;
  }

  async component(job: ComponentJob): Promise<ComponentResult> {
    const entry = this.entries.get(formatModule(job.address));
    if (!entry) return this.reportOtherInstances(`now gives ${formatModule(job.address)}, which the plan lacks`);
    const { plan, postponed } = entry.component;
    if (!postponed) entry.job = job;
    if (plan.mode === "normal") {
      return postponed ? { outputs: dynamicValue, failed: false, incomplete: true } : this.applyComponent(entry, job);
    }
    // A destroy comes later, and a refresh is all in the prior state. Either way the plan has the outputs.
    if (plan.mode === "refresh-only") entry.checks = plan.checks;
    const side = plan.mode === "destroy" ? "before" : "after";
    const outputs = objectValue(plan.outputChanges.map((change) => [change.name, change[side]]));
    return { outputs, failed: false, incomplete: false };
  }

  private async applyComponent(entry: Entry, job: ComponentJob): Promise<ComponentResult> {
    const { component, firstOperation } = entry;
    const { plan } = component;
    this.journal.throwIfRefused();
    const run = new ComponentRun(this.session, job);
    if (this.session.environment.signal.aborted) {
      this.session.report([canceledRun]);
      return failedComponent;
    }
    if (!(await run.connect(plan.priorState, { deferralAllowed: false }))) return failedComponent;
    const environment = run.environment(componentRecorder(this.journal, component, firstOperation));
    const { state, diagnostics } = await apply(environment, {
      plan: { ...plan, priorStateChanges: [] },
      inputs: job.inputs,
    });
    entry.checks = plan.mode === "destroy" ? [] : state.checks;
    entry.succeeded = run.report(diagnostics);
    if (!entry.succeeded) return failedComponent;
    this.write(settledDependencyEdits(component, state));
    return run.result(plan.mode === "normal" && isIncomplete(component));
  }

  private reportOtherInstances(difference: string): ComponentResult {
    this.session.report([
      errorAt(undefined, "instances_changed", "The instances changed", `The configuration ${difference}. Plan again.`),
    ]);
    return failedComponent;
  }

  /** An output that could not be worked out keeps its old value, as all do until a destroy is through. */
  private finalOutputs(): { outputs: StoredOutput[]; written: Set<string> } {
    const written = new Set<string>();
    const { root } = this.plan;
    const { namespace, values } = this.evaluator.root;
    const outputs = new Map(root.priorState.outputs.map((output) => [output.name, output]));
    const keepsAll = this.mode === "destroy" && (this.session.failed || !isComplete(this.plan));
    if (!keepsAll) {
      for (const { name, action } of root.outputChanges) {
        if (action === "delete" && outputs.delete(name)) written.add(name);
      }
    }
    for (const node of namespace.ofKind("output")) {
      const { name } = node.output;
      const value = values.get(node);
      if (!value || !isWhollyKnown(value)) continue;
      written.add(name);
      const stored = storedOutput(name, value, containsMark(value, "sensitive"));
      if (stored) outputs.set(name, stored);
      else outputs.delete(name);
    }
    return { outputs: [...outputs.values()].sort((a, b) => compareText(a.name, b.name)), written };
  }

  /** A component that was not applied keeps the results that it had. */
  private finalChecks(): CheckResult[] {
    const stored = this.plan.root.priorState.checks;
    return [...this.entries].flatMap(([text, { component, checks }]) => {
      const placement = new Placement(component.address);
      return (
        checks?.map((check) => placement.check(check)) ?? stored.filter(({ address }) => address.startsWith(`${text}.`))
      );
    });
  }

  private write(edits: readonly StateEdit[], progress?: readonly Progress[]): void {
    if (edits.length > 0 || progress) this.journal.write({ kind: "edit", edits, progress });
  }
}

import { settleAll } from "../../base/limiter.js";
import { type Diagnostic, hasErrors } from "../../language/syntax/diagnostic.js";
import { ephemeralMark, withMarks } from "../../language/values/marks.js";
import { dynamicValue, type Value } from "../../language/values/value.js";
import { remember } from "../collections.js";
import type { Repetition } from "../config/configuration.js";
import { Demands } from "../demand.js";
import { evaluateAction, inspectTriggers } from "./action-instance.js";
import { CheckLog, conditionsOf } from "./check-log.js";
import { evaluateConditions } from "./conditions.js";
import { openEphemeral } from "./ephemeral.js";
import { expand, singleExpansion, unknownExpansion } from "./expand.js";
import { InstanceBudget } from "./instance-budget.js";
import { type Expansion, ModuleInstance, wholeResource } from "./instances.js";
import { type CallNode, type CheckNode, hasObjects, type Namespace, type Node, type ResourceNode } from "./nodes.js";
import { assumeOutputs, evaluateOutput } from "./outputs.js";
import type { AppliedResources, Pass, ResourceGroup } from "./pass.js";
import { ProviderInstances } from "./provider-instances.js";
import { ResourceInstance } from "./resource-instance.js";
import { InstanceScope } from "./scope.js";
import type { Session } from "./session.js";
import { unknownSource } from "./unknown-source.js";
import { inspectImport, inspectResource } from "./validate.js";
import { evaluateVariable } from "./variables.js";
import type { Work } from "./work.js";

/**
 * Works out the values in a configuration. Validating, planning and applying all use it.
 *
 *     variable "env" {}
 *     locals { name = "web-${var.env}" }
 *     resource "terraform_data" "server" {
 *       count = 2
 *       input = local.name
 *     }
 *     output "ids" { value = terraform_data.server[*].id }
 *
 * `compileGraph` makes four nodes of these. To `demand` a node is to ask for it to be evaluated, and it first demands
 * what it refers to. So a demand for the output evaluates, in this order:
 *
 *     var.env → local.name → terraform_data.server → output.ids
 *
 * The evaluator does not decide what a resource's value is. It asks its `Pass`. In a validation `server` is unknown. In
 * a plan it is what the provider plans, so `ids` is two unknown strings. In an apply it is what the provider made.
 *
 * The rule: a node is evaluated once, after all that it refers to, and for all instances of its module together. The
 * exception is a resource in an apply, which is evaluated in pieces, as the operations on its instances come due.
 *
 * If `local.name` fails, it reads as unknown, and `server` and `ids` fail with it but repeat no error. A validation or
 * a plan still searches them for mistakes of their own. No provider is asked to plan or change them.
 */
export class Evaluator {
  readonly root: ModuleInstance;
  readonly checks = new CheckLog();
  readonly providers: ProviderInstances = new ProviderInstances(this);
  private readonly budget = new InstanceBudget();
  private readonly modules = new Map<Namespace, ModuleInstance[]>();
  private readonly evaluations = new Demands<Node, void>();
  private readonly assumptions = new Set<Node>();
  private readonly groups = new Map<ResourceNode, readonly ResourceGroup[]>();
  private readonly failures = new Set<Node>();
  private readonly postponements = new Set<Node>();

  constructor(
    readonly session: Session,
    readonly pass: Pass,
  ) {
    this.root = new ModuleInstance(session.graph.root);
    this.modules.set(session.graph.root, [this.root]);
    if (pass.name === "validate") session.report(session.graph.warnings);
  }

  demand(node: Node): Promise<void> {
    return this.evaluations.demand(node, () => this.evaluate(node));
  }

  /** Counts a node as evaluated, without evaluating it. Only a node of the root module can be given a `value`. */
  assume(node: Node, value: Value | undefined): void {
    if (!this.evaluations.assume(node, undefined)) return;
    this.assumptions.add(node);
    if (value) this.root.values.set(node, value);
  }

  checkAll(nodes: Iterable<Node>): Promise<void> {
    return settleAll(Array.from(nodes, (node) => this.demand(node)));
  }

  /** Evaluates all that a resource depends on, and gives its instances. */
  private async prepare(node: ResourceNode): Promise<readonly ResourceGroup[]> {
    const groups: ResourceGroup[] = [];
    if (!(await this.awaitDependencies(node))) return groups;
    const diagnostics: Diagnostic[] = [];
    const expansions = new Map<ModuleInstance, Expansion>();
    for (const module of this.instancesOf(node.namespace)) {
      if (this.overBudget(node)) break;
      expansions.set(module, await this.expand(node, node.resource.repetition, module, diagnostics));
    }
    if (!this.overBudget(node)) {
      for (const [module, expansion] of expansions) {
        const instances = expansion.members.map((member) => new ResourceInstance(this, node, module, member));
        groups.push({ module, expansion, instances, values: new Map() });
      }
    }
    if (this.pass.name === "plan" && this.pass.goal === "converge") {
      for (const { problem, from } of node.instanceProblems) {
        if (groups.some((group) => isReal(group) && group.instances.length >= from)) diagnostics.push(problem);
      }
    }
    this.report(node, diagnostics);
    this.groups.set(node, groups);
    if (conditionsOf(node).length > 0) {
      const real = groups.filter(isReal).flatMap(({ instances }) => instances.map(({ text }) => text));
      this.checks.expect(node, real);
    }
    return groups;
  }

  instancesOf(namespace: Namespace): readonly ModuleInstance[] {
    return this.modules.get(namespace) ?? [];
  }

  /** Empty until the resource has been demanded. An apply keeps its instances in `Pass.applied` instead. */
  groupsOf(node: ResourceNode): readonly ResourceGroup[] {
    return this.groups.get(node) ?? [];
  }

  hasInstances(node: ResourceNode): boolean {
    return this.pass.applied?.hasInstances(node) ?? this.groupsOf(node).some(({ instances }) => instances.length > 0);
  }

  failed(node: Node): boolean {
    return this.failures.has(node);
  }

  fail(node: Node): void {
    this.failures.add(node);
  }

  /** Whether the node, or something that it depends on, has deferred work: work that only a later run can plan. */
  postponed(node: Node): boolean {
    return this.postponements.has(node);
  }

  postpone(node: Node): void {
    this.postponements.add(node);
  }

  report(node: Node, diagnostics: readonly Diagnostic[]): void {
    this.session.report(diagnostics);
    if (hasErrors(diagnostics)) this.fail(node);
  }

  /** A check fails, whatever its assertions say, when its own data source cannot be read. */
  failCheck({ node, module }: ResourceInstance, problem: string): void {
    const check = node.namespace.checks.get(node.resource.check ?? "");
    if (check) {
      this.checks.record(
        check,
        module.qualify(`check.${check.check.name}`),
        new Map([[node, { status: "fail", problem }]]),
      );
    }
  }

  /** Runs `task` unless the run has been canceled, and reports what went wrong in it. If it fails, so does `node`. */
  async perform<T>(node: Node | undefined, work: Work, task: () => Promise<T>): Promise<T | undefined> {
    const result = await work.attempt(async () => (this.session.canceled() ? work.skip() : task()));
    if (work.deferred && !this.pass.defers) {
      const detail = `The provider ${work.provider} cannot deal with ${work.address} yet (${work.deferred}). A run with defer: true, or the command's -defer, leaves it for a later round.`;
      work.error("provider_deferred", "Provider deferred a change", detail);
    }
    this.session.report(work.diagnostics);
    if (work.failed) this.session.unfinished = work.address;
    if (node && work.failed) this.fail(node);
    return result;
  }

  /** Evaluates what the node refers to, and fails the node if any of that failed. False if it is to be skipped. */
  async awaitDependencies(node: Node, dependencies: readonly Node[] = node.dependencies): Promise<boolean> {
    const { applied } = this.pass;
    const whole = applied && node.keysRead ? await this.readKeys(applied, node, dependencies) : dependencies;
    await this.checkAll(whole);
    if (whole.some((dependency) => this.failed(dependency))) this.fail(node);
    if (whole.some((dependency) => this.postponed(dependency))) this.postpone(node);
    this.report(node, node.problems);
    if (this.overBudget(node)) return false;
    return !this.failed(node) || this.pass.name !== "apply";
  }

  /** In an apply, `a[0]` waits for that instance alone. Reads such instances, and gives the other dependencies. */
  private async readKeys(applied: AppliedResources, node: Node, dependencies: readonly Node[]): Promise<Node[]> {
    const whole: Node[] = [];
    for (const dependency of dependencies) {
      const keys = applied.awaitedKeys(node, dependency);
      if (!keys || !hasObjects(dependency) || this.assumptions.has(dependency)) whole.push(dependency);
      else if (!(await applied.read(dependency, keys))) this.fail(node);
    }
    return whole;
  }

  /** Past the limit on instances every node fails, and none is evaluated. */
  private overBudget(node: Node): boolean {
    if (this.budget.exceeded) this.fail(node);
    return this.budget.exceeded;
  }

  private async evaluate(node: Node): Promise<void> {
    if (node.kind === "resource") return this.evaluateResource(node);
    const awaited = node.kind === "contents" && this.pass.name === "apply" ? usedContents(node) : node.dependencies;
    if (!(await this.awaitDependencies(node, awaited))) return;
    const diagnostics: Diagnostic[] = [];
    if (conditionsOf(node).length > 0) this.checks.expect(node, []);
    for (const module of this.instancesOf(node.namespace)) {
      if (this.overBudget(node)) break;
      await this.evaluateIn(module, node, diagnostics);
    }
    this.report(node, diagnostics);
  }

  private async evaluateIn(
    module: ModuleInstance,
    node: Exclude<Node, ResourceNode>,
    diagnostics: Diagnostic[],
  ): Promise<void> {
    switch (node.kind) {
      case "variable":
        return evaluateVariable(this, node, module, diagnostics);
      case "local":
        module.values.set(node, await new InstanceScope(this, module).evaluate(node.local.expression, diagnostics));
        return;
      case "output":
        return evaluateOutput(this, node, module, diagnostics);
      case "call":
        return this.expandCall(node, module, diagnostics);
      case "provider":
        return this.providers.evaluate(node, module, diagnostics);
      case "action":
        return evaluateAction(this, node, module, diagnostics);
      case "triggers":
        // The planner reads them once it knows the changes.
        if (this.pass.name === "validate") await inspectTriggers(this, node, module);
        return;
      case "check":
        return this.evaluateCheck(node, module, diagnostics);
      case "import":
        // The planner reads an import with the resource that it is for.
        if (this.pass.name === "validate") await inspectImport(this, node, module, diagnostics);
        return;
      case "list":
        return this.pass.list?.(node, diagnostics);
      case "contents":
      case "removed":
        return;
    }
  }

  async expand(
    node: Node,
    repetition: Repetition,
    module: ModuleInstance,
    diagnostics: Diagnostic[],
  ): Promise<Expansion> {
    const counted = ["resource", "list", "action", "call"].includes(node.kind);
    const validating = this.pass.name === "validate";
    // A validation looks at one placeholder, however many instances there will be.
    const admits = (count: number): boolean =>
      !counted || (!validating && this.budget.take(count, node.range, diagnostics));
    if (repetition.kind === "single") return validating || admits(1) ? singleExpansion : unknownExpansion("single");
    const before = diagnostics.length;
    const value = await new InstanceScope(this, module).evaluate(repetition.expression, diagnostics);
    const excused = this.pass.toleratesUnknownInstances || module.placeholder || this.failed(node);
    const mustBeKnown = !excused && !hasErrors(diagnostics.slice(before));
    const source = (): string => unknownSource(node, repetition.expression);
    const options = { mustBeKnown, acceptsSequences: node.kind === "import", source, admits };
    const expansion = expand(repetition, value, options, diagnostics);
    return validating && node.kind !== "provider" ? unknownExpansion(repetition.kind) : expansion;
  }

  private async expandCall(node: CallNode, module: ModuleInstance, diagnostics: Diagnostic[]): Promise<void> {
    const expansion = await this.expand(node, node.call.repetition, module, diagnostics);
    const { known, members } = expansion;
    const modules = members.map((member) => new ModuleInstance(node.child, { module, member, known }));
    module.calls.set(node, { expansion, modules, views: new Map() });
    const all = remember(this.modules, node.child, () => []);
    for (const child of modules) {
      const outputs = child.placeholder ? undefined : this.session.environment.embedder?.outputsOf?.(child.address);
      if (outputs) assumeOutputs(child, outputs);
      else all.push(child);
    }
  }

  private async evaluateCheck(node: CheckNode, module: ModuleInstance, diagnostics: Diagnostic[]): Promise<void> {
    const address = module.qualify(`check.${node.check.name}`);
    const severity = this.pass.name === "validate" ? "ignore" : "warning";
    const failure = { code: "check_failed", summary: "Check block assertion failed", severity, address } as const;
    const verdicts = await evaluateConditions(
      node.check.asserts,
      new InstanceScope(this, module),
      failure,
      diagnostics,
    );
    if (!module.placeholder) this.checks.record(node, address, verdicts);
  }

  private async evaluateResource(node: ResourceNode): Promise<void> {
    const { applied, console } = this.pass;
    if (console) {
      await this.checkAll(node.namespace.call ? [node.namespace.call] : []);
      for (const module of this.instancesOf(node.namespace)) module.values.set(node, console.valueOf(node, module));
      return;
    }
    if (applied && node.resource.mode !== "ephemeral") {
      if (!(await applied.read(node))) this.fail(node);
      return;
    }
    const groups = await this.prepare(node);
    const { resource } = node;
    const resolvable = !this.failed(node) && this.pass.name !== "validate";
    const live = resolvable ? groups.filter(isReal) : [];
    if (resolvable) {
      const unknown = groups.filter((group) => !isReal(group));
      await (resource.mode === "ephemeral"
        ? openEphemeral(this, node, live)
        : this.pass.resolve?.(node, live, unknown));
    } else if (this.pass.name !== "apply") {
      for (const instance of groups.flatMap(({ instances }) => instances)) await inspectResource(this, instance);
    }
    const readable = new Set(this.failed(node) ? [] : live);
    for (const group of groups) {
      const value = readable.has(group) ? wholeResource(node, group.expansion, group.values) : dynamicValue;
      const hidden = resource.mode === "ephemeral" && value.kind === "unknown";
      group.module.values.set(node, hidden ? withMarks(value, ephemeralMark) : value);
    }
  }
}

function isReal({ module, expansion }: ResourceGroup): boolean {
  return expansion.known && !module.placeholder;
}

/**
 * What a reference to a whole module, such as `depends_on = [module.m]`, waits for in an apply: the module's outputs,
 * and the module calls and resources in and below it.
 *
 * Variables, locals and the outputs of nested modules are left out, so a failed local that nothing uses does not stop
 * what depends on the module. Those with a validation or a precondition stay in, since stopping it is their purpose.
 */
function usedContents({ dependencies }: Node): Node[] {
  const guards = (node: Node): boolean => conditionsOf(node).length > 0;
  return dependencies.flatMap((member) => {
    if (member.kind === "contents")
      return usedContents(member).filter((inner) => inner.kind !== "output" || guards(inner));
    return (member.kind === "variable" || member.kind === "local") && !guards(member) ? [] : [member];
  });
}

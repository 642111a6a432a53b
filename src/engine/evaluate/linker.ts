import { bodyReferences } from "../../language/expressions/body-references.js";
import { type References, references } from "../../language/expressions/references.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import type { ProviderCall } from "../../language/expressions/scope.js";
import type { Body, Expression, Traversal } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { connectionSchema } from "../../providers/provisioners/connection.js";
import { remember } from "../collections.js";
import { isBefore, operationOf } from "../config/actions.js";
import type { Condition, Removed, Repetition, Resource } from "../config/configuration.js";
import { canGenerateFor } from "../config/import-targets.js";
import type { Environment } from "../environment.js";
import type { YieldingEdge } from "../order.js";
import type { InstanceKey } from "../state/address.js";
import { attributeProblem, bind, literalKey, type Place, triggerProblem } from "./binding.js";
import { deprecatedAttribute } from "./deprecations.js";
import { dormantWarning, type Waking } from "./dormant.js";
import { findListProvider } from "./link-list.js";
import { schemaForBody } from "./newer-blocks.js";
import type {
  ActionNode,
  CallNode,
  ImportNode,
  ListNode,
  Namespace,
  Node,
  ResourceNode,
  TriggersNode,
  VariableNode,
} from "./nodes.js";
import { bindProvider } from "./provider-binding.js";

const KIND_NAMES = { managed: "resource type", data: "data source", ephemeral: "ephemeral resource type" } as const;

interface Site extends Place {
  /** Set where OpenTofu may never look at the names, so that a wrong one is dormant. */
  readonly wakesOn?: Waking | undefined;
  /** The same, for a `count.index` or `each.key` that the block does not have. */
  readonly instanceKeyWakesOn?: Waking;
}

/** Finds what each node refers to, and notes the references that lead nowhere. */
export class Linker {
  /**
   * `module.m[k].out` needs only that output, but the CLIs order it after the whole module. These edges do the same
   * wherever that makes no cycle.
   */
  readonly wholeModuleEdges: YieldingEdge[] = [];
  readonly warnings: Diagnostic[] = [];

  constructor(
    private readonly environment: Environment,
    private readonly root: Namespace,
  ) {}

  findSchema(node: ResourceNode): void {
    const { mode, type, provider, providerSource, typeRange } = node.resource;
    const schema = this.environment.providers.get(providerSource)?.schema;
    node.schema = schemaForBody(schema?.resource(mode, type), node.resource.body);
    if (!node.schema) {
      const otherMode = mode === "data" ? "managed" : "data";
      const hint = schema?.resource(otherMode, type)
        ? ` It has a ${KIND_NAMES[otherMode]} of that name.`
        : didYouMean(type, schema?.resourceTypes(mode) ?? []);
      const detail = `The provider ${providerSource} has no ${KIND_NAMES[mode]} "${type}".${hint}`;
      node.problems.push(errorAt(typeRange, "unknown_resource_type", `Invalid ${KIND_NAMES[mode]}`, detail));
    }
    const binding = bindProvider(node.namespace, provider);
    if ("severity" in binding) node.problems.push(binding);
    else node.provider = binding;
  }

  link(node: Node): void {
    const { namespace } = node;
    const place: Place = { namespace };
    if (namespace.call) node.dependencies.push(namespace.call);
    switch (node.kind) {
      case "variable":
        this.linkVariable(node);
        break;
      case "local":
        this.expression(node, node.local.expression, place);
        break;
      case "output":
        this.expression(node, node.output.expression, place);
        this.conditions(node, node.output.preconditions, place);
        this.dependsOn(node, node.output.dependsOn, place);
        break;
      case "call":
        this.linkCall(node);
        break;
      case "contents":
        this.linkContents(node);
        break;
      case "resource":
        this.linkResource(node);
        break;
      case "action":
        this.linkAction(node);
        break;
      case "triggers":
        this.linkTriggers(node);
        break;
      case "provider":
        this.expression(node, node.block?.forEach, place);
        if (node.block && node.factory) {
          const repetition = node.block.forEach && "for_each";
          const wakesOn = repetition ? "instance" : "evaluation";
          this.body(node, node.block.body, node.factory.schema.config, { namespace, repetition, wakesOn });
        }
        break;
      case "check": {
        this.conditions(node, node.check.asserts, { namespace, check: node.check });
        const data = node.check.data && namespace.resources.get(node.check.data.key);
        if (data) node.dependencies.push(data);
        break;
      }
      case "import":
        this.linkImport(node);
        break;
      case "list":
        this.linkList(node);
        break;
      case "removed":
        this.provisioners(node, node.block, { namespace, repetition: "any", self: "untyped" });
    }
  }

  private linkVariable(node: VariableNode): void {
    const { namespace, variable } = node;
    this.conditions(node, variable.validations, { namespace });
    const { call } = namespace;
    if (!call) return;
    const place: Site = {
      namespace: call.namespace,
      repetition: call.call.repetition.kind,
      instanceKeyWakesOn: "instance",
    };
    this.expression(node, call.call.arguments.get(variable.name)?.expression, place);
  }

  private linkCall(node: CallNode): void {
    const { namespace, call } = node;
    this.repetition(node, call.repetition, { namespace });
    node.dependsOn.push(...this.dependsOn(node, call.dependsOn, { namespace }));
    const inside: Site = { namespace, repetition: call.repetition.kind, wakesOn: "instance" };
    for (const { inParent } of call.providers) this.expression(node, inParent.key, inside);
  }

  private linkContents({ namespace, dependencies }: Node): void {
    for (const group of [namespace.variables, namespace.locals, namespace.outputs]) {
      for (const member of group.values()) dependencies.push(member);
    }
    for (const member of namespace.resources.values()) {
      if (member.resource.check === undefined) dependencies.push(member);
    }
    for (const { child } of namespace.calls.values()) if (child.contents) dependencies.push(child.contents);
  }

  private linkResource(node: ResourceNode): void {
    const { namespace, resource, schema } = node;
    const check = resource.check === undefined ? undefined : namespace.tree.module.checks.get(resource.check);
    const inside: Place = { namespace, repetition: resource.repetition.kind, check };
    const finished: Place = { ...inside, self: node };
    node.dependsOn.push(...this.dependsOn(node, resource.dependsOn, { namespace }));

    const firstRead = node.dependencies.length;
    this.repetition(node, resource.repetition, { namespace });
    if (schema) this.body(node, resource.body, schema.block, inside);
    this.expression(node, resource.provider.key, { ...inside, wakesOn: "instance" });
    this.conditions(node, resource.preconditions, inside);
    this.conditions(node, resource.postconditions, finished);
    this.provisioners(node, resource, { ...finished, provisioning: true });
    for (const read of new Set(node.dependencies.slice(firstRead))) node.reads.push(read);

    this.linkLifecycle(node, inside);
    if (node.provider) node.dependencies.push(node.provider.node);
  }

  private linkLifecycle(node: ResourceNode, inside: Place): void {
    const { namespace, resource, schema, problems } = node;
    // It is also asked of instances that are no longer declared, which have no `count.index` or `each`.
    if (typeof resource.preventDestroy === "object") this.expression(node, resource.preventDestroy, { namespace });
    for (const trigger of resource.replaceTriggeredBy) {
      for (const step of trigger.steps) if (step.kind === "expression") this.expression(node, step.key, inside);
      const target = namespace.resources.get(trigger.resource);
      if (target && target !== node) {
        const [first] = trigger.steps;
        addDependency(node, target, first?.kind === "index" ? literalKey(target, first) : undefined);
      }
      if (target) {
        const problem = triggerProblem(trigger, target);
        if (problem) this.warnings.push(dormantWarning(problem));
        continue;
      }
      const detail = `This module declares no resource "${trigger.resource}".${didYouMean(trigger.resource, namespace.resources.keys())}`;
      const { range } = trigger.expression;
      this.instanceProblem(node, errorAt(range, "undeclared_reference", "Reference to undeclared resource", detail));
    }
    if (resource.ignoreChanges === "all") return;
    for (const { traversal } of resource.ignoreChanges) {
      const first = { kind: "attribute", name: traversal.root, range: traversal.range } as const;
      const problem = schema && attributeProblem(schema.block, [first, ...traversal.steps]);
      if (problem) problems.push(problem);
    }
  }

  private linkAction(node: ActionNode): void {
    const { namespace, action } = node;
    const schema = this.environment.providers.get(action.providerSource)?.schema;
    node.schema = schema?.action(action.type);
    const inside: Place = { namespace, repetition: action.repetition.kind };
    this.repetition(node, action.repetition, { namespace });
    this.expression(node, action.provider.key, inside);
    if (node.schema) {
      this.body(node, action.body, node.schema, { ...inside, hasCaller: true });
      for (const { traversal } of bodyReferences(action.body, node.schema).traversals) {
        if (traversal.root === "caller") node.callerReads.push(traversal);
      }
    } else {
      const detail = `The provider ${action.providerSource} has no action type "${action.type}".${didYouMean(action.type, schema?.actionTypes() ?? [])}`;
      node.problems.push(errorAt(action.typeRange, "unknown_resource_type", "Invalid action type", detail));
    }
    const binding = bindProvider(namespace, action.provider);
    if ("severity" in binding) node.problems.push(binding);
    else {
      node.provider = binding;
      node.dependencies.push(binding.node);
    }
  }

  private linkTriggers(node: TriggersNode): void {
    const { namespace, owner } = node;
    const inside: Place = { namespace, repetition: owner.resource.repetition.kind };
    node.dependencies.push(owner);
    for (const { events, actions, condition } of owner.resource.actionTriggers) {
      // A create or an update waits for the actions before it, so its resource depends on all that those need.
      const comesFirst = events.some((event) => isBefore(event) && operationOf(event) !== "delete");
      const dependent = comesFirst ? owner : node;
      this.expression(dependent, condition, inside);
      for (const { action, key, range } of actions) {
        this.expression(node, key, inside);
        const target = namespace.actions.get(action);
        const detail = `This module declares no action "${action}".${didYouMean(action, namespace.actions.keys())}`;
        if (target) dependent.dependencies.push(target);
        else node.problems.push(errorAt(range, "undeclared_reference", "Reference to undeclared action", detail));
      }
    }
  }

  private linkImport(node: ImportNode): void {
    const { namespace, block } = node;
    const { module, type, name, key } = block.to;
    this.expression(node, block.forEach, { namespace });
    const inside: Place = { namespace, repetition: block.forEach && "for_each" };
    for (const expression of [block.id, block.identity, key, ...module.map((step) => step.key)]) {
      this.expression(node, expression, { ...inside, wakesOn: "evaluation" });
    }
    const target = namespace.descend(module.map((step) => step.name))?.resources.get(`${type}.${name}`);
    if (target) {
      target.imports.push(node);
      target.dependencies.push(node);
    } else {
      const address = namespace.prefix + [...module.map((step) => `module.${step.name}`), type, name].join(".");
      const remedy =
        canGenerateFor(block) && !namespace.call
          ? "Write one, or plan with -generate-config-out FILE."
          : "Write one: none is generated in a module, or for count or for_each.";
      const detail = `No resource block declares ${address}. ${remedy}`;
      node.problems.push(errorAt(block.range, "import_without_resource", "Import target is not declared", detail));
    }
  }

  private linkList(node: ListNode): void {
    const { namespace, list } = node;
    const inside: Place = { namespace, repetition: list.repetition.kind };
    findListProvider(node, this.environment);
    this.repetition(node, list.repetition, { namespace });
    for (const each of [list.limit, list.includeResource, list.provider.key]) this.expression(node, each, inside);
    if (node.schema) this.body(node, list.config, node.schema, inside);
  }

  private provisioners(node: Node, owner: Resource | Removed, place: Place): void {
    // Only a provisioner evaluates a connection, and only those arguments of the shared one that its own leaves alone.
    for (const { connection } of [owner, ...owner.provisioners]) {
      if (connection) this.body(node, connection.body, connectionSchema, { ...place, wakesOn: "evaluation" });
    }
    for (const { type, body } of owner.provisioners) {
      const schema = this.environment.provisioners.get(type)?.schema;
      if (schema) this.body(node, body, schema, place);
    }
  }

  private repetition(node: Node, repetition: Repetition, place: Place): void {
    if (repetition.kind !== "single") this.expression(node, repetition.expression, place);
  }

  private conditions(node: Node, conditions: readonly Condition[], place: Place): void {
    // A validation reads its own variable, which is then already known.
    const own = node.kind === "variable" ? node : undefined;
    for (const { condition, errorMessage } of conditions) {
      for (const expression of [condition, errorMessage]) this.follow(node, references(expression), place, own);
    }
  }

  private expression(node: Node, expression: Expression | undefined, place: Site): void {
    if (expression) this.follow(node, references(expression), place);
  }

  private body(node: Node, body: Body, schema: BlockSchema, place: Site): void {
    const { traversals, providerCalls } = bodyReferences(body, schema);
    this.follow(node, { traversals: [], providerCalls }, place);
    for (const reference of traversals) {
      const first = node.dependencies.length;
      const wakesOn = place.wakesOn ?? (reference.generated ? "evaluation" : undefined);
      this.follow(node, { traversals: [reference], providerCalls: [] }, { ...place, wakesOn });
      if (node.kind !== "resource" || body !== node.resource.body) continue;
      remember(node.argumentReads, reference.argument, () => []).push(...node.dependencies.slice(first));
    }
  }

  private follow(node: Node, { traversals, providerCalls }: References, place: Site, own?: Node): void {
    for (const { traversal, attributeAfterIndex } of traversals) {
      const binding = bind(traversal, place, attributeAfterIndex);
      if ("severity" in binding) {
        this.wrongName(node, traversal, binding, place);
        continue;
      }
      if (
        binding.kind === "context" &&
        binding.name === "terraform.workspace" &&
        this.environment.embedder?.refusesWorkspace
      ) {
        node.problems.push(
          errorAt(
            traversal.range,
            "invalid_reference",
            "Invalid reference",
            "A component has no workspace. Pass it a name in its inputs.",
          ),
        );
      }
      place.namespace.bindings.set(traversal, binding);
      const warning = deprecatedAttribute(traversal, binding, attributeAfterIndex);
      if (warning) node.problems.push(warning);
      if (binding.kind === "module") {
        const { call, outputs } = binding;
        const { contents } = call.child;
        node.dependencies.push(call);
        if (typeof outputs === "object") node.dependencies.push(outputs);
        if (contents && outputs === "all") node.dependencies.push(contents);
        else if (contents && traversal.steps.length === 1) {
          this.wholeModuleEdges.push({ from: node.id, to: contents.id, strength: 0 });
        }
      } else if (binding.kind === "node" && binding.node !== own) {
        if (binding.node === node && node.kind === "resource") this.selfReference(node, traversal, place);
        else addDependency(node, binding.node, binding.key);
      }
    }
    for (const call of providerCalls) {
      const problem = this.providerCallProblem(call, place.namespace);
      if (problem?.code === "unknown_function") this.dormant(place.namespace, call, problem, "instance");
      else if (problem) node.problems.push(problem);
    }
  }

  private wrongName(node: Node, traversal: Traversal, problem: Diagnostic, site: Site): void {
    const isInstanceKey = !("severity" in bind(traversal, { ...site, repetition: "any" }));
    const wakesOn = site.wakesOn ?? (isInstanceKey ? site.instanceKeyWakesOn : undefined);
    if (!wakesOn) {
      node.problems.push(problem);
      return;
    }
    this.dormant(site.namespace, traversal, problem, wakesOn);
    // `a.b.nope` still orders the block after `a.b`, and is stored among its dependencies.
    for (const length of [1, 2]) {
      const named = bind({ ...traversal, steps: traversal.steps.slice(0, length) }, site);
      if ("severity" in named || named.kind !== "node" || named.node === node) continue;
      addDependency(node, named.node, undefined);
      return;
    }
  }

  private dormant(namespace: Namespace, name: Traversal | ProviderCall, problem: Diagnostic, wakesOn: Waking): void {
    namespace.dormant.set(name, { problem, wakesOn });
    this.warnings.push(dormantWarning(problem));
  }

  private instanceProblem(node: ResourceNode, problem: Diagnostic): void {
    node.instanceProblems.push({ problem, from: 1 });
    this.warnings.push(dormantWarning(problem));
  }

  private selfReference(node: ResourceNode, traversal: Traversal, { namespace, self, provisioning }: Place): void {
    const { key, repetition, provisioners } = node.resource;
    const detail = `${node.address} cannot refer to itself.${self ? ' Use "self" for the instance at hand.' : ""}`;
    const problem = errorAt(traversal.range, "cycle", "Self-referential block", detail);
    if (provisioning) {
      const repeated = repetition.kind === "count" || repetition.kind === "for_each";
      const steps = key.split(".").length - (traversal.root === "resource" ? 0 : 1);
      namespace.bindings.set(traversal, { kind: "context", name: repeated ? "own instances" : "self", steps });
      if (repeated && provisioners.length > 0) node.instanceProblems.push({ problem, from: 2 });
    } else if (!this.inArguments(node, traversal)) node.problems.push(problem);
    else this.instanceProblem(node, problem);
  }

  private inArguments({ resource, schema }: ResourceNode, traversal: Traversal): boolean {
    return (
      !!schema && bodyReferences(resource.body, schema.block).traversals.some((each) => each.traversal === traversal)
    );
  }

  private providerCallProblem({ provider, name, range }: ProviderCall, { tree }: Namespace): Diagnostic | undefined {
    const { requiredProviders } = tree.module;
    const source = requiredProviders.get(provider)?.source;
    if (source === undefined) {
      const detail = `To call its functions, name "${provider}" in this module's required_providers.${didYouMean(provider, requiredProviders.keys())}`;
      return errorAt(range, "undeclared_provider", "Unknown function provider", detail);
    }
    const schema = this.environment.providers.get(source)?.schema;
    if (schema?.function(name)) return undefined;
    const detail = `The provider ${source} has no function "${name}".${didYouMean(name, schema?.functionNames() ?? [])}`;
    return errorAt(range, "unknown_function", "Call to unknown function", detail);
  }

  /** Returns what the entries name. */
  private dependsOn(node: Node, traversals: readonly Traversal[], place: Place): Node[] {
    return traversals.flatMap((traversal): Node[] => {
      const binding = bind(traversal, place);
      if ("severity" in binding) {
        node.problems.push(binding);
        return [];
      }
      if (binding.kind === "module") {
        const { call, outputs } = binding;
        const named = typeof outputs === "object" ? outputs : (call.child.contents ?? call);
        node.dependencies.push(named);
        return [named];
      }
      if (traversal.steps.slice(binding.steps).some(({ kind }) => kind === "attribute")) {
        const detail = "An entry of depends_on names a whole object, not one of its attributes.";
        node.problems.push(errorAt(traversal.range, "invalid_depends_on", "Invalid depends_on reference", detail));
      }
      if (binding.kind !== "node" || binding.node === node) return [];
      addDependency(node, binding.node, binding.key);
      return [binding.node];
    });
  }
}

/** A block that names only `a[0]` and `a[1]` waits for those instances. Once it also names `a`, it waits for all. */
function addDependency(node: Node, target: Node, key: InstanceKey): void {
  node.dependencies.push(target);
  if (target.kind !== "resource") return;
  node.keysRead ??= new Map();
  const { keysRead } = node;
  if (key === undefined) keysRead.set(target, undefined);
  else if (keysRead.has(target)) keysRead.get(target)?.add(key);
  else keysRead.set(target, new Set([key]));
}

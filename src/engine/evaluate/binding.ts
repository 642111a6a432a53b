import type { BlockSchema } from "../../language/expressions/schema.js";
import type { Traversal, TraversalStep } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { normalizeText } from "../../language/values/text.js";
import { friendlyTypeName, type Type } from "../../language/values/type.js";
import type { ResourceMode } from "../../providers/provider.js";
import type { Check, Repetition, ReplaceTrigger } from "../config/configuration.js";
import type { InstanceKey } from "../state/address.js";
import type { Binding, ContextName, Namespace, ResourceNode } from "./nodes.js";

/** Where an expression stands, which decides the names that it may use. */
export interface Place {
  readonly namespace: Namespace;
  /** A `removed` block does not say how its resource was repeated. */
  readonly repetition?: Repetition["kind"] | "any" | undefined;
  readonly self?: ResourceNode | "untyped" | undefined;
  /** A provisioner may also call its own resource by name. */
  readonly provisioning?: boolean;
  /** In an action's `config`, `caller` is the object whose trigger invokes it. */
  readonly hasCaller?: boolean;
  readonly check?: Check | undefined;
}

const CONTEXT_NAMES = new Map<string, ContextName>([
  ["count.index", "count.index"],
  ["each.key", "each.key"],
  ["each.value", "each.value"],
  ["path.module", "path.module"],
  ["path.root", "path.root"],
  ["path.cwd", "path.cwd"],
  ["terraform.workspace", "terraform.workspace"],
  ["terraform.applying", "terraform.applying"],
  ["tofu.workspace", "terraform.workspace"],
  ["tofu.applying", "terraform.applying"],
]);

/** Finds what a traversal refers to. `nextAttribute` is the name that follows a computed index or a splat. */
export function bind(traversal: Traversal, place: Place, nextAttribute?: string): Binding | Diagnostic {
  const { root, range } = traversal;
  if (root === "self") return bindSelf(traversal, place);
  if (root === "caller" && place.hasCaller) return { kind: "context", name: "self", steps: 0 };
  const name = nameAt(traversal, 0);
  if (name === undefined) {
    const detail = `"${root}" is not a value by itself: a reference needs a dot and a name after it, as in ${root}.name.`;
    return errorAt(range, "invalid_reference", "Invalid reference", detail);
  }
  const { namespace } = place;
  if (root === "list" && namespace.lists.size > 0) return bindList(traversal, namespace, name);
  switch (root) {
    case "var":
    case "local": {
      const declared = root === "var" ? namespace.variables : namespace.locals;
      const node = declared.get(name);
      if (node) return { kind: "node", node, steps: 1 };
      return undeclared(traversal, root === "var" ? "input variable" : "local value", name, declared.keys());
    }
    case "module":
      return bindModule(traversal, namespace, name, nextAttribute);
    case "count":
    case "each":
    case "path":
    case "terraform":
    case "tofu":
      return bindContext(traversal, place, `${root}.${name}`);
    case "data":
    case "ephemeral":
      return bindResource(traversal, place, root, name, 2);
    case "action": {
      const detail = 'An action has no value. Only the "actions" of an action_trigger block can name one.';
      return errorAt(range, "invalid_reference", "Invalid reference", detail);
    }
    case "resource":
      return bindResource(traversal, place, "managed", name, 2);
    default:
      return bindResource(traversal, place, "managed", root, 1);
  }
}

function nameAt({ steps }: Traversal, position: number): string | undefined {
  const step = steps[position];
  return step?.kind === "attribute" ? step.name : undefined;
}

function undeclared({ range }: Traversal, what: string, name: string, names: Iterable<string>): Diagnostic {
  const detail = `This module declares no ${what} "${name}".${didYouMean(name, names)}`;
  return errorAt(range, "undeclared_reference", `Reference to undeclared ${what}`, detail);
}

function bindList(traversal: Traversal, { lists }: Namespace, type: string): Binding | Diagnostic {
  const key = `list.${type}.${nameAt(traversal, 1) ?? "NAME"}`;
  const node = lists.get(key);
  return node ? { kind: "node", node, steps: 2 } : undeclared(traversal, "list", key, lists.keys());
}

function bindSelf(traversal: Traversal, { self }: Place): Binding | Diagnostic {
  if (self === undefined) {
    const detail = '"self" exists only in a resource\'s provisioner, connection and postcondition blocks.';
    return errorAt(traversal.range, "invalid_reference", 'Invalid "self" reference', detail);
  }
  const problem = self !== "untyped" && self.schema && attributeProblem(self.schema.block, traversal.steps);
  return problem || { kind: "context", name: "self", steps: 0 };
}

function bindContext({ root, range }: Traversal, { repetition }: Place, written: string): Binding | Diagnostic {
  const name = CONTEXT_NAMES.get(written);
  if (name === undefined) {
    const known = [...CONTEXT_NAMES.keys()].filter((candidate) => candidate.startsWith(`${root}.`));
    return errorAt(
      range,
      "invalid_reference",
      `Invalid "${root}" attribute`,
      `There is no ${written}; there is ${known.join(", ")}.`,
    );
  }
  const needs = root === "count" ? "count" : root === "each" ? "for_each" : undefined;
  if (needs !== undefined && repetition !== needs && repetition !== "any") {
    const detail = `${written} exists only in a block that sets "${needs}", and not in that argument itself.`;
    return errorAt(range, "invalid_reference", `Reference to "${root}" without ${needs}`, detail);
  }
  return { kind: "context", name, steps: 1 };
}

function bindModule(traversal: Traversal, namespace: Namespace, name: string, next?: string): Binding | Diagnostic {
  const call = namespace.calls.get(name);
  if (!call) return undeclared(traversal, "module", name, namespace.calls.keys());
  const repeated = call.call.repetition.kind === "count" || call.call.repetition.kind === "for_each";
  const indexed = traversal.steps[1]?.kind === "index";
  let output = nameAt(traversal, indexed ? 2 : 1);
  // On a for_each call, `module.m.a` picks the instance "a".
  if (call.call.repetition.kind === "for_each" && !indexed) output = nameAt(traversal, 2);
  if (repeated && traversal.steps.length === 1) output = next;
  const outputs = output === undefined ? "all" : (call.child.outputs.get(output) ?? "none");
  return { kind: "module", call, outputs, steps: 1 };
}

const MODE_NAMES = { managed: "resource", data: "data source", ephemeral: "ephemeral resource" } as const;

function bindResource(
  traversal: Traversal,
  { namespace, check }: Place,
  mode: ResourceMode,
  type: string,
  steps: number,
): Binding | Diagnostic {
  const name = nameAt(traversal, steps - 1);
  if (name === undefined) {
    const detail = `A reference to a ${MODE_NAMES[mode]} needs its type and its name: ${traversal.root}.TYPE.NAME.`;
    return errorAt(traversal.range, "invalid_reference", "Invalid reference", detail);
  }
  const key = mode === "managed" ? `${type}.${name}` : `${mode}.${type}.${name}`;
  const node = namespace.resources.get(key);
  if (!node) {
    if (namespace.resources.has(`data.${key}`)) {
      const detail = `This module declares no resource "${key}". Did you mean the data source "data.${key}"?`;
      return errorAt(traversal.range, "undeclared_reference", "Reference to undeclared resource", detail);
    }
    return undeclared(traversal, MODE_NAMES[mode], key, namespace.resources.keys());
  }
  if (node.resource.check !== undefined && node.resource.check !== check?.name) {
    const detail = `${key} belongs to the check block "${node.resource.check}", and only that block can read it.`;
    return errorAt(traversal.range, "invalid_reference", "Reference to scoped resource", detail);
  }
  const rest = traversal.steps.slice(steps);
  return resourceStepProblem(node, traversal, rest) ?? { kind: "node", node, steps, key: literalKey(node, rest[0]) };
}

/** The instance that a step after a resource's name picks. As in OpenTofu, `a["0"]` picks none of a `count`. */
export function literalKey({ resource }: ResourceNode, step: TraversalStep | undefined): InstanceKey {
  if (step?.kind !== "index") return undefined;
  const { key } = step;
  const { kind } = resource.repetition;
  if (kind === "for_each" && key.kind === "string") return normalizeText(key.value);
  return kind === "count" && key.kind === "number" && /^\d+$/.test(key.text) ? Number(key.text) : undefined;
}

function resourceStepProblem(
  { resource, schema }: ResourceNode,
  traversal: Traversal,
  rest: readonly TraversalStep[],
): Diagnostic | undefined {
  const repetition = resource.repetition.kind;
  const [first] = rest;
  if (first?.kind === "attribute" && (repetition === "count" || repetition === "for_each")) {
    const example = `${resource.key}[${repetition === "count" ? "count.index" : "each.key"}].${first.name}`;
    const detail = `${resource.key} sets "${repetition}", so an attribute is read from one instance, as in ${example}.`;
    return errorAt(traversal.range, "invalid_instance_key", "Missing resource instance key", detail);
  }
  if (first?.kind === "index" && repetition !== "count" && repetition !== "for_each") {
    if (first.key.kind === "string") return undefined;
    const detail = `${resource.key} sets neither "count" nor "for_each", so it takes no index.`;
    return errorAt(traversal.range, "invalid_instance_key", "Unexpected resource instance key", detail);
  }
  return schema && attributeProblem(schema.block, first?.kind === "index" ? rest.slice(1) : rest);
}

/** Whether a `replace_triggered_by` entry names an attribute that its resource lacks. */
export function triggerProblem({ steps }: ReplaceTrigger, { schema }: ResourceNode): Diagnostic | undefined {
  const written: TraversalStep[] = [];
  for (const step of steps[0]?.kind === "attribute" ? steps : steps.slice(1)) {
    if (step.kind === "expression") break;
    written.push(step);
  }
  return schema && attributeProblem(schema.block, written);
}

/** Holds the steps to the schema as far as its blocks go, so that a slip is found even with no instance to read. */
export function attributeProblem(schema: BlockSchema, steps: readonly TraversalStep[]): Diagnostic | undefined {
  const [step, next] = steps;
  if (step?.kind !== "attribute") return undefined;
  const attribute = schema.attributes.get(step.name);
  if (attribute) return typeProblem(attribute.type, steps.slice(1));
  const nested = schema.blocks.get(step.name);
  if (!nested) {
    const hint = didYouMean(step.name, [...schema.attributes.keys(), ...schema.blocks.keys()]);
    const detail = `This object has no argument, block or attribute "${step.name}".${hint}`;
    return errorAt(step.range, "no_such_attribute", "Unsupported attribute", detail);
  }
  if (next === undefined) return undefined;
  if (nested.nesting === "single" || nested.nesting === "group") return attributeProblem(nested.block, steps.slice(1));
  if (nested.nesting === "set") {
    const detail = `The "${step.name}" blocks are a set, whose elements have no keys. Use a for expression or tolist.`;
    return errorAt(next.range, "invalid_index", "Cannot index a set value", detail);
  }
  if (nested.nesting === "list" && next.kind === "attribute") {
    const detail = `The "${step.name}" blocks are a list, so pick one first, as in ${step.name}[0].${next.name}.`;
    return errorAt(next.range, "invalid_index", "Invalid operation", detail);
  }
  return attributeProblem(nested.block, steps.slice(2));
}

function typeProblem(type: Type, [step, ...rest]: readonly TraversalStep[]): Diagnostic | undefined {
  if (!step || type.kind === "dynamic" || type.kind === "tuple") return undefined;
  if (type.kind === "map" || (type.kind === "list" && step.kind === "index")) return typeProblem(type.element, rest);
  if (type.kind !== "object") {
    const [code, summary, lacks] =
      step.kind === "index"
        ? (["invalid_index", "Invalid index", "keys"] as const)
        : (["no_such_attribute", "Unsupported attribute", "attributes"] as const);
    return errorAt(step.range, code, summary, `This value is a ${friendlyTypeName(type)}, which has no ${lacks}.`);
  }
  if (step.kind === "index") return undefined;
  const attribute = type.attributes.get(step.name);
  if (attribute) return typeProblem(attribute, rest);
  const detail = `This object has no attribute "${step.name}".${didYouMean(step.name, type.attributes.keys())}`;
  return errorAt(step.range, "no_such_attribute", "Unsupported attribute", detail);
}

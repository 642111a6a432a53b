import { type BodyLayout, layoutOf } from "../../../language/expressions/body-layout.js";
import { evaluate } from "../../../language/expressions/evaluate.js";
import { references } from "../../../language/expressions/references.js";
import type { AttributeSchema, BlockSchema } from "../../../language/expressions/schema.js";
import { constantScope } from "../../../language/expressions/scope.js";
import type { Body, Expression } from "../../../language/syntax/ast.js";
import { isCredential, REMOTE_STATE_TYPE } from "../../../providers/builtin/remote-state/credentials.js";
import { remoteStateSchema } from "../../../providers/builtin/remote-state/data-source.js";
import type { Configuration, ModuleNode, Resource } from "../configuration.js";
import type { SchemaLookup } from "../describe.js";

/** For each module, the `var.NAME` and `output.NAME` that are secret or whose values flow into a secret. */
export type Secrets = ReadonlyMap<ModuleNode, ReadonlySet<string>>;

export function isSecretArgument(schema: BlockSchema, name: string): boolean {
  const attribute = schema.attributes.get(name);
  return attribute !== undefined && holdsSecret(attribute);
}

function holdsSecret({ sensitive, writeOnly, nested }: AttributeSchema): boolean {
  return sensitive || writeOnly || (nested !== undefined && [...nested.attributes.values()].some(holdsSecret));
}

/**
 * The `config` of a remote state, unless it plainly holds no credential: it is written out as an object, no key names
 * one, and each address is a constant without one.
 */
export function configWithCredentials({ mode, type, body }: Resource): Expression | undefined {
  if (mode !== "data" || type !== REMOTE_STATE_TYPE) return undefined;
  const config = layoutOf(body, remoteStateSchema.block).arguments.get("config")?.attribute.expression;
  return config && mayHoldCredentials(config) ? config : undefined;
}

function mayHoldCredentials(config: Expression): boolean {
  if (config.kind !== "object") return true;
  return config.items.some(({ key, value }) => {
    const [name, given] = [key, value].map((part) => evaluate(part, constantScope, []));
    if (name?.kind !== "string" || isCredential(name.value, given?.kind === "string" ? given.value : undefined)) {
      return true;
    }
    if (value.kind === "object") return mayHoldCredentials(value);
    return given?.kind === "unknown" && /address|endpoint|assume_role/.test(name.value);
  });
}

/** Follows references backwards from each sensitive variable, output and argument. */
export function findSecrets({ modules }: Configuration, schemas: SchemaLookup): Secrets {
  const secrets = new Map(modules.map((node) => [node, new Set<string>()]));
  const pending: { node: ModuleNode; expression: Expression }[] = [];
  const mark = (node: ModuleNode, kind: string, name: string): void => {
    const marked = secrets.get(node);
    if (!marked || marked.has(`${kind}.${name}`)) return;
    marked.add(`${kind}.${name}`);
    const { module, call, parent } = node;
    const source = (kind === "var" ? call?.arguments : kind === "local" ? module.locals : module.outputs)?.get(name);
    if (source) pending.push({ node: kind === "var" && parent ? parent : node, expression: source.expression });
  };

  for (const node of modules) {
    const { variables, outputs } = node.module;
    for (const { name, sensitive, ephemeral } of variables.values()) {
      if (sensitive || ephemeral) mark(node, "var", name);
    }
    for (const { name, sensitive, ephemeral } of outputs.values()) {
      if (sensitive || ephemeral) mark(node, "output", name);
    }
    for (const resource of node.module.resources.values()) {
      const expression = configWithCredentials(resource);
      if (expression) pending.push({ node, expression });
    }
    for (const [body, schema] of bodiesOf(node, schemas)) {
      for (const expression of schema ? secretArguments(layoutOf(body, schema)) : []) {
        pending.push({ node, expression });
      }
    }
  }
  for (let next = pending.pop(); next; next = pending.pop()) {
    for (const { traversal, attributeAfterIndex } of references(next.expression).traversals) {
      const { root, steps } = traversal;
      const [name, inner = attributeAfterIndex] = steps.flatMap((step) => (step.kind === "attribute" ? step.name : []));
      if (name === undefined) continue;
      if (root === "var" || root === "local") mark(next.node, root, name);
      const child = root === "module" ? next.node.children.get(name) : undefined;
      if (!child) continue;
      const { outputs } = child.module;
      for (const output of inner !== undefined && outputs.has(inner) ? [inner] : outputs.keys()) {
        mark(child, "output", output);
      }
    }
  }
  return secrets;
}

function* bodiesOf({ module }: ModuleNode, schemas: SchemaLookup): Generator<readonly [Body, BlockSchema | undefined]> {
  for (const { body, source } of module.providers.values()) yield [body, schemas.provider(source)];
  for (const { body, providerSource, type } of module.actions.values())
    yield [body, schemas.action?.(providerSource, type)];
  for (const { body, providerSource, mode, type, provisioners } of module.resources.values()) {
    yield [body, schemas.resource(providerSource, mode, type)];
    for (const provisioner of provisioners) yield [provisioner.body, schemas.provisioner(provisioner.type)];
  }
}

function* secretArguments({ schema, arguments: given, groups }: BodyLayout, allSecret = false): Generator<Expression> {
  for (const [name, { attribute }] of given) {
    if (allSecret || isSecretArgument(schema, name)) yield attribute.expression;
  }
  for (const [name, { blocks }] of groups) {
    for (const { content, dynamic } of blocks) {
      const inner = [...secretArguments(content, allSecret || isSecretArgument(schema, name))];
      yield* inner;
      if (dynamic && inner.length > 0) yield dynamic.forEach;
    }
  }
}

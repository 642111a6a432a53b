import type { BlockSchema } from "../../language/expressions/schema.js";
import { type JsonInput, stringifyJson } from "../../language/values/json.js";
import { typeToJson } from "../../language/values/json-value.js";
import { compareText, sortedByKey } from "../../language/values/text.js";
import type { ResourceMode } from "../../providers/provider.js";
import type { ActionBlock } from "./actions.js";
import type { Configuration, ModuleCall, ModuleNode, Output, Resource, Variable } from "./configuration.js";
import { constantJson, ExpressionWriter, formatTraversal, unlessEmpty } from "./describe/expressions.js";
import { moduleAddress, ProviderKeys } from "./describe/provider-keys.js";
import { configWithCredentials, findSecrets, type Secrets } from "./describe/secrets.js";
import { providerSource } from "./provider-source.js";

/** Where there is no schema, the block is described without its expressions. */
export interface SchemaLookup {
  provider(source: string): BlockSchema | undefined;
  resource(source: string, mode: ResourceMode, type: string): BlockSchema | undefined;
  resourceVersion?(source: string, mode: ResourceMode, type: string): number | undefined;
  action?(source: string, type: string): BlockSchema | undefined;
  provisioner(type: string): BlockSchema | undefined;
}

/**
 * The `configuration` member of the plan JSON. In the masked text, a constant that feeds a sensitive variable, output
 * or argument is `{"sensitive": true}`, and such a variable has no `default`.
 */
export function describeConfiguration(
  configuration: Configuration,
  schemas: SchemaLookup,
): { readonly revealed: string; readonly masked: string } {
  const secrets = findSecrets(configuration, schemas);
  const describe = (writer: ExpressionWriter): string =>
    stringifyJson(new Describer(schemas, secrets, writer).configuration(configuration));
  const masking = new ExpressionWriter(true);
  const masked = describe(masking);
  return { revealed: masking.hidAnything ? describe(new ExpressionWriter(false)) : masked, masked };
}

const MODE_ORDER = { managed: 0, data: 1, ephemeral: 2 } as const;

class Describer {
  private readonly providerKeys = new ProviderKeys();

  constructor(
    private readonly schemas: SchemaLookup,
    private readonly secrets: Secrets,
    private readonly writer: ExpressionWriter,
  ) {}

  configuration({ root, modules }: Configuration): JsonInput {
    return {
      provider_config: unlessEmpty(sortedByKey(modules.flatMap((node) => this.providers(node)))),
      root_module: this.module(root),
    };
  }

  private providers(node: ModuleNode): (readonly [string, JsonInput])[] {
    const { providerKeys } = this;
    const { module } = node;
    const own = [...providerKeys.namesIn(module)].filter(
      (name) => providerKeys.key(node, name) === providerKeys.ownKey(node, name),
    );
    return own.map((name) => {
      const [localName = "", alias] = name.split(".");
      const source = providerSource(module, localName);
      const block = module.providers.get(name);
      const versions = [module.requiredProviders.get(localName)?.version, block?.version];
      const description = {
        name: localName,
        full_name: source,
        alias,
        version_constraint: versions.flatMap((version) => version?.text ?? []).join(", ") || undefined,
        module_address: moduleAddress(node),
        expressions: block && this.writer.body(block.body, this.schemas.provider(source)),
      };
      return [providerKeys.ownKey(node, name), description];
    });
  }

  private module(node: ModuleNode): JsonInput {
    const { outputs, resources, variables } = node.module;
    const ordered = [...resources.values()].sort(
      (a, b) => MODE_ORDER[a.mode] - MODE_ORDER[b.mode] || compareText(a.key, b.key),
    );
    return {
      outputs: describeEach(outputs, (output) => this.output(output, node)),
      resources: unlessEmpty(ordered.map((resource) => this.resource(resource, node))),
      actions: unlessEmpty(
        Array.from(sortedByKey(node.module.actions).values(), (action) => this.action(action, node)),
      ),
      module_calls: describeEach(node.children, (child) => (child.call ? this.call(child.call, child) : null)),
      variables: describeEach(variables, (variable) => this.variable(variable, node)),
    };
  }

  private output(output: Output, node: ModuleNode): JsonInput {
    return {
      sensitive: output.sensitive || undefined,
      ephemeral: output.ephemeral || undefined,
      deprecated: output.deprecated,
      expression: this.writer.expression(output.expression, this.isSecret(node, `output.${output.name}`)),
      depends_on: unlessEmpty(output.dependsOn.map(formatTraversal)),
      description: output.description || undefined,
    };
  }

  private resource(resource: Resource, node: ModuleNode): JsonInput {
    const { schemas, writer } = this;
    const { mode, type, providerSource: source } = resource;
    const provisioners = resource.provisioners.map((provisioner) => ({
      type: provisioner.type,
      expressions: writer.body(provisioner.body, schemas.provisioner(provisioner.type)),
    }));
    return {
      address: resource.key,
      mode,
      type,
      name: resource.name,
      provider_config_key: this.providerKeys.key(node, resource.provider.name),
      provisioners: unlessEmpty(provisioners),
      expressions: writer.body(
        resource.body,
        schemas.resource(source, mode, type),
        configWithCredentials(resource) && "config",
      ),
      schema_version: schemas.resourceVersion?.(source, mode, type) ?? 0,
      ...this.metaArguments(resource),
    };
  }

  /** Terraform leaves out `expressions`. They are how a review learns which constants in the source are secret. */
  private action(action: ActionBlock, node: ModuleNode): JsonInput {
    return {
      address: action.key,
      type: action.type,
      name: action.name,
      provider_config_key: this.providerKeys.key(node, action.provider.name),
      expressions: this.writer.body(action.body, this.schemas.action?.(action.providerSource, action.type)),
      ...this.metaArguments({ repetition: action.repetition, dependsOn: [] }),
    };
  }

  private call(call: ModuleCall, child: ModuleNode): JsonInput {
    return {
      source: child.source !== undefined && this.writer.hides(hasCredentials(child.source)) ? undefined : child.source,
      expressions: describeEach(call.arguments, ({ name, expression }) =>
        this.writer.expression(expression, this.isSecret(child, `var.${name}`)),
      ),
      ...this.metaArguments(call),
      module: this.module(child),
      version_constraint: child.version,
    };
  }

  private metaArguments({
    repetition,
    dependsOn,
  }: Pick<Resource, "repetition" | "dependsOn">): Record<string, JsonInput | undefined> {
    return {
      count_expression: repetition.kind === "count" ? this.writer.expression(repetition.expression) : undefined,
      for_each_expression: repetition.kind === "for_each" ? this.writer.expression(repetition.expression) : undefined,
      depends_on: unlessEmpty(dependsOn.map(formatTraversal)),
    };
  }

  private variable(variable: Variable, node: ModuleNode): JsonInput {
    const { constraint, default: fallback } = variable;
    const hidden =
      fallback && fallback.kind !== "null" && this.writer.hides(this.isSecret(node, `var.${variable.name}`));
    return {
      type: constraint && constraint.type.kind !== "dynamic" ? typeToJson(constraint.type) : undefined,
      default: fallback && !hidden ? constantJson(fallback) : undefined,
      description: variable.description || undefined,
      required: fallback ? undefined : true,
      sensitive: variable.sensitive || undefined,
      ephemeral: variable.ephemeral || undefined,
      deprecated: variable.deprecated,
    };
  }

  private isSecret(node: ModuleNode, name: string): boolean {
    return this.secrets.get(node)?.has(name) ?? false;
  }
}

function describeEach<T>(items: ReadonlyMap<string, T>, describe: (item: T) => JsonInput): JsonInput | undefined {
  return unlessEmpty(sortedByKey(Array.from(items, ([name, item]) => [name, describe(item)] as const)));
}

/** A user or a token in an HTTP address, or a secret key among the parameters. */
function hasCredentials(source: string): boolean {
  return /https?:\/\/[^/]*@|[?&](sshkey|aws_access_key_secret|aws_access_token)=/.test(source);
}

import type { Expression } from "../../language/syntax/ast.js";
import { emptyBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { convert } from "../../language/values/convert.js";
import { containsMark, unmarkDeep } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import { emptyObject, isWhollyKnown, type Value } from "../../language/values/value.js";
import type { Provider, ProviderFactory, ResourceSchema } from "../../providers/provider.js";
import { remember } from "../collections.js";
import type { Repetition } from "../config/configuration.js";
import { providerSource } from "../config/provider-source.js";
import type { ReadLane } from "../pace/read-lanes.js";
import { formatProvider, type InstanceKey, type ProviderAddress, type ResourceAddress } from "../state/address.js";
import type { ActionInstance } from "./action-instance.js";
import { useDeprecated } from "./deprecations.js";
import type { Evaluator } from "./evaluator.js";
import type { ModuleInstance } from "./instances.js";
import { SchemaChoice } from "./newer-blocks.js";
import type { Namespace, ProviderNode } from "./nodes.js";
import { providerNodeAt } from "./provider-binding.js";
import type { ResourceInstance } from "./resource-instance.js";
import { InstanceScope } from "./scope.js";
import { Work } from "./work.js";

/** One instance of a provider configuration. Its process starts when it is first needed. */
export interface ProviderInstance {
  readonly node: ProviderNode;
  readonly address: ProviderAddress;
  readonly factory: ProviderFactory;
  readonly config: Value;
}

export interface Connected extends ProviderInstance {
  readonly provider: Provider;
}

/** A resource type, and the provider that serves it. */
export interface Served {
  readonly connected: Connected;
  readonly type: string;
  readonly schema: ResourceSchema;
  readonly meta: Value | undefined;
  /** Set if the provider's reads may widen. */
  readonly lane: ReadLane | undefined;
}

const NO_FILE = { file: { name: "", text: "" }, start: 0, end: 0 };

/** Evaluates provider configurations, and configures each instance once. */
export class ProviderInstances {
  private readonly instances = new Map<ProviderNode, Map<InstanceKey, ProviderInstance>>();
  private readonly connections = new Map<ProviderInstance, Promise<Connected | undefined>>();
  private readonly unknownInstances = new Set<ProviderNode>();
  private readonly metas = new Map<string, Promise<{ readonly value: Value; readonly problems: Diagnostic[] }>>();

  private readonly schemas: SchemaChoice;

  constructor(private readonly evaluator: Evaluator) {
    this.schemas = new SchemaChoice(evaluator);
  }

  async evaluate(node: ProviderNode, module: ModuleInstance, diagnostics: Diagnostic[]): Promise<void> {
    const { evaluator } = this;
    const { block, factory, source, alias } = node;
    const validating = evaluator.pass.name === "validate";
    if (factory && this.given(node)) {
      this.instances.set(
        node,
        new Map([[undefined, { node, address: { module: [], source, alias }, factory, config: emptyObject }]]),
      );
      return;
    }
    // An empty configuration may be completed by a run's inputs, which validation knows nothing of.
    if (!factory || (validating && (!block || (block.empty && !block.forEach)))) return;
    const repetition: Repetition = block?.forEach
      ? { kind: "for_each", expression: block.forEach }
      : { kind: "single" };
    const { known, members } = await evaluator.expand(node, repetition, module, diagnostics);
    if (!known) this.unknownInstances.add(node);
    const instances = remember(this.instances, node, () => new Map());
    for (const member of members) {
      const key = typeof member.instanceKey === "string" ? member.instanceKey : undefined;
      const address = { module: node.namespace.tree.path, source, alias, key };
      const config = await this.decode(node, factory, new InstanceScope(evaluator, module, member), diagnostics);
      const instance = { node, address, factory, config };
      if (known) instances.set(key, instance);
      if (validating && !block?.empty) await this.validate(instance, diagnostics);
    }
  }

  /** The instance that an instance of a resource or an action selects. Nothing while validating, when keys are not known. */
  async select(
    { node, module, scope }: ResourceInstance | ActionInstance,
    work: Work,
  ): Promise<ProviderInstance | undefined> {
    const binding = node.provider ?? work.skip();
    if (!binding.key) return this.instances.get(binding.node)?.get(undefined);
    const { expression, call } = binding.key;
    let keyScope = scope;
    for (let inner = module; call && inner.caller; inner = inner.caller.module) {
      if (inner.namespace.call === call) {
        keyScope = new InstanceScope(this.evaluator, inner.caller.module, inner.caller.member);
      }
    }
    const key = await this.readKey(expression, keyScope, work);
    if (this.evaluator.pass.name === "validate") return undefined;
    if (key === undefined || this.unknownInstances.has(binding.node)) work.defer("provider_config_unknown");
    const instances = this.instances.get(binding.node);
    const chosen = instances?.get(key);
    if (chosen) return chosen;
    const names = [...(instances?.keys() ?? [])].filter((name) => typeof name === "string");
    const detail = `${binding.node.address} has no instance ${JSON.stringify(key)}.${didYouMean(key, names)}`;
    return work.fail("missing_provider_configuration", "Provider instance not present", detail, expression.range);
  }

  /** The instance that a stored object or a planned change names. Its node must have been demanded. */
  at(address: ProviderAddress, work: Work): ProviderInstance {
    const node = providerNodeAt(this.evaluator.session.graph, address);
    if (node && this.evaluator.failed(node)) work.skip();
    if (node && this.unknownInstances.has(node)) work.defer("provider_config_unknown");
    const detail = `${work.address} was created with ${formatProvider(address)}, which the configuration no longer has. Put that provider configuration back until the object is destroyed.`;
    return (
      (node && this.instances.get(node)?.get(address.key)) ??
      work.fail("missing_provider_configuration", "Provider configuration not present", detail)
    );
  }

  /** Configures the provider, if that has not been done, for work on one resource. */
  async serve(instance: ProviderInstance | undefined, address: ResourceAddress, work: Work): Promise<Served> {
    if (!instance) return work.skip();
    return this.serveBy(instance, address, work, () => this.connect(instance, address, work));
  }

  /** As `serve`, for an action. */
  connectFor(instance: ProviderInstance | undefined, work: Work): Promise<Connected> {
    if (!instance) return work.skip();
    work.provider = instance.address.source;
    work.protect(instance.config);
    return this.connect(instance, undefined, work);
  }

  /** As `serve`, with a provider that is known to be configured. */
  serveWith(connected: Connected, address: ResourceAddress, work: Work): Promise<Served> {
    return this.serveBy(connected, address, work, () => connected);
  }

  private async serveBy(
    instance: ProviderInstance,
    address: ResourceAddress,
    work: Work,
    connect: () => Connected | Promise<Connected>,
  ): Promise<Served> {
    const { module, mode, type } = address;
    work.provider = instance.address.source;
    work.protect(instance.config);
    const schema =
      instance.factory.schema.resource(mode, type) ??
      work.fail(
        "unknown_resource_type",
        "Invalid resource type",
        `The state has ${work.address}, but the provider ${work.provider} has no type "${type}".`,
      );
    const connected = await connect();
    const namespace = this.evaluator.session.graph.root.descend(module.map(({ name }) => name));
    const meta = namespace?.tree.module.providerMetas.size ? await this.meta(instance, namespace, work) : undefined;
    const lane = this.evaluator.session.environment.readLanes?.of(connected.provider, connected.address);
    return { connected, type, schema: this.schemas.of(schema, address), meta, lane };
  }

  private given({ namespace, source, alias }: ProviderNode): Provider | "unknown" | undefined {
    return namespace.call ? undefined : this.evaluator.session.environment.embedder?.provider?.(source, alias);
  }

  private async connect(
    instance: ProviderInstance,
    address: ResourceAddress | undefined,
    work: Work,
  ): Promise<Connected> {
    const { session, pass } = this.evaluator;
    const given = (address && session.environment.embedder?.standIn?.(address)) ?? this.given(instance.node);
    if (given === "unknown" || (!given && pass.defers && !isWhollyKnown(instance.config))) {
      work.defer("provider_config_unknown");
    }
    if (given) return { ...instance, provider: given };
    return (await remember(this.connections, instance, () => this.configure(instance))) ?? work.skip();
  }

  /** The module's `provider_meta` block for a provider, if there is one. */
  private async meta(
    { factory, address }: ProviderInstance,
    namespace: Namespace,
    work: Work,
  ): Promise<Value | undefined> {
    const block = namespace.tree.module.providerMetas.get(address.source);
    if (!block) return undefined;
    const schema = factory.schema.meta;
    if (!schema) {
      work.fail(
        "unexpected_block",
        "Unsupported provider_meta block",
        `The provider ${address.source} takes none.`,
        block.range,
      );
    }
    const scope = new InstanceScope(this.evaluator, this.evaluator.root);
    const key = namespace.prefix + address.source;
    const { value, problems } = await remember(this.metas, key, async () => {
      const found: Diagnostic[] = [];
      return { value: await scope.decode(block.body, schema, found), problems: found };
    });
    // Every piece of work gets them, since the first may be a read that the plan never uses. The log drops repeats.
    work.diagnostics.push(...problems);
    work.stopIfFailed();
    return unmarkDeep(value);
  }

  private async readKey(expression: Expression, scope: InstanceScope, work: Work): Promise<string | undefined> {
    const value = await scope.evaluate(expression, work.diagnostics);
    work.stopIfFailed();
    const refuse = (problem: string): never =>
      work.fail("invalid_provider_key", "Invalid provider instance key", `The key ${problem}.`, expression.range);
    if (containsMark(value, "sensitive")) refuse("is sensitive, and the state would show it");
    if (containsMark(value, "ephemeral")) refuse("is ephemeral, but it has to be stored in the state");
    if (value.kind === "null") refuse("is null");
    const conversion = convert(value, types.string);
    if (!conversion.ok) return refuse(`must be a string, but it is a ${value.type.kind}`);
    if (conversion.value.kind === "string") return conversion.value.value;
    const { name, defers } = this.evaluator.pass;
    return name === "validate" || defers ? undefined : refuse("is known only after the apply");
  }

  private async decode(
    node: ProviderNode,
    factory: ProviderFactory,
    scope: InstanceScope,
    diagnostics: Diagnostic[],
  ): Promise<Value> {
    const { block, namespace } = node;
    const { config: schema } = factory.schema;
    const inputs = namespace.call ? undefined : this.inputsFor(node);
    for (const name of inputs?.keys() ?? []) {
      if (schema.attributes.has(name)) continue;
      const detail = `The run's providerInputs give "${name}" for ${node.address}, which has no such argument.${didYouMean(name, schema.attributes.keys())}`;
      diagnostics.push(errorAt(block?.range, "unexpected_argument", "Unsupported argument", detail));
    }
    const found: Diagnostic[] = [];
    const config = await scope.decode(block?.body ?? emptyBody(NO_FILE), schema, found, inputs);
    for (const diagnostic of found) {
      const subject = block && diagnostic.subject;
      const missing = diagnostic.code === "missing_argument" && diagnostic.subject === (block?.body.range ?? NO_FILE);
      const remedy = missing ? ` Set it in a provider block for ${node.address}, or in the run's providerInputs.` : "";
      diagnostics.push({ ...diagnostic, subject, context: undefined, detail: diagnostic.detail + remedy });
    }
    return block ? useDeprecated(config, namespace, block.range, diagnostics) : config;
  }

  private inputsFor({ namespace, source, alias }: ProviderNode): ReadonlyMap<string, Value> | undefined {
    for (const [name, inputs] of this.evaluator.session.environment.providerInputs) {
      const [localName = "", givenAlias] = name.split(".");
      if (givenAlias === alias && providerSource(namespace.tree.module, localName) === source) return inputs;
    }
    return undefined;
  }

  private workOn({ node, address, config }: ProviderInstance): Work {
    const work = new Work(formatProvider(address), node.block);
    work.provider = address.source;
    work.protect(config);
    return work;
  }

  private async validate(instance: ProviderInstance, diagnostics: readonly Diagnostic[]): Promise<void> {
    if (hasErrors(diagnostics)) return;
    const work = this.workOn(instance);
    await this.evaluator.perform(instance.node, work, async () => {
      const provider = await this.evaluator.session.providers.unconfigured(instance.factory);
      work.note(await provider.validateProviderConfig(unmarkDeep(instance.config)));
    });
  }

  private configure(instance: ProviderInstance): Promise<Connected | undefined> {
    const work = this.workOn(instance);
    const config = unmarkDeep(instance.config);
    return this.evaluator.perform(undefined, work, async () => {
      const provider = await this.evaluator.session.providers.take(instance.factory);
      work.accept(await provider.validateProviderConfig(config));
      work.accept(await provider.configure(config, { deferralAllowed: this.evaluator.pass.defers ?? false }));
      return { ...instance, provider };
    });
  }
}

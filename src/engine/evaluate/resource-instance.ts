import { containsMark, pathsWithMark, unmarkDeep } from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import type { Provider, ResourceSchema } from "../../providers/provider.js";
import { nullWriteOnly } from "../objects/flagged-paths.js";
import { configProblems } from "../objects/plan-validity.js";
import { formatKey, type InstanceAddress } from "../state/address.js";
import { evaluateConditions } from "./conditions.js";
import { useDeprecated } from "./deprecations.js";
import type { Evaluator } from "./evaluator.js";
import type { Member, ModuleInstance } from "./instances.js";
import type { ResourceNode } from "./nodes.js";
import type { Served } from "./provider-instances.js";
import { InstanceScope } from "./scope.js";
import { Work } from "./work.js";

/** One declared instance of a resource, with the steps that every pass takes on it. */
export class ResourceInstance {
  readonly address: InstanceAddress;
  readonly text: string;

  constructor(
    private readonly evaluator: Evaluator,
    readonly node: ResourceNode,
    readonly module: ModuleInstance,
    readonly member: Member,
  ) {
    const { mode, type, name, key } = node.resource;
    this.address = { module: module.address, mode, type, name, key: member.instanceKey };
    this.text = module.qualify(key) + formatKey(member.instanceKey);
  }

  get scope(): InstanceScope {
    return new InstanceScope(this.evaluator, this.module, this.member);
  }

  newWork(): Work {
    return new Work(this.text, this.node.resource);
  }

  /** A failure of the task is a failure of the instance's node. */
  perform<T>(task: (work: Work, schema: ResourceSchema) => Promise<T>, work = this.newWork()): Promise<T | undefined> {
    return this.evaluator.perform(this.node, work, () => task(work, this.node.schema ?? work.skip()));
  }

  async serve(work: Work): Promise<Served> {
    const { providers } = this.evaluator;
    return providers.serve(await providers.select(this, work), this.address, work);
  }

  /** The configuration, with its sensitive and ephemeral marks. */
  async decode(work: Work, { block }: ResourceSchema): Promise<Value> {
    const { resource, namespace } = this.node;
    const decoded = await this.scope.decode(resource.body, block, work.diagnostics);
    work.stopIfFailed();
    const { session, pass } = this.evaluator;
    const asStored = session.gzips.withFormsOf(pass.priorObjects?.get(this.text), decoded);
    const config = useDeprecated(asStored, namespace, resource.range, work.diagnostics);
    work.protect(config);
    if (resource.mode !== "ephemeral" && containsMark(config, "ephemeral")) {
      for (const path of pathsWithMark(nullWriteOnly(block, config), "ephemeral")) {
        const detail = `The value of "${formatPath(path.slice(0, 1))}" is ephemeral, but it would be stored. Only a write-only argument takes such a value.`;
        work.error("ephemeral_not_allowed", "Ephemeral value not allowed", detail, work.rangeOf(path));
      }
    }
    for (const { path, message } of configProblems(block, unmarkDeep(config))) {
      work.error("invalid_argument", "Invalid argument", `${formatPath(path)} ${message}.`, work.rangeOf(path));
    }
    work.stopIfFailed();
    return config;
  }

  /** The configuration, once the provider has accepted it. */
  async validated(work: Work, schema: ResourceSchema, provider: Provider): Promise<Value> {
    const config = await this.decode(work, schema);
    await this.validate(work, provider, config);
    return config;
  }

  async validate(work: Work, provider: Provider, config: Value): Promise<void> {
    const { mode, type } = this.address;
    work.accept(await provider.validateResourceConfig(mode, type, unmarkDeep(config)));
  }

  async checkPreconditions(work: Work): Promise<void> {
    if (this.node.resource.preconditions.length > 0) await this.check("preconditions", this.scope, work);
  }

  async checkPostconditions(work: Work, self: Value): Promise<void> {
    if (this.node.resource.postconditions.length > 0) {
      await this.check("postconditions", this.scope.withSelf(self), work);
    }
  }

  private async check(which: "preconditions" | "postconditions", scope: InstanceScope, work: Work): Promise<void> {
    const { pass, checks } = this.evaluator;
    const enforced = pass.goal === "observe" ? "warning" : "error";
    const severity = pass.name === "validate" ? "ignore" : enforced;
    const failure = {
      code: which === "preconditions" ? "precondition_failed" : "postcondition_failed",
      summary: `Resource ${which.slice(0, -1)} failed`,
      severity,
      address: this.text,
    } as const;
    checks.record(
      this.node,
      this.text,
      await evaluateConditions(this.node.resource[which], scope, failure, work.diagnostics),
    );
    if (pass.name !== "validate") work.stopIfFailed();
  }
}

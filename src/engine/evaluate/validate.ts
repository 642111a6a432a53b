import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { dynamicValue } from "../../language/values/value.js";
import type { Evaluator } from "./evaluator.js";
import type { ModuleInstance } from "./instances.js";
import type { ImportNode } from "./nodes.js";
import type { Pass } from "./pass.js";
import { evaluateGuard } from "./prevent-destroy.js";
import { decodeProvisioner } from "./provisioner-config.js";
import type { ResourceInstance } from "./resource-instance.js";
import { InstanceScope } from "./scope.js";

/** Every block has one placeholder instance, and every input and resource is unknown. */
export const validation: Pass = {
  name: "validate",
  planTimestamp: undefined,
  inputs: undefined,
  goal: "converge",
  toleratesUnknownInstances: true,
};

/** Looks for mistakes in an instance that is not planned: a placeholder, or one downstream of a failure. */
export async function inspectResource(evaluator: Evaluator, instance: ResourceInstance): Promise<void> {
  const { session, pass, providers } = evaluator;
  if (pass.name !== "validate") {
    await instance.perform(async (work, schema) => {
      await instance.checkPreconditions(work);
      await instance.decode(work, schema);
    });
    return;
  }
  // Each part is its own piece of work, so that a mistake in one hides none in another.
  const { resource, provider } = instance.node;
  await instance.perform(async (work, schema) => {
    const factory = session.environment.providers.get(resource.providerSource) ?? work.skip();
    work.provider = resource.providerSource;
    await instance.validated(work, schema, await session.providers.unconfigured(factory));
  });
  const { preventDestroy } = resource;
  if (typeof preventDestroy === "object") {
    await instance.perform((work) => evaluateGuard(preventDestroy, instance.module, evaluator, work));
  }
  if (provider?.key) await instance.perform((work) => providers.select(instance, work));
  await instance.perform(async (work) => {
    await instance.checkPreconditions(work);
    await instance.checkPostconditions(work, dynamicValue);
  });
  for (const block of resource.provisioners) {
    await instance.perform(async (work) => {
      const { provisioner, config } = await decodeProvisioner(
        session,
        block,
        resource.connection,
        instance.scope,
        work,
      );
      for (const { severity, code, summary, detail } of provisioner.validate(unmarkDeep(config)).diagnostics) {
        work.diagnostics.push({ severity, code, summary, detail: work.conceal(detail), subject: block.range });
      }
    });
  }
}

export async function inspectImport(
  evaluator: Evaluator,
  node: ImportNode,
  module: ModuleInstance,
  diagnostics: Diagnostic[],
): Promise<void> {
  const { forEach, id, identity } = node.block;
  if (forEach) await evaluator.expand(node, { kind: "for_each", expression: forEach }, module, diagnostics);
  const scope = new InstanceScope(evaluator, module);
  for (const expression of [id, identity]) if (expression) await scope.evaluate(expression, diagnostics);
}

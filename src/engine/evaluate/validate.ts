import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import { dynamicValue } from "../../language/values/value.js";
import type { Evaluator } from "./evaluator.js";
import { expand } from "./expand.js";
import { invalidImportValue, readImportValue } from "./import-values.js";
import { type ModuleInstance, soleMember } from "./instances.js";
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
  if (instance.node.resource.isGenerated) return;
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
  let members = [soleMember];
  if (forEach) {
    const value = await new InstanceScope(evaluator, module).evaluate(forEach, diagnostics);
    const options = { mustBeKnown: false, acceptsSequences: true };
    const expansion = expand({ kind: "for_each", expression: forEach }, value, options, diagnostics);
    // There may be no element, and then nothing else in the block is ever evaluated.
    members = expansion.known ? [...expansion.members] : [];
  }
  for (const member of members) {
    const scope = new InstanceScope(evaluator, module, member);
    for (const [part, expression, type] of [
      ["id", id, types.string],
      ["identity", identity, types.dynamic],
    ] as const) {
      const result = expression && readImportValue(await scope.evaluate(expression, diagnostics), type);
      if (expression && typeof result === "string") diagnostics.push(invalidImportValue(part, expression, result));
    }
  }
}

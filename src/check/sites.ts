// Lists the expressions of a module that no provider's schema is needed to find.
import type { Condition, Module, Removed, Repetition, Resource } from "../engine/config/configuration.js";
import type { Body, Expression } from "../language/syntax/ast.js";
import { generatedType, readAttributes } from "../language/syntax/body.js";
import type { Stack } from "../stacks/config/configuration.js";

export interface Site {
  readonly expression: Expression;
  /** It is evaluated in a plan only if each of these has an instance. */
  readonly within: readonly Repetition[];
  /** A wrong name in it is only a warning, until it is evaluated. */
  readonly mayBeDormant?: boolean;
}

export function* moduleSites(module: Module): Generator<Site> {
  for (const { validations } of module.variables.values()) yield* sites(conditions(validations));
  for (const { expression } of module.locals.values()) yield* sites([expression]);
  for (const { open } of module.requiredProviders.values()) yield* sites([open?.source, open?.version]);
  for (const output of module.outputs.values()) yield* sites([output.expression, ...conditions(output.preconditions)]);
  for (const { asserts } of module.checks.values()) yield* sites(conditions(asserts));
  for (const { id, identity, forEach } of module.imports) {
    yield* sites([forEach]);
    yield* dormantIf(forEach !== undefined, sites([id, identity]));
  }
  for (const { body, forEach } of module.providers.values())
    yield* dormantIf(forEach !== undefined, bodySites(body, []));
  for (const removed of module.removed) yield* provisionerSites(removed, []);
  for (const call of module.calls.values()) {
    yield* repetitionSites(call.repetition);
    for (const { expression } of call.arguments.values()) yield { expression, within: [call.repetition] };
  }
  for (const resource of module.resources.values()) {
    const { repetition, body, preconditions, postconditions } = resource;
    yield* repetitionSites(repetition);
    if (typeof resource.preventDestroy === "object") yield* sites([resource.preventDestroy]);
    yield* bodySites(body, [repetition]);
    yield* sites(conditions([...preconditions, ...postconditions]), [repetition]);
    yield* provisionerSites(resource, [repetition]);
    yield* sites(
      resource.actionTriggers.map(({ condition }) => condition),
      [repetition],
    );
  }
  for (const { repetition, body } of module.actions.values()) {
    yield* repetitionSites(repetition);
    yield* bodySites(body, [repetition]);
  }
}

export function* stackSites(stack: Stack): Generator<Site> {
  for (const { expression } of [...stack.locals.values(), ...stack.outputs.values()]) yield* sites([expression]);
  for (const { body } of stack.providers.values()) yield* bodySites(body, []);
  for (const { forEach, inputs } of [...stack.components.values(), ...stack.calls.values()]) {
    yield* sites([forEach, inputs]);
  }
}

function sites(expressions: readonly (Expression | undefined)[], within: readonly Repetition[] = []): Site[] {
  return expressions.flatMap((expression) => (expression ? [{ expression, within }] : []));
}

function* dormantIf(mayBeDormant: boolean, found: Iterable<Site>): Generator<Site> {
  for (const site of found) yield mayBeDormant ? { ...site, mayBeDormant } : site;
}

function conditions(blocks: readonly Condition[]): Expression[] {
  return blocks.flatMap(({ condition, errorMessage }) => [condition, errorMessage]);
}

function repetitionSites(repetition: Repetition): Site[] {
  return repetition.kind === "single" ? [] : sites([repetition.expression]);
}

function* provisionerSites(owner: Resource | Removed, within: readonly Repetition[]): Generator<Site> {
  for (const { body, connection } of owner.provisioners) {
    yield* bodySites(body, within);
    if (connection) yield* bodySites(connection.body, within);
    if (owner.connection) yield* bodySites(owner.connection.body, within, connection ? namesIn(connection.body) : []);
  }
}

/** `replaced` names the arguments and block types that an override file sets again. */
function* bodySites(body: Body, within: readonly Repetition[], replaced: readonly string[] = []): Generator<Site> {
  if (body.kind === "merged") {
    yield* bodySites(body.base, within, [...replaced, ...namesIn(body.override)]);
    yield* bodySites(body.override, within, replaced);
    return;
  }
  for (const { name, expression } of readAttributes(body, []).values()) {
    if (!replaced.includes(name)) yield { expression, within };
  }
  for (const block of body.kind === "native" ? body.blocks : []) {
    if (replaced.includes(generatedType(block))) continue;
    const forEach = block.type === "dynamic" ? readAttributes(block.body, []).get("for_each")?.expression : undefined;
    yield* sites([forEach], within);
    if (forEach)
      yield* dormantIf(
        true,
        bodySites(block.body, [...within, { kind: "for_each", expression: forEach }], ["for_each"]),
      );
    else yield* bodySites(block.body, within);
  }
}

function namesIn(body: Body): string[] {
  if (body.kind === "merged") return [...namesIn(body.base), ...namesIn(body.override)];
  return [...readAttributes(body, []).keys(), ...(body.kind === "native" ? body.blocks.map(generatedType) : [])];
}

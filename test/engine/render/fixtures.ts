import type { Plan, ResourceChange } from "../../../src/engine/plan/plan.js";
import { emptyState } from "../../../src/engine/state/state.js";
import type { AttributeSchema, BlockSchema } from "../../../src/language/expressions/schema.js";
import { parseJson } from "../../../src/language/values/json.js";
import { impliedValue } from "../../../src/language/values/json-value.js";
import { type Type, types } from "../../../src/language/values/type.js";
import { dynamicNull, isMapping, type Value } from "../../../src/language/values/value.js";
import { instance, provider } from "../state/fixtures.js";

export function literal(data: unknown): Value {
  return impliedValue(parseJson(JSON.stringify(data)));
}

export function attribute(type: Type, more: Partial<AttributeSchema> = {}): AttributeSchema {
  return {
    type,
    nested: undefined,
    required: false,
    optional: true,
    computed: false,
    sensitive: false,
    writeOnly: false,
    deprecated: false,
    ...more,
  };
}

export function block(
  attributes: Record<string, AttributeSchema>,
  blocks: BlockSchema["blocks"] = new Map(),
): BlockSchema {
  return { attributes: new Map(Object.entries(attributes)), blocks, deprecated: false };
}

/** Unless a schema is given, each attribute of the object is dynamic. */
export function changeOf(address: string, more: Partial<ResourceChange>): ResourceChange {
  const { before = dynamicNull, after = dynamicNull } = more;
  const names = [before, after].flatMap((side) => (isMapping(side) ? [...side.entries.keys()] : []));
  return {
    address: instance(address),
    provider,
    schema: {
      version: 0,
      block: block(Object.fromEntries(names.map((name) => [name, attribute(types.dynamic)]))),
      identity: undefined,
    },
    action: before.kind === "null" ? "create" : after.kind === "null" ? "delete" : "update",
    before,
    after,
    private: "",
    replacePaths: [],
    unknownCauses: [],
    ...more,
  };
}

export function planOf(changes: readonly ResourceChange[], more: Partial<Plan> = {}): Plan {
  return {
    mode: "normal",
    timestamp: "2026-01-01T00:00:00Z",
    targets: [],
    excludes: [],
    variables: new Map(),
    ephemeralVariables: [],
    changes,
    deferred: [],
    drift: [],
    outputChanges: [],
    checks: [],
    priorState: emptyState,
    priorStateChanges: [],
    functionResults: new Map(),
    configuration: { revealed: "{}", masked: "{}" },
    graph: changes.map((_, change) => ({
      kind: "operation",
      action: "update",
      change,
      after: change === 0 ? [] : [change - 1],
    })),
    ...more,
  };
}

import type { Range } from "../../../language/syntax/source.js";
import { stringifyJson } from "../../../language/values/json.js";
import { valueToJson } from "../../../language/values/json-value.js";
import { unmarkDeep } from "../../../language/values/marks.js";
import { isWhollyKnown, type Value } from "../../../language/values/value.js";
import { constantValue, isConstant } from "../../config/blocks/arguments.js";
import type { Import } from "../../config/configuration.js";

/**
 * The objects that `import` blocks name by a constant identity, as the file of an earlier query does.
 *
 * Blocks that were generated for them again would give one object two addresses, and removing either would delete it.
 */
export class PendingImports {
  private readonly blocks = new Map<string, Range>();

  constructor(imports: readonly Import[]) {
    for (const { to, identity, forEach, range } of imports) {
      const key = identity && !forEach && isConstant(identity) && keyOf(to.type, constantValue(identity, []));
      if (key) this.blocks.set(key, range);
    }
  }

  blockOf(type: string, identity: Value): Range | undefined {
    const key = keyOf(type, unmarkDeep(identity));
    return key === undefined ? undefined : this.blocks.get(key);
  }
}

function keyOf(type: string, identity: Value): string | undefined {
  if (identity.kind !== "object" || !isWhollyKnown(identity)) return undefined;
  const given = [...identity.entries].filter(([, value]) => value.kind !== "null");
  return JSON.stringify([type, given.map(([name, value]) => `${name}=${stringifyJson(valueToJson(value))}`).sort()]);
}

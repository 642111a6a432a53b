import type { Expression } from "../../../language/syntax/ast.js";
import type { Diagnostic } from "../../../language/syntax/diagnostic.js";
import { convert } from "../../../language/values/convert.js";
import { unmarkDeep } from "../../../language/values/marks.js";
import { toSafeInteger } from "../../../language/values/number.js";
import { type Type, types } from "../../../language/values/type.js";
import {
  integerValue,
  isWhollyKnown,
  objectValue,
  stringValue,
  tupleValue,
  type Value,
} from "../../../language/values/value.js";
import type { ListedObject } from "../../../providers/provider.js";
import type { Evaluator } from "../../evaluate/evaluator.js";
import { type Member, wholeValue } from "../../evaluate/instances.js";
import type { ListNode } from "../../evaluate/nodes.js";
import type { Served } from "../../evaluate/provider-instances.js";
import { InstanceScope } from "../../evaluate/scope.js";
import { Work } from "../../evaluate/work.js";
import { engineLimits } from "../../limits.js";
import { markSensitive, noObject } from "../../objects/stored.js";
import { formatKey, type InstanceKey } from "../../state/address.js";

const DEFAULT_LIMIT = 100;

/** The answer for one instance of a `list` block. */
export interface Listing {
  readonly node: ListNode;
  readonly address: string;
  /** Its place among the block's instances, if the block has `count` or `for_each`. */
  readonly position: number | undefined;
  readonly served: Served;
  /** With its marks. */
  readonly config: Value;
  readonly atLimit: boolean;
  readonly found: readonly ListedObject[];
}

/** Evaluates `list` blocks. Each instance's value is `{ config, data = [{ display_name, identity, state }] }`. */
export class Lister {
  readonly listings: Listing[] = [];
  private total = 0;

  constructor(private readonly evaluator: Evaluator) {}

  async evaluate(node: ListNode, diagnostics: Diagnostic[]): Promise<void> {
    const { evaluator } = this;
    const expansion = await evaluator.expand(node, node.list.repetition, evaluator.root, diagnostics);
    if (evaluator.failed(node) || !expansion.known) return;
    const values = new Map<InstanceKey, Value>();
    await evaluator.session.limiter.each([...expansion.members.entries()], async ([position, member]) => {
      const work = new Work(node.address + formatKey(member.instanceKey), { ...node.list, body: node.list.config });
      const listing = await evaluator.perform(node, work, () => this.list(node, member, work));
      if (!listing) return;
      this.listings.push({ ...listing, position: expansion.kind === "single" ? undefined : position });
      values.set(member.instanceKey, valueOfListing(listing));
    });
    if (!evaluator.failed(node)) evaluator.root.values.set(node, wholeValue(expansion, values));
  }

  private async list(node: ListNode, member: Member, work: Work): Promise<Omit<Listing, "position">> {
    const { evaluator } = this;
    const { list } = node;
    const { address } = work;
    const scope = new InstanceScope(evaluator, evaluator.root, member);
    const read = (name: string, expression: Expression, type: Type): Promise<Value> =>
      readArgument(work, scope, name, expression, type);
    const limit = list.limit ? await read("limit", list.limit, types.number) : integerValue(DEFAULT_LIMIT);
    const count = limit.kind === "number" ? toSafeInteger(limit.value) : undefined;
    if (count === undefined || count < 0) {
      work.fail("invalid_argument", 'Invalid "limit"', "It is a whole number, from zero up.", list.limit?.range);
    }
    const include = list.includeResource && (await read("include_resource", list.includeResource, types.bool));
    const includeResource = include?.kind === "bool" && include.value;
    const config = await scope.decode(list.config, node.schema ?? work.skip(), work.diagnostics);
    work.stopIfFailed();
    work.protect(config);
    if (!isWhollyKnown(config)) work.fail("invalid_argument", "Invalid list configuration", unknownDetail("config"));

    const key = list.provider.key && (await read("provider", list.provider.key, types.string));
    const { source, alias } = (node.provider ?? work.skip()).node;
    const place = { module: [], source, alias, key: key?.kind === "string" ? key.value : undefined };
    const resource = { module: [], mode: "managed", type: list.type, name: list.name } as const;
    const served = await evaluator.providers.serve(evaluator.providers.at(place, work), resource, work);
    const { provider } = served.connected;
    if (!provider.list || !provider.validateListConfig) throw new Error(`${source} has a list that it cannot serve`);
    const request = { type: list.type, config: unmarkDeep(config), includeResource, limit: count };
    work.accept(await provider.validateListConfig(request));

    const { observer } = evaluator.session.environment;
    observer.event({ type: "list_start", address, message: `${address}: Listing...` });
    const most = engineLimits().queryResults;
    const asked = { ...request, limit: Math.min(count, Math.max(most - this.total, 0) + 1) };
    const { found } = count === 0 ? { found: [] } : work.accept(await provider.list(asked));
    this.total += found.length;
    if (this.total > most) {
      const detail = `The query finds more than ${most} objects, the limit that PLINTH_MAX_QUERY_RESULTS sets. Narrow the lists, or lower their "limit".`;
      work.fail("too_many_query_results", "Too many results", detail);
    }
    if (found.some(({ identity, value }) => !identity || ![identity, value ?? identity].every(isWhollyKnown))) {
      const problem = { path: [], message: "has no identity, or holds an unknown value" };
      work.blameProvider("provider_invalid_object", "Provider produced an invalid object", [problem]);
      work.stopIfFailed();
    }
    observer.event({ type: "list_complete", address, message: `${address}: Found ${found.length}` });
    const marked = found.map((object) => ({
      ...object,
      value: includeResource && object.value ? markSensitive(served.schema.block, object.value, []) : undefined,
    }));
    return { node, address, served, config, atLimit: found.length === count, found: marked };
  }
}

function unknownDetail(name: string): string {
  return `"${name}" depends on a value that is not known, such as one of a resource that has not been applied.`;
}

async function readArgument(
  work: Work,
  scope: InstanceScope,
  name: string,
  expression: Expression,
  type: Type,
): Promise<Value> {
  const value = await scope.evaluate(expression, work.diagnostics);
  work.stopIfFailed();
  const refuse = (detail: string): never =>
    work.fail("invalid_argument", `Invalid "${name}"`, detail, expression.range);
  if (!isWhollyKnown(value)) refuse(unknownDetail(name));
  if (value.kind === "null") refuse(`It is null, and must be a ${type.kind}.`);
  const conversion = convert(unmarkDeep(value), type);
  return conversion.ok ? conversion.value : refuse(`It must be a ${type.kind}.`);
}

function valueOfListing({ served, config, found }: Pick<Listing, "served" | "config" | "found">): Value {
  const data = found.map(({ displayName, identity, value }) =>
    objectValue([
      ["display_name", stringValue(displayName)],
      ...(identity ? [["identity", identity] as const] : []),
      ["state", value ?? noObject(served.schema).value],
    ]),
  );
  return objectValue([
    ["config", config],
    ["data", tupleValue(data)],
  ]);
}

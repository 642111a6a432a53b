import type { Expression } from "../../language/syntax/ast.js";
import { formatRange } from "../../language/syntax/source.js";
import { containsMark, markPaths, maskedMark, withMarks } from "../../language/values/marks.js";
import { toSafeInteger } from "../../language/values/number.js";
import { attributeStep } from "../../language/values/path.js";
import { type Type, types } from "../../language/values/type.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import type { ImportTarget, ResourceSchema } from "../../providers/provider.js";
import type { Import } from "../config/configuration.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import { singleExpansion } from "../evaluate/expand.js";
import { type ImportPart, invalidImportValue, readImportValue } from "../evaluate/import-values.js";
import type { ImportNode, ResourceNode } from "../evaluate/nodes.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import { InstanceScope } from "../evaluate/scope.js";
import { Work } from "../evaluate/work.js";
import { maskStrings, stringsIn } from "../objects/masks.js";
import { markSensitive, storedContent } from "../objects/stored.js";
import type { Observer } from "../observer.js";
import { formatInstance, type InstanceAddress, type InstanceKey, type ModuleStep } from "../state/address.js";
import { secretFinder } from "../state/secret-texts.js";
import { besideReads, checkedObject, type Existing, readObject } from "./refresh.js";

export interface ImportRequest {
  readonly address: InstanceAddress;
  readonly target: ImportTarget;
  readonly block: Import;
  /** The id or the identity, if it is masked. */
  readonly secret?: Value | undefined;
}

/** Without a block, the caller has asked for the import. */
export type WantedImport = Pick<ImportRequest, "target"> & Partial<Pick<ImportRequest, "block" | "secret">>;

/**
 * What the import blocks ask for one resource, by instance address. "unknown" only if the run defers.
 *
 * A block in a called module counts once for each instance of that module. Where a module and one that calls it import
 * into the same instance, the caller's block is used.
 */
export async function importRequests(
  evaluator: Evaluator,
  node: ResourceNode,
): Promise<ReadonlyMap<string, ImportRequest> | "unknown"> {
  const requests = new Map<string, ImportRequest>();
  const depthOf = ({ namespace }: ImportNode): number => namespace.tree.path.length;
  // A block's target names the modules below it, so the block of a caller names more of them.
  const isOverridden = (address: InstanceAddress, { to }: Import): boolean =>
    (requests.get(formatInstance(address))?.block.to.module.length ?? 0) > to.module.length;
  const sites = node.imports
    .toSorted((a, b) => depthOf(a) - depthOf(b))
    .flatMap((importNode) => evaluator.instancesOf(importNode.namespace).map((module) => ({ importNode, module })));
  for (const { importNode, module } of sites) {
    // Nothing is planned in a module whose instances are not known.
    if (module.placeholder) continue;
    const { block } = importNode;
    const work = new Work(node.address, block);
    await evaluator.perform(node, work, async () => {
      const repetition = block.forEach && ({ kind: "for_each", expression: block.forEach } as const);
      const expansion = repetition
        ? await evaluator.expand(importNode, repetition, module, work.diagnostics)
        : singleExpansion;
      work.stopIfFailed();
      // Any instance might be among those to import, so none may be created yet.
      if (!expansion.known) work.defer("resource_config_unknown");
      for (const member of expansion.members) {
        const request = await readRequest(
          work,
          block,
          new InstanceScope(evaluator, module, member),
          node.schema ?? work.skip(),
          evaluator.pass.defers ?? false,
          (address) => isOverridden(address, block),
        );
        if (!request) continue;
        const text = formatInstance(request.address);
        const first = requests.get(text);
        if (first) {
          work.fail(
            "duplicate_import",
            "Duplicate import",
            `The block at ${formatRange(first.block.range)} already imports ${text}.`,
            block.to.range,
          );
        }
        requests.set(text, request);
      }
    });
    if (work.deferred) return "unknown";
  }
  return requests;
}

async function readRequest(
  work: Work,
  block: Import,
  scope: InstanceScope,
  schema: ResourceSchema,
  defers: boolean,
  isOverridden: (address: InstanceAddress) => boolean,
): Promise<ImportRequest | undefined> {
  let secret: Value | undefined;
  const read = async (what: ImportPart, expression: Expression, type: Type): Promise<Value> => {
    const value = await scope.evaluate(expression, work.diagnostics);
    work.stopIfFailed();
    const refuse = (problem: string): never => {
      const { code, summary, detail, subject } = invalidImportValue(what, expression, problem);
      return work.fail(code, summary, detail, subject);
    };
    if (!isWhollyKnown(value) && defers) work.defer("resource_config_unknown");
    if (!isWhollyKnown(value)) refuse("depends on values that are known only after the apply");
    const converted = readImportValue(value, type);
    if (typeof converted === "string") return refuse(converted);
    if (what === "id" && value.kind === "string" && value.value === "") refuse("is empty");
    if (what !== "key" && containsMark(value, "masked")) secret = withMarks(value, maskedMark);
    return converted;
  };
  const readKey = async (expression: Expression | undefined): Promise<InstanceKey> => {
    if (!expression) return undefined;
    const key = await read("key", expression, types.dynamic);
    const usable = key.kind === "string" ? key.value : key.kind === "number" ? toSafeInteger(key.value) : undefined;
    return (
      usable ??
      work.fail(
        "invalid_import_block",
        "Invalid import key",
        "The key must be a string or a whole number.",
        expression.range,
      )
    );
  };

  const module: ModuleStep[] = [...scope.module.address];
  for (const { name, key } of block.to.module) module.push({ name, key: await readKey(key) });
  const address = {
    module,
    mode: "managed",
    type: block.to.type,
    name: block.to.name,
    key: await readKey(block.to.key),
  } as const;
  if (isOverridden(address)) return undefined;
  if (block.identity) {
    const attributes = schema.identity?.block.attributes;
    if (!attributes) {
      work.fail(
        "provider_cannot_import",
        "Unsupported import by identity",
        `${address.type} has no identity. Import it by id.`,
        block.identity.range,
      );
    }
    const optional = [...attributes].flatMap(([name, { required }]) => (required ? [] : [name]));
    const type = types.object(
      Array.from(attributes, ([name, attribute]) => [name, attribute.type] as const),
      optional,
    );
    const identity = await read("identity", block.identity, type);
    return { address, block, target: { identity }, secret };
  }
  const id = block.id && (await read("id", block.id, types.string));
  return id?.kind === "string" ? { address, block, target: { id: id.value }, secret } : work.skip();
}

/** Fetches the object that an import block names. */
export async function importObject(
  work: Work,
  served: Served,
  { address }: Pick<ResourceInstance, "address">,
  { target, block, secret }: WantedImport,
  observer: Observer,
): Promise<Existing> {
  const { connected, type, schema } = served;
  if (secret) work.protect(secret);
  const { imported } = work.accept(await besideReads(work, served, () => connected.provider.import(type, target)));
  const [stub, another] = imported;
  if (another || (stub && stub.type !== type)) {
    work.fail(
      "provider_cannot_import",
      "Unsupported import",
      `The provider returned other objects than one ${type} for ${work.address}.`,
      block?.range,
    );
  }
  const remote =
    stub && stub.value.kind !== "null"
      ? await readObject(work, served, checkedObject(work, schema, stub), observer)
      : undefined;
  if (!remote || remote.value.kind === "null") {
    const detail = `The provider found no object to import into ${work.address}. Check ${block ? "the import block" : "the id that it was adopted with"}, and the provider's region or account.`;
    work.fail("import_object_missing", "Cannot import a missing object", detail, block?.range);
  }
  const found = markSensitive(schema.block, remote.value, []);
  // Views hide what an object was imported by if its `id` is masked.
  const marked = secret
    ? maskStrings(markPaths(found, [[attributeStep("id")]], maskedMark), secretFinder(stringsIn(secret)))
    : found;
  const content = storedContent(schema, { ...remote, value: marked });
  const stored = {
    address,
    provider: connected.address,
    ...content,
    dependencies: [],
    tainted: false,
    createBeforeDestroy: false,
  };
  return { stored, remote, marked };
}

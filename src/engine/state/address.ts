import type { Traversal, TraversalStep } from "../../language/syntax/ast.js";
import { hasErrors } from "../../language/syntax/diagnostic.js";
import { parseExpression } from "../../language/syntax/parse.js";
import { stringLiteral } from "../../language/syntax/string-literal.js";
import { compareText, normalizeText } from "../../language/values/text.js";
import type { ResourceMode } from "../../providers/provider.js";

/** `undefined` for a block with neither `count` nor `for_each`. */
export type InstanceKey = string | number | undefined;

/** Stands for keys that are not known yet, in the address of a deferred change. It is written `[*]`. */
export const UNKNOWN_KEY = -1;

export interface ModuleStep {
  /** In a stack's state and plan, an address starts with the steps that lead to its component. */
  readonly kind?: "stack" | "component" | undefined;
  readonly name: string;
  readonly key?: InstanceKey;
}

/** Empty for the root module. */
export type ModuleAddress = readonly ModuleStep[];

export interface ResourceAddress {
  readonly module: ModuleAddress;
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
}

export interface InstanceAddress extends ResourceAddress {
  readonly key?: InstanceKey;
}

/** One instance of a provider configuration. */
export interface ProviderAddress {
  /** The module that declares the configuration, as call names. */
  readonly module: readonly string[];
  /** As in `registry.opentofu.org/hashicorp/aws`. */
  readonly source: string;
  readonly alias?: string | undefined;
  readonly key?: string | undefined;
}

/** `[0]`, `["a"]` or nothing. A string is written as a literal of the language, so the address parses again. */
export function formatKey(key: InstanceKey): string {
  if (key === undefined) return "";
  if (key === UNKNOWN_KEY) return "[*]";
  return typeof key === "number" ? `[${key}]` : `[${stringLiteral(key)}]`;
}

/** Empty for the root module. */
export function formatModule(module: ModuleAddress): string {
  return module.map(({ kind = "module", name, key }) => `${kind}.${name}${formatKey(key)}`).join(".");
}

export function formatWithinModule({ mode, type, name }: Omit<ResourceAddress, "module">): string {
  return mode === "managed" ? `${type}.${name}` : `${mode}.${type}.${name}`;
}

export function formatResource(resource: ResourceAddress): string {
  const local = formatWithinModule(resource);
  return resource.module.length === 0 ? local : `${formatModule(resource.module)}.${local}`;
}

export function formatInstance(instance: InstanceAddress): string {
  return formatResource(instance) + formatKey(instance.key);
}

/** The address of the resource's block: no module has a key. Stored dependencies have this form. */
export function configAddress(resource: ResourceAddress): string {
  const steps = resource.module.map(({ kind, name, key }) =>
    kind ? `${kind}.${name}${formatKey(key)}.` : `module.${name}.`,
  );
  return steps.join("") + formatWithinModule(resource);
}

/** Names one object of a state. */
export function objectKey(address: InstanceAddress, deposed?: string): string {
  return deposed === undefined ? formatInstance(address) : `${formatInstance(address)} (deposed ${deposed})`;
}

/** No address ends in a parenthesis. */
const DEPOSED_SUFFIX = / \(deposed (\w+)\)$/;

/** The text of the address in an `objectKey`. */
export function addressOfKey(key: string): string {
  return key.replace(DEPOSED_SUFFIX, "");
}

export function deposedOfKey(key: string): string | undefined {
  return DEPOSED_SUFFIX.exec(key)?.[1];
}

export const OPENTOFU_REGISTRY = "registry.opentofu.org";
export const TERRAFORM_REGISTRY = "registry.terraform.io";

/** As in a state file: `module.a.provider["registry.opentofu.org/hashicorp/aws"].alias["key"]`. */
export function formatProvider({ module, source, alias, key }: ProviderAddress): string {
  const prefix = module.map((name) => `module.${name}.`).join("");
  return `${prefix}provider["${source}"]${alias === undefined ? "" : `.${alias}`}${formatKey(key)}`;
}

/** Adds the default registry to a source without a host. The two public registries count as one. */
export function normalizeProviderSource(source: string): string {
  const parts = source.toLowerCase().split("/");
  if (parts.length === 2) parts.unshift(OPENTOFU_REGISTRY);
  if (parts[0] === TERRAFORM_REGISTRY) parts[0] = OPENTOFU_REGISTRY;
  return parts.join("/");
}

const PROVIDER_ADDRESS =
  /^((?:module\.[^.[\s]+\.)*)provider\["((?:[\w.:-]+\/)?\w[\w-]*\/[\w-]+)"\](?:\.([^.[\s]+))?(\[.+\])?$/;

/** The reverse of `formatProvider`, with the source normalized. Undefined for any other text. */
export function parseProvider(text: string): ProviderAddress | undefined {
  const [, calls, source, alias, index] = PROVIDER_ADDRESS.exec(text) ?? [];
  if (calls === undefined || source === undefined) return undefined;
  const address = {
    module: calls.split(".").filter((_, position) => position % 2 === 1),
    source: normalizeProviderSource(source),
    ...(alias !== undefined && { alias }),
  };
  if (index === undefined) return address;
  const keyed = parseAddress(`provider.instance${index}`);
  return keyed.kind === "resource" && typeof keyed.resource.key === "string"
    ? { ...address, key: keyed.resource.key }
    : undefined;
}

/** Where a key is absent, the caller decides whether that means every instance or the one without a key. */
export type ParsedAddress =
  | { readonly kind: "module"; readonly module: ModuleAddress }
  | { readonly kind: "resource"; readonly resource: InstanceAddress }
  | { readonly kind: "invalid"; readonly problem: string };

const EXPECTED_FORM = 'An address looks like module.NAME, TYPE.NAME or data.TYPE.NAME, with keys such as [0] or ["a"].';

/** With `inStack`, the address may start with `stack.NAME` and `component.NAME`. */
export function parseAddress(text: string, inStack = false): ParsedAddress {
  const { expression, diagnostics } = parseExpression({ name: "address", text });
  if (hasErrors(diagnostics) || expression.kind !== "traversal") return { kind: "invalid", problem: EXPECTED_FORM };
  return addressFromTraversal(expression, inStack);
}

const MODE_PREFIXES: ReadonlyMap<string, ResourceMode> = new Map([
  ["resource", "managed"],
  ["data", "data"],
  ["ephemeral", "ephemeral"],
]);

export function addressFromTraversal(traversal: Pick<Traversal, "root" | "steps">, inStack = false): ParsedAddress {
  const parts = keyedNames(traversal.root, traversal.steps);
  if (typeof parts === "string") return { kind: "invalid", problem: parts };
  const module: ModuleStep[] = [];
  let position = 0;
  for (; inStack && module.at(-1)?.kind !== "component"; position += 2) {
    const [kind, call] = [parts[position]?.name, parts[position + 1]];
    if ((kind !== "stack" && kind !== "component") || call === undefined) break;
    module.push({ kind, ...call });
  }
  for (; parts[position]?.name === "module"; position += 2) {
    const call = parts[position + 1];
    if (call === undefined || parts[position]?.key !== undefined) {
      return { kind: "invalid", problem: 'The word "module" must be followed by the name of a module call.' };
    }
    module.push(call);
  }
  if (position === parts.length) return { kind: "module", module };

  const rest = parts.slice(position);
  const mode = MODE_PREFIXES.get(rest[0]?.name ?? "");
  const [type, name, extra] = mode === undefined ? rest : rest.slice(1);
  if (type === undefined || name === undefined || rest[0]?.key !== undefined || type.key !== undefined) {
    return { kind: "invalid", problem: `A resource needs a type and a name. ${EXPECTED_FORM}` };
  }
  if (extra !== undefined) {
    return { kind: "invalid", problem: `An address ends with the resource's name and key. Remove ".${extra.name}".` };
  }
  return { kind: "resource", resource: { module, mode: mode ?? "managed", type: type.name, ...name } };
}

/** Pairs each name with the key that follows it, or says what is wrong with a key. */
function keyedNames(root: string, steps: readonly TraversalStep[]): ModuleStep[] | string {
  const parts: { name: string; key?: InstanceKey }[] = [];
  let current: (typeof parts)[number] = { name: root };
  for (const step of steps) {
    if (step.kind === "attribute") {
      parts.push(current);
      current = { name: step.name };
    } else if (current.key !== undefined) {
      return `"${current.name}" can have only one instance key.`;
    } else if (step.key.kind === "string") {
      current.key = normalizeText(step.key.value);
    } else if (step.key.kind === "number" && Number.isSafeInteger(Number(step.key.text))) {
      current.key = Number(step.key.text);
    } else {
      return "An instance key must be a whole number or a quoted string.";
    }
  }
  parts.push(current);
  return parts;
}

function compareKeys(a: InstanceKey, b: InstanceKey): number {
  if (a === b) return 0;
  if (a === undefined) return -1;
  if (b === undefined) return 1;
  if (typeof a === "number") return typeof b === "number" ? a - b : -1;
  return typeof b === "number" ? 1 : compareText(a, b);
}

/** Shallower modules first, then by each call's name and key. */
function compareModules(a: ModuleAddress, b: ModuleAddress): number {
  if (a === b) return 0;
  if (a.length !== b.length) return a.length - b.length;
  for (const [index, step] of a.entries()) {
    const other = b[index] ?? step;
    const order = compareText(step.name, other.name) || compareKeys(step.key, other.key);
    if (order !== 0) return order;
  }
  return 0;
}

/** The CLI's order: by module, data sources before managed resources, then by type, name and key. */
export function compareInstances(a: InstanceAddress, b: InstanceAddress): number {
  return (
    compareModules(a.module, b.module) ||
    compareText(a.mode, b.mode) ||
    compareText(a.type, b.type) ||
    compareText(a.name, b.name) ||
    compareKeys(a.key, b.key)
  );
}

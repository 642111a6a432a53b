import type { Expression } from "../../language/syntax/ast.js";
import { ignoredInOverride } from "../../language/syntax/body.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { formatModule } from "../state/address.js";
import { spanning } from "./blocks/arguments.js";
import type { Import, Module, ModuleCall, ModuleNode, ProviderReference } from "./configuration.js";
import { ignoredAttributes } from "./ignored-attributes.js";
import { providerSource } from "./provider-source.js";

/** The rules that tie a module to its caller and its children. */
export function checkNode(node: ModuleNode, diagnostics: Diagnostic[]): void {
  const { module, call, parent } = node;
  checkProviderKeys(module, diagnostics);
  checkRemoved(node, diagnostics);
  checkImports(module, diagnostics);
  if (!call || !parent) return;
  checkArguments(call, module, diagnostics);
  checkPassedProviders(call, parent.module, module, diagnostics);
  checkOwnProviders(node, diagnostics);
}

function checkArguments(call: ModuleCall, { variables }: Module, diagnostics: Diagnostic[]): void {
  for (const { name, nameRange, expression } of call.arguments.values()) {
    const variable = variables.get(name);
    if (variable) {
      appendDiagnostics(diagnostics, ignoredAttributes(variable, expression));
      continue;
    }
    const detail = `The module "${call.name}" declares no variable "${name}".${didYouMean(name, variables.keys())}`;
    const unexpected = errorAt(nameRange, "unexpected_argument", "Unsupported argument", detail);
    diagnostics.push(call.isOverridden ? ignoredInOverride(unexpected) : unexpected);
  }
  for (const variable of variables.values()) {
    if (variable.default !== undefined || call.arguments.has(variable.name)) continue;
    const detail = `The module "${call.name}" needs a value for its variable "${variable.name}".`;
    diagnostics.push(errorAt(call.range, "missing_argument", "Missing required argument", detail));
  }
}

function checkPassedProviders(call: ModuleCall, parent: Module, child: Module, diagnostics: Diagnostic[]): void {
  const configures = (name: string): boolean => child.providers.get(name)?.empty === false;
  for (const { inChild, inParent } of call.providers) {
    if (configures(inChild.name)) {
      const detail = `The module configures "${inChild.name}" itself, so it cannot be given another configuration.`;
      diagnostics.push(
        errorAt(inChild.range, "provider_configured_in_module", "Cannot override provider configuration", detail),
      );
    }
    const expected = providerSource(child, inChild.localName);
    const given = providerSource(parent, inParent.localName);
    if (expected !== given) {
      const detail =
        `In the called module "${inChild.localName}" means ${expected}, but "${inParent.name}" is ${given}. ` +
        "Each module's required_providers says what its names mean.";
      diagnostics.push(
        errorAt(spanning(inChild.range, inParent.range), "provider_type_mismatch", "Provider type mismatch", detail),
      );
    }
  }
  const passed = new Set(call.providers.map(({ inChild }) => inChild.name));
  for (const { name, alias } of [...child.requiredProviders.values()].flatMap(({ aliases }) => aliases)) {
    if (alias === undefined || passed.has(name) || configures(name)) continue;
    const detail = `The module expects "${name}" from its caller. Add it to this block's "providers".`;
    diagnostics.push(
      errorAt(call.range, "missing_provider_configuration", "Missing required provider configuration", detail),
    );
  }
}

/** A configuration must outlive the objects that it manages, which one inside a repeated module would not. */
function checkOwnProviders(node: ModuleNode, diagnostics: Diagnostic[]): void {
  const own = [...node.module.providers.values()].find(({ empty }) => !empty);
  if (!own) return;
  for (let current: ModuleNode | undefined = node; current?.call; current = current.parent) {
    const { repetition, dependsOn } = current.call;
    const subject = repetition.kind === "single" ? dependsOn[0]?.range : repetition.expression.range;
    if (!subject) continue;
    const argument = repetition.kind === "single" ? "depends_on" : repetition.kind;
    const detail =
      `${formatModule(node.path.map((name) => ({ name })))} configures a provider at ${formatRange(own.range)}, so no ` +
      `call above it can use "${argument}". Move that block to the root module and pass it with "providers".`;
    diagnostics.push(
      errorAt(subject, "provider_configured_in_module", `Module is incompatible with ${argument}`, detail),
    );
    return;
  }
}

function checkProviderKeys(module: Module, diagnostics: Diagnostic[]): void {
  const check = ({ name, key, range }: ProviderReference): void => {
    const repeated = module.providers.get(name)?.forEach !== undefined;
    if (repeated === (key !== undefined)) return;
    const detail = repeated
      ? `"${name}" sets for_each, so a reference picks one of its instances, as in ${name}["key"].`
      : `No provider block of this module declares "${name}" with for_each, so it takes no key.`;
    diagnostics.push(
      errorAt(range, "invalid_provider_key", `${repeated ? "Missing" : "Unexpected"} provider instance key`, detail),
    );
  };
  for (const { provider } of [...module.resources.values(), ...module.actions.values()]) check(provider);
  for (const { providers } of module.calls.values()) for (const { inParent } of providers) check(inParent);
}

function checkRemoved(node: ModuleNode, diagnostics: Diagnostic[]): void {
  for (const { from, range } of node.module.removed) {
    const target = from.module.reduce<ModuleNode | undefined>((at, { name }) => at?.children.get(name), node);
    const declared = from.resource
      ? target?.module.resources.get(`${from.resource.type}.${from.resource.name}`)
      : target?.call;
    if (!declared) continue;
    const detail = `What it removes is still declared at ${formatRange(declared.range)}. Delete one of the two blocks.`;
    diagnostics.push(
      errorAt(range, "removed_still_declared", `Removed ${from.resource ? "resource" : "module"} still exists`, detail),
    );
  }
}

function checkImports(module: Module, diagnostics: Diagnostic[]): void {
  const seen = new Map<string, Range>();
  for (const block of module.imports) {
    const { to, provider, range } = block;
    const target = constantTarget(block);
    const first = target === undefined ? undefined : seen.get(target);
    if (first) {
      const detail = `The import at ${formatRange(first)} has the same target. An instance can be imported only once.`;
      diagnostics.push(errorAt(spanning(range, to.range), "duplicate_import", "Duplicate import", detail));
    } else if (target !== undefined) seen.set(target, range);

    const resource = module.resources.get(`${to.type}.${to.name}`);
    // A provider that the resource only implies has the range of the whole block.
    const agrees =
      !resource || (resource.provider.name === provider?.name && resource.provider.range !== resource.range);
    if (provider && (to.module.length > 0 || !agrees)) {
      const detail = "An import uses its resource's provider. Choose that in the resource block or the module call.";
      diagnostics.push(errorAt(provider.range, "invalid_import_block", "Invalid import provider argument", detail));
    }
  }
}

/** Text that is equal for equal targets, if no key needs evaluating. */
function constantTarget({ to }: Import): string | undefined {
  const steps = [...to.module, { name: `${to.type}.${to.name}`, key: to.key }];
  const keys = steps.map(({ key }) => (key ? constantKey(key) : null));
  return keys.includes(undefined) ? undefined : JSON.stringify([steps.map(({ name }) => name), keys]);
}

function constantKey(key: Expression): string | number | undefined {
  if (key.kind === "number") return Number(key.text);
  return key.kind === "string" ? key.value : undefined;
}

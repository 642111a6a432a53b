import { join, relative } from "node:path";
import { moduleSites } from "../../check/sites.js";
import type { LoadedRoot } from "../../check/trees.js";
import type { Module } from "../../engine/config/configuration.js";
import { references } from "../../language/expressions/references.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import { lineAt, type Range } from "../../language/syntax/source.js";

/** A sentence that says where the configuration reads `terraform.workspace`, or may. Undefined if it does not. */
export function describeWorkspaceRead({ trees, options, diagnostics, installed }: LoadedRoot): string | undefined {
  const placeOf = ({ file, start }: Range): string =>
    `${relative(".", join(options.root, file.name))} line ${lineAt(file, start).number}`;
  const nodes = trees.flatMap(({ modules }) => modules);
  for (const module of new Set(nodes.map((node) => node.module))) {
    const traversals = expressionsOf(module).flatMap((expression) => references(expression).traversals);
    const read = traversals.find(({ traversal }) => isWorkspace(traversal));
    if (read) return `The configuration reads it in ${placeOf(read.traversal.range)}.`;
  }
  const unseen = nodes.flatMap(({ module, children }) =>
    [...module.calls.values()].filter(({ name }) => !children.has(name)),
  );
  const [call] = unseen;
  if (!call) return undefined;
  const isRemote = diagnostics.some((diagnostic) => installed.explain(diagnostic)?.kind === "unchecked");
  const reason = isRemote ? "is not installed here, as `tofu get` would do" : "cannot be loaded here";
  return `The module "${call.name}" in ${placeOf(call.range)} may read it: it ${reason}.`;
}

function isWorkspace({ root, steps: [step] }: Traversal): boolean {
  return (root === "terraform" || root === "tofu") && step?.kind === "attribute" && step.name === "workspace";
}

/** The module's sites, and the expressions that choose a module, a provider instance or an object. */
function expressionsOf(module: Module): Expression[] {
  const choices = [
    ...[...module.calls.values()].flatMap(({ source, version, providers }) => [
      source,
      version,
      ...providers.map(({ inParent }) => inParent.key),
    ]),
    ...[...module.providers.values()].map(({ forEach }) => forEach),
    ...[...module.resources.values()].flatMap(({ provider, replaceTriggeredBy }) => [
      provider.key,
      ...replaceTriggeredBy.map(({ expression }) => expression),
    ]),
    ...[...module.actions.values()].map(({ provider }) => provider.key),
    ...module.imports.flatMap(({ to, provider }) => [to.key, ...to.module.map(({ key }) => key), provider?.key]),
  ];
  return [
    ...Array.from(moduleSites(module), ({ expression }) => expression),
    ...choices.filter((each) => each !== undefined),
  ];
}

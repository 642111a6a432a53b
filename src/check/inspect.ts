import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Configuration, ModuleNode } from "../engine/config/configuration.js";
import { fileErrorMessage, Package } from "../engine/config/files.js";
import { canGenerateFor } from "../engine/config/import-targets.js";
import type { LoadOptions } from "../engine/config/load.js";
import { decodeModule } from "../engine/config/module.js";
import { type Dialect, defaultDialect } from "../engine/dialect.js";
import { compileGraph } from "../engine/evaluate/graph.js";
import { type Diagnostic, errorAt } from "../language/syntax/diagnostic.js";
import type { Range } from "../language/syntax/source.js";
import { loadTests } from "../module-tests/load.js";
import type { RemoteStateOptions } from "../providers/builtin/remote-state/backend.js";
import { emptyModules } from "../runner/modules.js";
import { lockFileName, readLockFile } from "../sources/providers/lock-file.js";
import type { Stack } from "../stacks/config/configuration.js";
import { checkExpression } from "./expression-rules.js";
import { classify, distinctFindings, type Finding, findingOf } from "./findings.js";
import { checkProvisioners } from "./provisioner-rules.js";
import { checkRemoteState } from "./remote-state-rules.js";
import { moduleSites, stackSites } from "./sites.js";
import { earlyEvaluator, homeDirectory, StaticValues } from "./static-values.js";
import { type LoadedRoot, loadRoot, type Root, type Tree } from "./trees.js";

/** What a run of the root would meet if its bundle were the directory `top`. Files are named relative to that. */
export async function inspectRoot(root: Root, top: string, dialect: Dialect): Promise<Finding[]> {
  const loaded = await loadRoot(root, top, undefined, dialect);
  const readableDirectories = [top, ...loaded.installed.packageDirectories];
  const options = { env: {}, workingDirectory: root.directory, readableDirectories };
  const findings = [loadingFindings(loaded), lockFileProblems(root, top).flatMap(classify)];
  const refused = new Set(loaded.diagnostics.map(({ subject }) => placeOf(subject)));
  for (const tree of loaded.trees)
    findings.push(
      await inspectTree(tree, dialect, { ...options, stateKeys: tree.encryption }, (at) => refused.has(placeOf(at))),
    );
  for (const stack of loaded.stacks) findings.push(inspectStack(stack, options));
  if (root.kind === "module") findings.push(await testLimits(loaded.options));
  return distinctFindings(findings.flat());
}

function placeOf(range: Range | undefined): string {
  return `${range?.file.name}:${range?.start}`;
}

function loadingFindings({ diagnostics, installed }: LoadedRoot): Finding[] {
  const lacksValue = ({ code }: Diagnostic): boolean => code === "missing_variable_value";
  const lacksValues = diagnostics.some(lacksValue);
  return diagnostics.flatMap((diagnostic): Finding[] => {
    if (lacksValue(diagnostic)) return [];
    if (lacksValues && (diagnostic.code === "unknown_module_source" || diagnostic.code === "unknown_provider_source")) {
      const summary = diagnostic.code === "unknown_module_source" ? "Unknown module" : "Unknown provider";
      const detail = "Its source or version depends on a variable that has no default and is in no variable file.";
      return [findingOf("unchecked", { ...diagnostic, summary, detail })];
    }
    const remote = installed.explain(diagnostic);
    return remote ? [remote] : classify(diagnostic);
  });
}

async function inspectTree(
  { modules, inputs }: Tree,
  dialect: Dialect,
  options: RemoteStateOptions,
  refusedAlready: (range: Range) => boolean,
): Promise<Finding[]> {
  const [root] = modules;
  if (!root) return [];
  const configuration = { root, dialect, modules };
  const problems = [...emptyModules(configuration, options.workingDirectory), ...graphProblems(configuration, options)];
  const findings = [problems.flatMap(classify)];
  const early = earlyEvaluator(inputs, options);
  for (const node of modules) {
    const values = new StaticValues(early, node);
    const { resources, removed } = node.module;
    for (const site of moduleSites(node.module)) findings.push(checkExpression(site, values));
    for (const owner of [...resources.values(), ...removed]) {
      findings.push(checkProvisioners(owner, values, refusedAlready));
    }
    for (const resource of resources.values()) findings.push(await checkRemoteState(resource, values, options));
  }
  return findings.flat();
}

/** A stack's variables and locals are evaluated as a module's. */
function inspectStack(stack: Stack, options: RemoteStateOptions): Finding[] {
  const node: ModuleNode = {
    path: [],
    parent: undefined,
    call: undefined,
    source: undefined,
    version: undefined,
    directory: ".",
    module: { ...decodeModule([], [], defaultDialect, []), variables: stack.variables, locals: stack.locals },
    children: new Map(),
  };
  const values = new StaticValues(earlyEvaluator(new Map(), options), node);
  return [...stackSites(stack)].flatMap((site) => checkExpression(site, values));
}

/** Without providers the graph has many problems. These hold whatever the schemas are. */
function graphProblems(configuration: Configuration, options: RemoteStateOptions): Diagnostic[] {
  const { nodes } = compileGraph({
    ...options,
    configuration,
    providers: new Map(),
    provisioners: new Map(),
    homeDirectory,
    workspace: "default",
    providerInputs: new Map(),
    parallelism: 1,
    observer: { event() {}, async record() {} },
    signal: AbortSignal.abort(),
  });
  return nodes.flatMap((node) => {
    // An import without a block is no obstacle if a plan can generate one.
    const needsTarget =
      node.kind === "import" &&
      (node.namespace.call || !canGenerateFor(node.block)) &&
      isLoaded(node.namespace.tree, node.block.to.module);
    return node.problems.filter(({ code }) => code === "cycle" || (needsTarget && code === "import_without_resource"));
  });
}

/** False if the path leads into a module that is called but was not loaded. */
function isLoaded(node: ModuleNode, [step, ...rest]: readonly { readonly name: string }[]): boolean {
  if (!step || !node.module.calls.has(step.name)) return true;
  const child = node.children.get(step.name);
  return child !== undefined && isLoaded(child, rest);
}

function lockFileProblems({ directory }: Root, top: string): Diagnostic[] {
  const problems: Diagnostic[] = [];
  const path = join(directory, lockFileName);
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) readLockFile(new Package(top, top).read(path), problems);
  } catch (error) {
    problems.push(errorAt(undefined, "unreadable_path", "Unreadable lock file", fileErrorMessage(error)));
  }
  return problems;
}

/** They stop `plinth test`, but no plan. */
async function testLimits(options: LoadOptions): Promise<Finding[]> {
  try {
    const { diagnostics } = await loadTests(options);
    return diagnostics
      .filter(
        ({ code, subject }) => code === "unsupported_feature" && /test\.(hcl|json)$/.test(subject?.file.name ?? ""),
      )
      .map((diagnostic) =>
        findingOf("note", { ...diagnostic, detail: `${diagnostic.detail} Only tests are affected.` }),
      );
  } catch (error) {
    return [{ kind: "unchecked", code: "unreadable_path", summary: "Module tests", detail: fileErrorMessage(error) }];
  }
}

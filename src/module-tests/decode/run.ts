import {
  checkName,
  constantBool,
  constantString,
  onlyBlock,
  readConditions,
  readTraversalList,
  readVersion,
  unsupportedFeature,
} from "../../engine/config/blocks/arguments.js";
import { readPassedProviders } from "../../engine/config/blocks/module-call.js";
import { optionConflicts } from "../../engine/run-options.js";
import { addressFromTraversal, formatInstance, formatModule } from "../../engine/state/address.js";
import type { Block, Traversal } from "../../language/syntax/ast.js";
import { bodyShape, readAttributes, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import type { ExpectedFailure, HelperModule, RunBlock } from "../test-file.js";
import { readKeyword } from "./keyword.js";
import { decodeOverrides, OVERRIDE_BLOCKS } from "./mocks.js";

const UNSUPPORTED = ["skip_cleanup"];
const RUN = bodyShape({
  optional: ["command", "providers", "expect_failures", "state_key", "parallel", ...UNSUPPORTED],
  blocks: { plan_options: 0, variables: 0, module: 0, assert: 0, ...OVERRIDE_BLOCKS },
});
const PLAN_OPTIONS = bodyShape({ optional: ["mode", "refresh", "target", "replace"] });
const MODULE = bodyShape({ required: ["source"], optional: ["version"] });

export function decodeRun({ labels: [name = ""], body, range }: Block, diagnostics: Diagnostic[]): RunBlock {
  checkName(name, range, "run block name", diagnostics);
  const content = readBody(body, RUN, diagnostics);
  const { attributes } = content;
  for (const { name: argument, nameRange } of attributes.values()) {
    if (!UNSUPPORTED.includes(argument)) continue;
    diagnostics.push(unsupportedFeature(nameRange, `"${argument}" in run blocks`, "Remove the argument."));
  }
  // Runs always take turns, which `parallel = true` allows too.
  constantBool(attributes.get("parallel"), diagnostics);
  const variables = onlyBlock(content, "variables", diagnostics);
  const module = onlyBlock(content, "module", diagnostics);
  const problems: Diagnostic[] = [];
  return {
    name,
    command: readKeyword(attributes.get("command"), ["apply", "plan"], diagnostics),
    options: decodePlanOptions(onlyBlock(content, "plan_options", diagnostics), diagnostics),
    variables: variables ? readAttributes(variables.body, diagnostics) : new Map(),
    stateKey: constantString(attributes.get("state_key"), diagnostics),
    module: module && decodeHelperModule(module, diagnostics),
    providers: readPassedProviders(attributes.get("providers"), diagnostics),
    overrides: decodeOverrides(content, diagnostics),
    expectedFailures: readTraversalList(attributes.get("expect_failures"), diagnostics).flatMap(
      (traversal) => expectedFailure(traversal, problems) ?? [],
    ),
    asserts: readConditions(content, "assert", diagnostics),
    problems,
    range,
  };
}

function decodePlanOptions(block: Block | undefined, diagnostics: Diagnostic[]): RunBlock["options"] {
  const attributes = block && readBody(block.body, PLAN_OPTIONS, diagnostics).attributes;
  const mode = readKeyword(attributes?.get("mode"), ["normal", "refresh-only"], diagnostics);
  const refresh = constantBool(attributes?.get("refresh"), diagnostics) ?? true;
  for (const detail of optionConflicts({ mode, refresh })) {
    diagnostics.push(
      errorAt(attributes?.get("refresh")?.range, "conflicting_run_options", "Incompatible plan options", detail),
    );
  }
  const addresses = (name: string): string[] =>
    readTraversalList(attributes?.get(name), diagnostics).flatMap((traversal) => {
      const parsed = addressFromTraversal(traversal);
      if (parsed.kind === "module") return formatModule(parsed.module);
      if (parsed.kind === "resource") return formatInstance(parsed.resource);
      diagnostics.push(errorAt(traversal.range, "invalid_address", `Invalid address in "${name}"`, parsed.problem));
      return [];
    });
  return { mode, refresh, targets: addresses("target"), replace: addresses("replace") };
}

function decodeHelperModule({ body, range }: Block, diagnostics: Diagnostic[]): HelperModule {
  const { attributes } = readBody(body, MODULE, diagnostics);
  return {
    source: constantString(attributes.get("source"), diagnostics) ?? "",
    version: readVersion(attributes.get("version"), diagnostics)?.text,
    range,
  };
}

function expectedFailure(traversal: Traversal, problems: Diagnostic[]): ExpectedFailure | undefined {
  const { root, steps, range } = traversal;
  if (["var", "output", "check"].includes(root) && steps[0]?.kind === "attribute") {
    return { address: `${root}.${steps[0].name}`, range };
  }
  const parsed = addressFromTraversal(traversal);
  if (parsed.kind === "resource" && parsed.resource.module.length === 0 && root !== "local") {
    return { address: formatInstance(parsed.resource), range };
  }
  const detail =
    "Only a variable, an output, a check block or a resource of the run's own module has conditions to fail.";
  problems.push(errorAt(range, "invalid_expected_failure", 'Invalid "expect_failures" reference', detail));
  return undefined;
}

import { attributeStep, type Path, pathStartsWith, stepSelector } from "../../language/values/path.js";
import type { ResourceAddress } from "./address.js";
import { secretFinder } from "./secret-texts.js";
import type { CheckResult } from "./state.js";

/** Unless it is revealed, a view has null in place of each sensitive value. */
export interface View {
  readonly reveal: boolean;
  /** Texts that a masked view of a state hides wherever it finds them, whatever the state says about them. */
  readonly secrets?: readonly string[] | undefined;
}

/** A set of paths, arranged so that a walk over a value can follow it. */
export interface PathTree {
  /** Whether a path ends here. */
  ends: boolean;
  readonly below: Map<string | number, PathTree>;
}

export function pathTree(paths: Iterable<Path>): PathTree {
  const root: PathTree = { ends: false, below: new Map() };
  for (const path of paths) {
    let node = root;
    for (const step of path) {
      const child = node.below.get(stepSelector(step)) ?? { ends: false, below: new Map() };
      node.below.set(stepSelector(step), child);
      node = child;
    }
    node.ends = true;
  }
  return root;
}

const inStore = (name: string): Path => [attributeStep("store"), attributeStep(name)];
export const STORE_INPUT = inStore("input");
export const STORE_OUTPUT = inStore("output");
export const STORE_SENSITIVE_OUTPUT = inStore("sensitive_output");

/**
 * `terraform_data` copies `input` to `output` and drops the marks, so a masked view hides the same parts of both. So
 * does its `store` block.
 */
export function copiedPaths({ type }: Pick<ResourceAddress, "type">, paths: readonly Path[]): Path[] {
  if (type !== "terraform_data") return [];
  const inputs = paths.filter(([first]) => first !== undefined && stepSelector(first) === "input");
  const copies = inputs.map((path): Path => [attributeStep("output"), ...path.slice(1)]);
  return paths.some((path) => pathStartsWith(path, STORE_INPUT)) ? [...copies, STORE_OUTPUT] : copies;
}

/** Hides the messages that are masked or quote a secret. `findSecrets` is called only if there is a message. */
export function maskChecks(
  checks: readonly CheckResult[],
  findSecrets: () => Iterable<string>,
): readonly CheckResult[] {
  if (!checks.some(({ instances }) => instances.some(({ problems }) => problems.length > 0))) return checks;
  const quotes = secretFinder(findSecrets());
  return checks.map((check) => ({
    ...check,
    instances: check.instances.map((instance) => ({
      ...instance,
      problems: instance.problems.map((message) =>
        instance.masked || quotes(message) ? "(sensitive value)" : message,
      ),
    })),
  }));
}

/** The attribute names of a sensitive object can be secret too, so a type that has any is not shown. */
export function maskType(typeJson: string): string {
  return typeJson.includes('"object"') ? '"dynamic"' : typeJson;
}

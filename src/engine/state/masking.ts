import { attributeStep, type Path, stepSelector } from "../../language/values/path.js";
import type { ResourceAddress } from "./address.js";
import type { CheckResult } from "./state.js";

/** Unless it is revealed, a view has null in place of each sensitive value. */
export interface View {
  readonly reveal: boolean;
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

/** `terraform_data` copies `input` to `output` and drops the marks, so a masked view hides the same parts of both. */
export function copiedPaths({ type }: ResourceAddress, paths: readonly Path[]): Path[] {
  if (type !== "terraform_data") return [];
  const inputs = paths.filter(([first]) => first !== undefined && stepSelector(first) === "input");
  return inputs.map((path) => [attributeStep("output"), ...path.slice(1)]);
}

/** Shorter secrets turn up inside other text by chance. */
const MIN_EMBEDDED_LENGTH = 4;

/** For text that carries no marks of its own, such as an import id or an identity. */
export function quotesSecret(text: string, secrets: Iterable<string>): boolean {
  for (const secret of secrets) {
    if (secret.length < MIN_EMBEDDED_LENGTH ? secret !== "" && text === secret : text.includes(secret)) return true;
  }
  return false;
}

/** Past this many comparisons of a message with a secret, every message is hidden instead. */
const MAX_COMPARISONS = 5_000_000;

/** Hides the messages that quote a secret. `findSecrets` is called only if there is a message. */
export function maskChecks(
  checks: readonly CheckResult[],
  findSecrets: () => Iterable<string>,
): readonly CheckResult[] {
  const messages = new Set(checks.flatMap(({ instances }) => instances.flatMap(({ problems }) => problems)));
  if (messages.size === 0) return checks;
  const secrets = new Set(findSecrets());
  const tooMany = messages.size * secrets.size > MAX_COMPARISONS;
  const hidden = new Set([...messages].filter((message) => tooMany || quotesSecret(message, secrets)));
  return checks.map((check) => ({
    ...check,
    instances: check.instances.map((instance) => ({
      ...instance,
      problems: instance.problems.map((message) => (hidden.has(message) ? "(sensitive value)" : message)),
    })),
  }));
}

/** The attribute names of a sensitive object can be secret too, so a type that has any is not shown. */
export function maskType(typeJson: string): string {
  return typeJson.includes('"object"') ? '"dynamic"' : typeJson;
}

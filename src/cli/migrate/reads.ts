// Finds the states that a root reads with `terraform_remote_state`, without planning it.
import { remoteStatesIn } from "../../check/state-reads.js";
import { earlyEvaluator } from "../../check/static-values.js";
import type { ModuleNode, Repetition } from "../../engine/config/configuration.js";
import type { EarlyEnvironment, EarlyEvaluator } from "../../engine/config/early.js";
import { expand } from "../../engine/evaluate/expand.js";
import { type Member, soleMember } from "../../engine/evaluate/instances.js";
import type { Expression } from "../../language/syntax/ast.js";
import { readAttributes } from "../../language/syntax/body.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { objectValue, type Value } from "../../language/values/value.js";
import { Arguments } from "../../providers/arguments.js";
import { type BackendAddress, inBundle } from "../../providers/backends/address.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import { BACKENDS } from "../../providers/builtin/remote-state/data-source.js";
import { addressesToRead } from "../../providers/builtin/remote-state/moved-states.js";
import type { LoadedEntry } from "./roots.js";
import { wholeAddresses } from "./sources.js";

export interface Read {
  /** Such as `module.net.data.terraform_remote_state.vpc`. */
  readonly block: string;
  /** As it is written, and then as the environment completes it. None if only a plan can tell. */
  readonly addresses: readonly BackendAddress[];
}

/** More instances than this are left for the plan. */
const MOST_INSTANCES = 1000;

export function readsOf({ tree, node: root, options }: LoadedEntry, directory: string, cliWorkspace: string): Read[] {
  function addressesOf(source: Arguments): BackendAddress[] {
    const name = source.string("backend");
    if (name === undefined || source.value("workspace").kind === "unknown") return [];
    const workspace = source.setting("workspace") ?? DEFAULT_WORKSPACE;
    const addresses = addressesToRead(name, BACKENDS.get(name), source.value("config"), workspace, options);
    return wholeAddresses(addresses.reverse().map((address) => inBundle(address, directory)));
  }

  /** Each instance of a module is evaluated as if it were a root, with its call's arguments for inputs. */
  function visit(node: ModuleNode, inputs: EarlyEnvironment["inputs"]): Read[] {
    const early = earlyEvaluator(inputs, options, { workspace: cliWorkspace, laterIsUnknown: true });
    const alone = { ...node, parent: undefined };
    const prefix = node.path.map((name) => `module.${name}.`).join("");
    const own = remoteStatesIn(node).flatMap(({ key, body, repetition }) =>
      instances(early, alone, repetition).map((value) => {
        const source = objectValue(
          Array.from(readAttributes(body, []), ([name, { expression }]) => [name, value(expression)]),
        );
        return { block: prefix + key, addresses: addressesOf(new Arguments(source)) };
      }),
    );
    const inner = [...node.children.values()].filter(hasReaders).flatMap((child) =>
      instances(early, alone, child.call?.repetition ?? { kind: "single" }).flatMap((value) => {
        const given = Array.from(
          child.call?.arguments ?? [],
          ([name, { expression }]) => [name, { value: value(expression), origin: "" }] as const,
        );
        return visit(child, new Map(given));
      }),
    );
    return [...own, ...inner];
  }
  return visit(root, tree.inputs);
}

function hasReaders(node: ModuleNode): boolean {
  return remoteStatesIn(node).length > 0 || [...node.children.values()].some(hasReaders);
}

/** For each instance of a block, the function that evaluates an expression in it. */
function instances(
  early: EarlyEvaluator,
  node: ModuleNode,
  repetition: Repetition,
): ((expression: Expression) => Value)[] {
  const options = { mustBeKnown: false, admits: (count: number) => count <= MOST_INSTANCES };
  const members: readonly Member[] =
    repetition.kind === "single"
      ? [soleMember]
      : expand(repetition, unmarkDeep(early.evaluate(repetition.expression, node, [])), options, []).members;
  return members.map(({ key, value }) => {
    const names = new Map([
      [
        "each",
        objectValue([
          ["key", key],
          ["value", value],
        ]),
      ],
      ["count", objectValue([["index", key]])],
    ]);
    return (expression) => early.evaluate(expression, node, [], names);
  });
}

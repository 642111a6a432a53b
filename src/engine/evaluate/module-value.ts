import { types } from "../../language/values/type.js";
import { dynamicValue, objectValue, unknownValue, type Value } from "../../language/values/value.js";
import { remember } from "../collections.js";
import { type CallInstances, type ModuleInstance, wholeValue } from "./instances.js";
import type { Binding, OutputNode } from "./nodes.js";

type ModuleBinding = Extract<Binding, { kind: "module" }>;

/** The value of `module.NAME`, with just the outputs that the reader waited for. */
export function moduleValue(caller: ModuleInstance, binding: ModuleBinding, validating: boolean): Value {
  const instances = caller.calls.get(binding.call);
  if (!instances) return dynamicValue;
  return remember(instances.views, binding.outputs, () =>
    validating || !instances.expansion.known ? placeholderValue(binding) : knownValue(instances, binding),
  );
}

function visibleOutputs({ call, outputs }: ModuleBinding): OutputNode[] {
  // A name that is no output is a mistake, and the message suggests one from those that exist.
  return typeof outputs === "object" ? [outputs] : [...call.child.outputs.values()];
}

function knownValue({ expansion, modules }: CallInstances, binding: ModuleBinding): Value {
  const outputs = visibleOutputs(binding);
  const read = (module: ModuleInstance, node: OutputNode): Value =>
    (binding.outputs !== "none" && module.values.get(node)) || dynamicValue;
  const objects = modules.map((module) => {
    const entries = outputs.map((node) => [node.output.name, read(module, node)] as const);
    return [module.address.at(-1)?.key, objectValue(entries)] as const;
  });
  return wholeValue(expansion, new Map(objects));
}

function placeholderValue(binding: ModuleBinding): Value {
  const { kind } = binding.call.call.repetition;
  const type = types.object(visibleOutputs(binding).map(({ output }) => [output.name, types.dynamic]));
  if (kind === "count") return unknownValue(types.list(type));
  return unknownValue(kind === "for_each" ? types.map(type) : type);
}

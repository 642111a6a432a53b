import { errorAt } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import type { Environment } from "../environment.js";
import type { ListNode } from "./nodes.js";
import { bindProvider } from "./provider-binding.js";

/** Finds a `list` block's schema and its provider configuration. */
export function findListProvider(node: ListNode, { providers }: Environment): void {
  const { type, provider, providerSource, typeRange } = node.list;
  const schema = providers.get(providerSource)?.schema;
  node.schema = schema?.listResource(type);
  if (!node.schema) {
    const hint = schema?.resource("managed", type)
      ? " It has a resource type of that name, but this version cannot list it."
      : didYouMean(type, schema?.listResourceTypes() ?? []);
    const detail = `The provider ${providerSource} has no list "${type}".${hint}`;
    node.problems.push(errorAt(typeRange, "unknown_resource_type", "Invalid list type", detail));
  }
  const binding = bindProvider(node.namespace, provider);
  if ("severity" in binding) node.problems.push(binding);
  else {
    node.provider = binding;
    node.dependencies.push(binding.node);
  }
}

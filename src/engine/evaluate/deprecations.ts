import type { AttributeSchema, BlockSchema } from "../../language/expressions/schema.js";
import type { Traversal } from "../../language/syntax/ast.js";
import { type Diagnostic, warningAt } from "../../language/syntax/diagnostic.js";
import type { Range } from "../../language/syntax/source.js";
import { containsMark, deepMarks, withoutMarkDeep } from "../../language/values/marks.js";
import type { Value } from "../../language/values/value.js";
import type { Binding, Namespace } from "./nodes.js";

/** Whether a call above the module has asked not to hear of what is deprecated inside it. */
export function silencesDeprecations(namespace: Namespace): boolean {
  const { call } = namespace;
  return call !== undefined && (call.call.ignoreNestedDeprecations || silencesDeprecations(call.namespace));
}

/** Warns where a value that derives from a deprecated output is put to use, and returns it without that mark. */
export function useDeprecated(value: Value, namespace: Namespace, subject: Range, diagnostics: Diagnostic[]): Value {
  if (!containsMark(value, "deprecated")) return value;
  if (!silencesDeprecations(namespace)) {
    for (const { origin, message } of deepMarks(value).deprecations) {
      diagnostics.push(
        warningAt(
          subject,
          "deprecated_value",
          "Deprecated value used",
          `This derives from ${origin}, which is deprecated: ${message}`,
        ),
      );
    }
  }
  return withoutMarkDeep(value, "deprecated");
}

/** A warning, if the reference names an attribute or a block that the provider's schema calls deprecated. */
export function deprecatedAttribute(
  { steps, range }: Traversal,
  binding: Binding,
  attributeAfterIndex: string | undefined,
): Diagnostic | undefined {
  if (binding.kind !== "node" || binding.node.kind !== "resource") return undefined;
  const { schema, resource, namespace } = binding.node;
  const written = steps.slice(binding.steps).flatMap((step) => (step.kind === "attribute" ? step.name : []));
  const names = attributeAfterIndex === undefined ? written : [...written, attributeAfterIndex];
  let members: (Pick<BlockSchema, "attributes"> & Partial<BlockSchema>) | undefined = schema?.block;
  for (const [position, name] of names.entries()) {
    const attribute: AttributeSchema | undefined = members?.attributes.get(name);
    const block: BlockSchema | undefined = members?.blocks?.get(name)?.block;
    if ((attribute ?? block)?.deprecated && !silencesDeprecations(namespace)) {
      const detail = `The provider has deprecated "${names.slice(0, position + 1).join(".")}" of ${resource.type}.`;
      return warningAt(range, "deprecated_value", "Deprecated value used", detail);
    }
    members = block ?? attribute?.nested;
  }
  return undefined;
}

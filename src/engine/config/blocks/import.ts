import type { Block, Expression } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import type { Import, ImportAddress } from "../configuration.js";
import { type ChainStep, nameOf, readChain, splitManagedResource } from "./chain.js";
import { readProviderReference } from "./provider.js";

const IMPORT = bodyShape({ required: ["to"], optional: ["id", "identity", "for_each", "provider"] });

export function decodeImport({ body, range }: Block, diagnostics: Diagnostic[]): Import | undefined {
  const { attributes } = readBody(body, IMPORT, diagnostics);
  const [target, id, identity, forEach, written] = ["to", "id", "identity", "for_each", "provider"].map(
    (name) => attributes.get(name)?.expression,
  );
  if ((id === undefined) === (identity === undefined)) {
    diagnostics.push(
      errorAt(
        range,
        "invalid_import_block",
        "Invalid import block",
        'An import sets exactly one of "id" and "identity".',
      ),
    );
  }
  const provider = written && readProviderReference(written, diagnostics);
  if (!target) return undefined;
  const to = readAddress(target);
  if (to && ![to, ...to.module].some(({ key }) => key?.kind === "null" || key?.kind === "bool"))
    return { to, id, identity, forEach, provider, range };
  const detail = '"to" is one instance of a managed resource, as in aws_vpc.main or module.net[0].aws_vpc.main["a"].';
  diagnostics.push(errorAt(target.range, "invalid_import_block", "Invalid import address", detail));
  return undefined;
}

function readAddress(expression: Expression): ImportAddress | undefined {
  const steps = readChain(expression) ?? [];
  const module: ImportAddress["module"][number][] = [];
  let position = 0;
  while (nameOf(steps[position]) === "module") {
    const name = nameOf(steps[position + 1]);
    if (name === undefined) return undefined;
    const key = keyOf(steps[position + 2]);
    module.push({ name, key });
    position += key ? 3 : 2;
  }
  const resource = splitManagedResource(steps.slice(position));
  const key = keyOf(resource?.rest[0]);
  if (!resource || resource.rest.length > (key ? 1 : 0)) return undefined;
  return { module, type: resource.type, name: resource.name, key, range: expression.range };
}

function keyOf(step: ChainStep | undefined): Expression | undefined {
  return step?.kind === "attribute" ? undefined : step?.key;
}

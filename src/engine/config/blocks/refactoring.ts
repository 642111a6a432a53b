import type { Attribute, Block } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt, warningAt } from "../../../language/syntax/diagnostic.js";
import type { Range } from "../../../language/syntax/source.js";
import { conflicts, type Dialect } from "../../dialect.js";
import { addressFromTraversal } from "../../state/address.js";
import type { Endpoint, Moved, Removed } from "../configuration.js";
import { constantBool, onlyBlock, readTraversal, spanning, unsupportedFeature } from "./arguments.js";
import { decodeProvisioning } from "./provisioner.js";

const MOVED = bodyShape({ required: ["from", "to"] });
const REMOVED = bodyShape({ required: ["from"], blocks: { lifecycle: 0, connection: 0, provisioner: 1 } });
const REMOVED_LIFECYCLE = bodyShape({ optional: ["destroy"] });

export function decodeMoved({ body, range }: Block, diagnostics: Diagnostic[]): Moved | undefined {
  const { attributes } = readBody(body, MOVED, diagnostics);
  const from = readEndpoint(attributes.get("from"), diagnostics);
  const to = readEndpoint(attributes.get("to"), diagnostics);
  const mode = from?.resource?.mode;
  if (from && to && mode === to.resource?.mode && mode !== "ephemeral") return { from, to, range };
  const modes = [mode, to?.resource?.mode];
  if (from && to && modes.includes("data") && modes.includes("managed")) {
    // Such a block often stays long after its move was made.
    diagnostics.push({ ...movesBetweenModes(range), severity: "warning" });
    return { from, to, range };
  }
  const detail = '"from" and "to" must both be modules, both be managed resources, or both be data sources.';
  diagnostics.push(errorAt(range, "invalid_moved_block", 'Invalid "moved" addresses', detail));
  return undefined;
}

export function movesBetweenModes(range: Range | undefined): Diagnostic {
  const advice =
    "A plan fails if the state holds the source of one. Use an import block for the resource, or a removed block.";
  return unsupportedFeature(range, "moves between a data source and a resource", advice);
}

export function decodeRemoved(
  { body, range }: Block,
  dialect: Dialect,
  diagnostics: Diagnostic[],
): Removed | undefined {
  const content = readBody(body, REMOVED, diagnostics);
  const from = readEndpoint(content.attributes.get("from"), diagnostics);
  const lifecycle = onlyBlock(content, "lifecycle", diagnostics);
  const written = lifecycle && readBody(lifecycle.body, REMOVED_LIFECYCLE, diagnostics).attributes.get("destroy");
  const destroy = constantBool(written, diagnostics) ?? conflicts.bareRemovedDestroys[dialect];
  if (!written && !destroy) {
    const detail =
      'The objects will be forgotten, not destroyed. To say so, add lifecycle { destroy = false }. The dialect "terraform" would destroy them.';
    diagnostics.push(warningAt(range, "removed_without_destroy", 'The "removed" block does not set "destroy"', detail));
  }
  const provisioning = decodeProvisioning(content, diagnostics);
  if (!from) return undefined;

  const summary = 'Invalid "removed" block';
  if (from.resource?.key !== undefined || from.module.some(({ key }) => key !== undefined)) {
    diagnostics.push(
      errorAt(
        from.range,
        "invalid_removed_block",
        summary,
        "It applies to all instances, so its address takes no keys.",
      ),
    );
  }
  if (from.resource && from.resource.mode !== "managed") {
    diagnostics.push(
      errorAt(
        from.range,
        "invalid_removed_block",
        summary,
        "Only managed resources and modules need one. Delete this block.",
      ),
    );
  }
  for (const provisioner of provisioning.provisioners) {
    if (!from.resource) {
      diagnostics.push(
        errorAt(
          spanning(range, provisioner.range),
          "invalid_removed_block",
          summary,
          "A module cannot have provisioners.",
        ),
      );
    } else if (provisioner.when !== "destroy") {
      diagnostics.push(
        errorAt(provisioner.range, "invalid_removed_block", summary, "Its provisioners must set when = destroy."),
      );
    }
  }
  return { from, destroy, ...provisioning, range };
}

function readEndpoint(argument: Attribute | undefined, diagnostics: Diagnostic[]): Endpoint | undefined {
  const traversal = argument && readTraversal(argument.expression, diagnostics);
  if (!traversal) return undefined;
  const { range } = traversal;
  const address = addressFromTraversal(traversal);
  switch (address.kind) {
    case "invalid":
      diagnostics.push(errorAt(range, "invalid_address", "Invalid address", address.problem));
      return undefined;
    case "module":
      return { module: address.module, resource: undefined, range };
    case "resource": {
      const { module, mode, type, name, key } = address.resource;
      return { module, resource: { mode, type, name, key }, range };
    }
  }
}

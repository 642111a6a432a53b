// OpenTofu's `encryption` block. Plinth encrypts what it stores itself, so the block serves only to open the states that
// OpenTofu has written: one that is imported, or that `terraform_remote_state` reads.
import type { Block, Body, Expression } from "../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, warningAt } from "../../language/syntax/diagnostic.js";
import { parseFile } from "../../language/syntax/parse.js";
import { staticTraversal } from "../../language/syntax/static.js";
import { unmarkDeep } from "../../language/values/marks.js";
import { toSafeInteger } from "../../language/values/number.js";
import { dynamicNull, isSequence, type Value } from "../../language/values/value.js";
import type { StateKeys } from "../../providers/backends/encrypted-state.js";

export interface Encryption extends StateKeys {
  readonly passphrases: readonly string[];
  /** OpenTofu would encrypt the root module's own state. */
  readonly coversState: boolean;
}

const ENCRYPTION = bodyShape({ blocks: { key_provider: 2, method: 2, state: 0 } });

function blocksIn(body: Body): readonly Block[] {
  return readBody(body, ENCRYPTION, [], { partial: true }).blocks;
}

function argumentOf({ body }: Block, name: string): Expression | undefined {
  return readBody(body, bodyShape({ optional: [name] }), [], { partial: true }).attributes.get(name)?.expression;
}

export function encryptionIgnored({ body, range }: Block): Diagnostic {
  const providers = blocksIn(body).flatMap(({ type, labels: [kind] }) =>
    type === "key_provider" && kind !== "pbkdf2" ? `"${kind}"` : [],
  );
  const limit =
    providers.length > 0
      ? ` It cannot open a state whose key comes from ${[...new Set(providers)].join(" or ")}, so import the output of \`tofu state pull\`.`
      : "";
  const detail = `Plinth encrypts every state and plan with its own key, and exports a state unencrypted.${limit}`;
  // In a JSON file, the block's line can hold the passphrase.
  const subject = { ...range, file: { ...range.file, confidential: true } };
  return warningAt(subject, "encryption_block_ignored", "The encryption block is ignored", detail);
}

/**
 * Gathers every passphrase of the blocks and of `TF_ENCRYPTION`, whose text is `variable`. One that cannot be evaluated is
 * left out, since only an encrypted state needs it, and the error of that names the remedy.
 */
export function encryptionOf(
  blocks: readonly Block[],
  variable: string | undefined,
  evaluate: (expression: Expression) => Value,
): Encryption {
  const name = variable?.trimStart().startsWith("{") ? "TF_ENCRYPTION.json" : "TF_ENCRYPTION";
  const bodies = [...blocks.map(({ body }) => body), ...(variable ? [parseFile({ name, text: variable }).body] : [])];
  const inner = bodies.flatMap(blocksIn);
  const valuesOf = (type: string, argument: string): Value[] =>
    inner
      .filter((block) => block.type === type)
      .map((block) => {
        const expression = argumentOf(block, argument);
        return expression ? unmarkDeep(evaluate(expression)) : dynamicNull;
      });
  const passphrases = valuesOf("key_provider", "passphrase").flatMap((value) =>
    value.kind === "string" ? value.value : [],
  );
  const additionalData = valuesOf("method", "aad")
    .filter(isSequence)
    .map(({ elements }) =>
      Buffer.from(elements.map((element) => (element.kind === "number" && toSafeInteger(element.value)) || 0)),
    );
  const state = inner.findLast(({ type }) => type === "state");
  const method = state && argumentOf(state, "method");
  const [kind] = (method && staticTraversal(method)?.steps) ?? [];
  const isOff = kind?.kind === "attribute" && kind.name === "unencrypted";
  return { passphrases: [...new Set(passphrases)], additionalData, coversState: state !== undefined && !isOff };
}

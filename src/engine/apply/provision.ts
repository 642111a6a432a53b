import { layoutOf } from "../../language/expressions/body-layout.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import { deepMarks, isConfidential, unmarkDeep } from "../../language/values/marks.js";
import { isWhollyKnown } from "../../language/values/value.js";
import { SHORTEST_SECRET } from "../../providers/redaction/forms.js";
import type { ProvisionerBlock, Removed, Resource } from "../config/configuration.js";
import { provisionerCommand } from "../evaluate/command-text.js";
import { isOnlyMasked } from "../evaluate/conditions.js";
import { partsOf } from "../evaluate/masked-text.js";
import { decodeProvisioner } from "../evaluate/provisioner-config.js";
import type { InstanceScope } from "../evaluate/scope.js";
import type { Session } from "../evaluate/session.js";
import type { Work } from "../evaluate/work.js";
import { maskedStrings } from "../objects/masks.js";
import type { Journal } from "./journal.js";

export function provisionersFor(
  owner: Resource | Removed | undefined,
  when: ProvisionerBlock["when"],
): ProvisionerBlock[] {
  return owner?.provisioners.filter((block) => block.when === when) ?? [];
}

/** Runs the provisioners in order, and ends the work at the first failure that is not to be passed over. */
export async function provision(
  session: Session,
  journal: Journal,
  work: Work,
  owner: Resource | Removed,
  when: ProvisionerBlock["when"],
  scope: InstanceScope,
  onStart?: () => void,
): Promise<void> {
  const { observer, signal } = session.environment;
  const { address } = work;
  for (const block of provisionersFor(owner, when)) {
    await journal.confirm();
    if (session.canceled()) work.skip();
    const { provisioner, config, connection } = await decodeProvisioner(session, block, owner.connection, scope, work);
    if (!isWhollyKnown(config) || (connection && !isWhollyKnown(connection))) {
      work.fail(
        "unknown_during_apply",
        "Unknown provisioner argument",
        "An argument of this provisioner is still unknown.",
        block.range,
      );
    }
    await session.commands?.require(work, when, provisionerCommand(session.environment, owner, block), scope);
    const say = (type: "start" | "progress" | "complete" | "errored", text: string): void =>
      observer.event({
        type: `provision_${type}`,
        address,
        action: block.type,
        message: `${address} (${block.type}): ${text}`,
      });
    // A command's output may hold its secrets in any form, so none of it is kept.
    const hidden = isConfidential(config) && !(await canConceal(block, provisioner.schema, scope, work));
    onStart?.();
    say("start", "Provisioning...");
    if (hidden) say("progress", "(output hidden, because the configuration has a sensitive or ephemeral value)");
    const { diagnostics } = await provisioner.provision({
      config: unmarkDeep(config),
      connection: connection && unmarkDeep(connection),
      signal,
      output: (line) => {
        if (!hidden) say("progress", work.conceal(line));
      },
    });
    const failed = diagnostics.some(({ severity }) => severity === "error");
    say(failed ? "errored" : "complete", failed ? "Provisioning failed" : "Provisioning complete");
    const passedOver = block.onFailure === "continue" && !signal.aborted;
    for (const { severity, code, summary, detail } of diagnostics) {
      const shown = hidden
        ? "The details are hidden, because the configuration has a sensitive or ephemeral value."
        : work.conceal(detail);
      work.diagnostics.push({
        severity: passedOver ? "warning" : severity,
        code,
        summary,
        detail: shown,
        subject: block.range,
        address,
      });
    }
    work.stopIfFailed();
  }
}

/**
 * Whether each secret in the block is the whole text of a masked input, as in `"login ${var.token}"`. Such a text is
 * taken out of the output, as that of a sensitive environment variable is, so the rest can be shown.
 */
async function canConceal(
  block: ProvisionerBlock,
  schema: BlockSchema,
  scope: InstanceScope,
  work: Work,
): Promise<boolean> {
  const inputs = new Set([...(scope.inputs?.values() ?? [])].flatMap(({ value }) => [...maskedStrings(value)]));
  for (const { attribute } of layoutOf(block.body, schema).arguments.values()) {
    const parts = await partsOf(attribute.expression, (part) => scope.evaluate(part, []));
    for (const part of parts.filter(isConfidential)) {
      const isInput = part.kind === "string" && part.value.length >= SHORTEST_SECRET && inputs.has(part.value);
      if (!isInput || !isOnlyMasked(deepMarks(part))) return false;
      work.protect(part);
    }
  }
  return true;
}

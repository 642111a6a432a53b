import { hasErrors } from "../../language/syntax/diagnostic.js";
import { markPaths, pathsWithMark, sensitiveMark, unmarkDeep } from "../../language/values/marks.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import { unknownAsNull } from "../../language/values/walk.js";
import { REMOTE_STATE_TYPE } from "../../providers/builtin/remote-state/credentials.js";
import { plainObject, type ResourceSchema } from "../../providers/provider.js";
import { EXTERNAL_TYPE, externalCommand } from "../evaluate/command-text.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import type { Work } from "../evaluate/work.js";
import { nullWriteOnly, schemaSensitivePaths } from "../objects/flagged-paths.js";
import { infinityProblems } from "../objects/infinity.js";
import { maskAnswer } from "../objects/masks.js";
import { plannedDataValue } from "../objects/proposed.js";
import { markSensitive, storedContent } from "../objects/stored.js";
import type { StoredObject } from "../state/state.js";
import { besideReads } from "./refresh.js";

export interface DataResult {
  /** With its sensitive marks. */
  readonly value: Value;
  readonly stored: StoredObject;
}

/** What the configuration alone says about an object that its provider has not answered for. */
export function expectedValue(type: string, { block }: ResourceSchema, config: Value): Value {
  const value = plannedDataValue(block, unmarkDeep(nullWriteOnly(block, config)));
  return maskAnswer(type, markSensitive(block, value, pathsWithMark(config, "sensitive")), config);
}

/** Reads a data source whose configuration is known. In a check block a failure only warns, and gives nothing. */
export async function readData(
  evaluator: Evaluator,
  work: Work,
  served: Served,
  instance: ResourceInstance,
  config: Value,
): Promise<DataResult | undefined> {
  const { connected, type, schema, meta } = served;
  work.refuseInfinity(config);
  if (type === EXTERNAL_TYPE) {
    const command = externalCommand(instance.node.resource, schema.block);
    await evaluator.session.commands?.require(work, "apply", command, instance.scope);
  }
  const first = work.diagnostics.length;
  const reply = await besideReads(work, served, () =>
    connected.provider.readData(type, unmarkDeep(config), meta, config),
  );
  work.note(reply);
  // In a changeset's preview, a remote state has its upstream's planned outputs. No such plan is ever applied.
  const isPreviewed = type === REMOTE_STATE_TYPE && !isWhollyKnown(reply.value);
  if (!work.failed && !work.deferred && !isPreviewed && (reply.value.kind === "null" || !isWhollyKnown(reply.value))) {
    work.blameProvider("provider_invalid_object", "Provider produced an invalid object", [
      { path: [], message: "is null or holds an unknown value" },
    ]);
  }
  if (!work.failed)
    work.blameProvider("provider_invalid_object", "Provider produced an invalid object", infinityProblems(reply.value));
  if (instance.node.resource.check !== undefined && hasErrors(work.diagnostics.slice(first))) {
    const warnings = work.diagnostics.splice(first).map((found) => ({ ...found, severity: "warning" as const }));
    work.diagnostics.push(...warnings);
    evaluator.failCheck(instance, warnings.map(({ summary, detail }) => `${summary}: ${detail}`).join("\n"));
    return undefined;
  }
  work.stopIfFailed();
  // The state holds only the configuration's marks for a data source, as OpenTofu's does.
  const configured = maskAnswer(
    type,
    markPaths(reply.value, pathsWithMark(config, "sensitive"), sensitiveMark),
    config,
  );
  const stored: StoredObject = {
    address: instance.address,
    provider: connected.address,
    ...storedContent(schema, plainObject(isPreviewed ? unknownAsNull(configured) : configured)),
    // Even an empty list, which tells views that the secret outputs are known.
    ...(type === REMOTE_STATE_TYPE && { maskedPaths: pathsWithMark(configured, "masked") }),
    providerSensitive: schemaSensitivePaths(schema.block, reply.value),
    dependencies: [],
    tainted: false,
    createBeforeDestroy: false,
  };
  return { value: markSensitive(schema.block, configured, []), stored };
}

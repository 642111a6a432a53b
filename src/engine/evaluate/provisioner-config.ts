import { mergeBodies } from "../../language/syntax/body.js";
import { dynamicValue, integerValue, stringValue, type Value } from "../../language/values/value.js";
import type { Provisioner } from "../../providers/provisioner.js";
import { connectionSchema } from "../../providers/provisioners/connection.js";
import type { Connection, ProvisionerBlock } from "../config/configuration.js";
import type { ResourceChange } from "../plan/plan.js";
import type { InstanceKey } from "../state/address.js";
import type { Evaluator } from "./evaluator.js";
import { type Member, ModuleInstance } from "./instances.js";
import type { RemovedNode, ResourceNode } from "./nodes.js";
import { InstanceScope } from "./scope.js";
import type { Session } from "./session.js";
import type { Work } from "./work.js";

/** The values keep their marks. */
export interface ProvisionerConfig {
  readonly provisioner: Provisioner;
  readonly config: Value;
  readonly connection: Value | undefined;
}

/** `shared` is the resource's connection block, which the provisioner's own overrides argument by argument. */
export async function decodeProvisioner(
  { environment }: Session,
  block: ProvisionerBlock,
  shared: Connection | undefined,
  scope: InstanceScope,
  work: Work,
): Promise<ProvisionerConfig> {
  const provisioner =
    environment.provisioners.get(block.type) ??
    work.fail(
      "unsupported_provisioner",
      "Unsupported provisioner",
      `There is no provisioner "${block.type}"; there is ${[...environment.provisioners.keys()].join(", ")}.`,
      block.range,
    );
  const config = await scope.decode(block.body, provisioner.schema, work.diagnostics);
  const own = block.connection;
  const body = shared && own ? mergeBodies(shared.body, own.body) : (own ?? shared)?.body;
  const connection = body && (await scope.decode(body, connectionSchema, work.diagnostics));
  work.stopIfFailed();
  work.protect(config);
  if (connection) work.protect(connection);
  return { provisioner, config, connection };
}

/** The instance may be gone from the configuration, so its key is all that the provisioner can know besides `self`. */
export function destroyTimeScope(
  evaluator: Evaluator,
  { namespace }: ResourceNode | RemovedNode,
  change: ResourceChange,
): InstanceScope {
  return new InstanceScope(evaluator, new ModuleInstance(namespace), keyOnlyMember(change.address.key), change.before);
}

/** For an instance that the configuration may no longer declare. Its `each.value` is unknown. */
export function keyOnlyMember(instanceKey: InstanceKey): Member {
  const key =
    typeof instanceKey === "number"
      ? integerValue(instanceKey)
      : instanceKey === undefined
        ? dynamicValue
        : stringValue(instanceKey);
  return { instanceKey, key, value: dynamicValue };
}

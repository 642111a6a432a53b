import type { BlockSchema } from "../language/expressions/schema.js";
import type { Value } from "../language/values/value.js";
import type { Reply } from "./provider.js";

export interface ProvisionRequest {
  readonly config: Value;
  /** The `connection` block's arguments, if the resource or the provisioner has one. */
  readonly connection: Value | undefined;
  readonly signal: AbortSignal;
  output(line: string): void;
}

/** Values cross this interface without marks. */
export interface Provisioner {
  readonly schema: BlockSchema;
  /** The configuration may hold unknowns. */
  validate(config: Value): Reply;
  provision(request: ProvisionRequest): Promise<Reply>;
}

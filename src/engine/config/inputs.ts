import type { Range } from "../../language/syntax/source.js";
import type { Value } from "../../language/values/value.js";

/** A root variable's value as it was given: not yet converted to the declared type, and unmarked. */
export interface InputValue {
  readonly value: Value;
  /** For messages, as in `the file terraform.tfvars` or `the run's variables`. */
  readonly origin: string;
  /** Where a variable file sets it. */
  readonly range?: Range | undefined;
}

import type { Path } from "../../language/values/path.js";

/** A broken rule. The message continues a sentence whose subject is the path, and never shows a value. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

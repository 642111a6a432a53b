import type { IncomingHttpHeaders } from "node:http";
import type { Dialect } from "../../../engine/dialect.js";

/** Which stock CLI asks. Both send `Terraform-Version`, and only OpenTofu names itself. Undefined for other clients. */
export function callerDialect(headers: IncomingHttpHeaders): Dialect | undefined {
  if (headers["user-agent"]?.startsWith("OpenTofu/")) return "opentofu";
  return headers["terraform-version"] === undefined ? undefined : "terraform";
}

import type { Provisioner } from "../provisioner.js";
import type { RunContext } from "../run-context.js";
import { fileProvisioner } from "./file.js";
import { localExecProvisioner } from "./local-exec.js";
import { remoteExecProvisioner } from "./remote-exec.js";

export function builtinProvisioners(context: RunContext): ReadonlyMap<string, Provisioner> {
  return new Map([
    ["file", fileProvisioner(context)],
    ["local-exec", localExecProvisioner(context)],
    ["remote-exec", remoteExecProvisioner(context)],
  ]);
}

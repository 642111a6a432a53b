import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Result } from "../../src/cli/migrate/results.js";
import { Checkout } from "../cli/checkout.js";
import { baseEnvironment, type Plinth, type Variables } from "../support/plinth.js";
import { runChecked } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { tool } from "../support/toolchain.js";

/** Its plan has changes if it gets another CLI workspace's state, or another `terraform.workspace`. */
export const ROOT = `
variable "size" { default = 1 }
resource "terraform_data" "a" {
  count = var.size
  input = terraform.workspace
}
output "size" { value = var.size }
`;

export function withBlock(block: string): string {
  return `terraform {\n${block}\n}\n${ROOT}`;
}

/** A repository, and its users' `tofu` and `plinth`, which have the same environment. */
export class Team extends Checkout {
  constructor(plinth: Plinth, files: Files, env: Variables = {}) {
    super(plinth, { ".git/HEAD": "", ...files });
    Object.assign(this.env, { PLINTH_WORKSPACE: undefined, HOME: temporaryDirectory() }, env);
  }

  /** Each command is words with spaces between them. */
  async tofu(directory: string, ...commands: string[]): Promise<void> {
    const options = { cwd: join(this.directory, directory), env: { ...baseEnvironment(), ...this.env } };
    for (const command of commands) await runChecked(tool("tofu"), command.split(" "), options);
  }

  /** A line for each row of the table: the workspace, its state, and its plan's changes or its error. */
  async migrate(...args: string[]): Promise<string[]> {
    const { code, stdout, stderr } = await this.run("migrate", "-auto-approve", "-json", ...args);
    expect(stdout, stderr).not.toBe("");
    const results: Result[] = JSON.parse(stdout);
    expect(code).toBe(results.some(({ error }) => error !== null) ? 1 : 0);
    return results.map(({ workspace, directory, state, plan, error }) =>
      [`${workspace ?? directory}: ${state}`, error ?? (plan?.hasChanges ? "changes" : [])].flat().join(", "),
    );
  }

  /** Applies the root in Plinth with that many objects. */
  async grow(directory: string, workspace: string, size = 2): Promise<void> {
    await this.ok("apply", directory, "-w", workspace, "-var", `size=${size}`, "-auto-approve");
  }

  bytes(path: string): Buffer {
    return readFileSync(join(this.directory, path));
  }
}

export const APPLY = "apply -auto-approve";
/** Fails unless the state has the two objects of `grow`. */
export const FINDS_GROWN = "plan -detailed-exitcode -var size=2";

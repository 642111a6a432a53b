// The flags that the client commands share.
import { type Command, Option } from "commander";
import { CommandError } from "../command-error.js";
import { durationSeconds, trueOrFalse } from "../flags.js";
import type { ApprovalFlags } from "../questions.js";
import { applyManifest } from "../repository/listed-flags.js";
import type { ManifestEntry } from "../repository/manifest.js";
import { disableColour } from "../terminal.js";

export interface ClientFlags extends ApprovalFlags {
  readonly workspace?: string;
  /** No flag: the choices, if plinth.yaml gives the directory several workspaces and none is named. */
  readonly listedWorkspaces?: readonly string[];
  /** No flag: the workspace's entry, if plinth.yaml lists it. */
  readonly listedEntry?: ManifestEntry;
  readonly deployment?: string;
  readonly lockId?: string;
}

export function clientCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option("--json", "print JSON")
    .option("--no-color", "print no colour")
    .on("option:no-color", disableColour);
}

export function workspaceCommand(parent: Command, usage: string, description: string): Command {
  return clientCommand(parent, usage, description)
    .addOption(new Option("-w, --workspace <name>", "the workspace").env("PLINTH_WORKSPACE"))
    .hook("preAction", applyManifest);
}

/** A command about one state: a workspace's own, or that of a stack's deployment. */
export function stateCommand(parent: Command, usage: string, description: string): Command {
  return workspaceCommand(parent, usage, description).option("--deployment <name>", "the deployment of a stack");
}

export function stateChangeCommand(parent: Command, usage: string, description: string): Command {
  return stateCommand(parent, usage, description).option("--lock-id <id>", "the lock, if the workspace is locked");
}

export function withInputFlag(command: Command): Command {
  return command.option("--input <bool>", "whether a question may be asked (default: on a terminal)", trueOrFalse);
}

export function withApproval(command: Command): Command {
  return withInputFlag(command).option("--auto-approve", "do not ask");
}

/** For the commands that apply a plan. */
export function withApplyFlags(command: Command): Command {
  const help = "if the plan needs the approval of others, wait this long for it, such as 30m";
  return withApproval(command).option("--wait <duration>", help, durationSeconds);
}

export function workspaceOf({ workspace, listedWorkspaces }: ClientFlags): string {
  if (listedWorkspaces) {
    throw new CommandError(
      `plinth.yaml gives this directory to ${listedWorkspaces.join(" and ")}. Choose one with -w.`,
    );
  }
  // There is no default: in the wrong workspace, a plan would delete everything that is there.
  if (!workspace) throw new CommandError("Name the workspace with --workspace or PLINTH_WORKSPACE.");
  return workspace;
}

export interface StateInput<Query> {
  readonly params: { readonly name: string };
  readonly query: Query & { readonly deployment?: string };
}

/** The part of a request that says which state is meant. */
export function stateInput<const Query extends object>(flags: ClientFlags, query: Query): StateInput<Query> {
  return { params: { name: workspaceOf(flags) }, query: { ...query, deployment: flags.deployment } };
}

export function changeInput(flags: ClientFlags): StateInput<{ readonly lockId?: string }> {
  return stateInput(flags, { lockId: flags.lockId });
}

/** Such as "the workspace web", for a question. */
export function placeOf(flags: ClientFlags): string {
  return `${flags.deployment ? `the deployment ${flags.deployment} of ` : ""}the workspace ${workspaceOf(flags)}`;
}

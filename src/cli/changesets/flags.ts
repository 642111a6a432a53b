// The flags that turn `plan` and `apply` into a changeset.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ClientFlags } from "../client/command.js";
import { CommandError } from "../command-error.js";
import { extraFlags } from "../extra-flags.js";
import { commaList } from "../flags.js";
import type { WaitFlags } from "../run-follower.js";
import type { SubmissionFlags } from "../submission.js";

export interface ChangesetFlags extends ClientFlags, SubmissionFlags, WaitFlags {
  readonly all?: boolean;
  readonly changedSince?: string;
  readonly reviewed?: string;
  /** No flag: the patterns of every `-w`. PLINTH_WORKSPACE is not among them. */
  readonly workspacePatterns?: readonly string[];
  readonly detailedExitcode?: boolean;
  readonly markdown?: string;
  readonly comment?: boolean;
  readonly commentName?: string;
}

/** Every other flag is refused, so that a new one is never ignored. */
const CHANGESET_FLAGS = [
  ...["all", "changedSince", "reviewed", "workspace", "json", "color", "input", "autoApprove", "wait"],
  ...["var", "env", "refresh", "minimalRefresh", "parallelism", "message", "label", "detailedExitcode", "markdown"],
  ...["comment", "commentName"],
];

const TO_SAVE = "A changeset's plans are previews. To apply what one shows, use `plinth apply --reviewed ID`.";
const INSTEAD: Readonly<Record<string, string>> = {
  varFile: "List it under `varFiles` in plinth.yaml.",
  root: "The directory of plinth.yaml is uploaded.",
  dialect: "Each workspace has its own.",
  defer: "A preview defers by itself what depends on an upstream's unknown outputs.",
  listFiles: "In a directory that plinth.yaml lists, `plinth plan -list-files` names the same files.",
  save: TO_SAVE,
  out: TO_SAVE,
};

/** Once one of them is given, `action` takes the place of the command's own. */
export function addChangesetFlags(
  command: Command,
  action: (directory: string, flags: ChangesetFlags, command: Command) => Promise<void>,
): Command {
  const since = "every workspace of plinth.yaml whose files have changed since the merge base with this git ref";
  command
    .addOption(new Option("--all", "every workspace of plinth.yaml, as one changeset").conflicts("changedSince"))
    .option("--changed-since <ref>", `${since}, and their readers`)
    .option("--comment", "in a CI job, keep a comment and a commit status on the pull request up to date")
    .option("--comment-name <name>", "tell that comment and status from those of other jobs", commentName);
  if (command.name() === "apply") {
    command.option(
      "--reviewed <id>",
      "apply, without asking, each plan that this changeset's preview covers",
      changesetId,
    );
  }
  for (const name of ["all", "changed-since", "reviewed"]) command.on(`option:${name}`, () => command.action(action));
  return collectWorkspacePatterns(command).hook("preAction", refuseOtherFlags);
}

export function collectWorkspacePatterns(command: Command): Command {
  return command.on("option:workspace", (text: string) =>
    command.setOptionValue("workspacePatterns", commaList(text, command.getOptionValue("workspacePatterns"))),
  );
}

function isChangeset({ all, changedSince, reviewed }: ChangesetFlags): boolean {
  return all === true || changedSince !== undefined || reviewed !== undefined;
}

function changesetId(text: string): string {
  if (/^[0-9a-f-]{36}$/.test(text)) return text;
  throw new InvalidArgumentError("It must be the id of a changeset, which `plinth changesets list` shows.");
}

function commentName(text: string): string {
  if (/^[\w.-]{1,60}$/.test(text)) return text;
  throw new InvalidArgumentError("It must be up to 60 letters, digits, dots, hyphens and underscores.");
}

function refuseOtherFlags(command: Command): void {
  const flags = command.opts<ChangesetFlags>();
  if (flags.commentName !== undefined && !flags.comment) throw new CommandError("--comment-name needs --comment.");
  if (flags.comment && !isChangeset(flags)) {
    throw new CommandError(
      "--comment needs --changed-since or --all, which take the workspaces of plinth.yaml. " +
        "List even a single workspace there, or use `plinth plan -markdown FILE` and post that file.",
    );
  }
  if (!isChangeset(flags)) return;
  const option = command.options.find((each) => {
    const name = each.attributeName();
    return command.getOptionValueSource(name) === "cli" && !CHANGESET_FLAGS.includes(name);
  });
  if (!option) return;
  const variable = extraFlags(command, process.env).find((flag) => flag.option === option)?.variable;
  const advice = INSTEAD[option.attributeName()] ?? "Use it on one workspace, in its directory.";
  throw new CommandError(
    `A changeset does not take -${option.name()}${variable ? `, which ${variable} has` : ""}. ${advice}`,
  );
}

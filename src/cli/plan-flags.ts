// Checks that an apply carries out the plan that its user's flags describe.
import { basename, resolve } from "node:path";
import type { Command } from "commander";
import type { Variables } from "../base/setting-reader.js";
import type { Run } from "../client/schema.js";
import { connect } from "./client/connection.js";
import { CommandError } from "./command-error.js";
import { extraFlags } from "./extra-flags.js";
import { splitWords } from "./shell-words.js";
import type { SubmissionFlags } from "./submission.js";

/** All else is fixed by a saved plan. */
const SAVED_PLAN_FLAGS = ["workspace", "deployment", "json", "color", "input", "autoApprove", "wait", "var", "env"];

/**
 * With only `TF_CLI_ARGS_plan=-var-file=prod.tfvars` set, the CLIs' `plan` shows no changes, and their `apply` then
 * plans with the defaults and deletes. So `apply` and `destroy` stop unless they too are given each variable, variable
 * file and address of the plan. A variable's value may differ: another role for the apply is a choice.
 */
export function checkPlanFlagsAreGiven(command: Command, flags: SubmissionFlags, env: Variables): void {
  const isGiven = (name: string, value: string): boolean => {
    switch (name) {
      case "var":
        return (flags.var ?? []).some((flag) => "name" in flag && flag.name === value);
      case "var-file":
        return variableFiles(flags).some((file) => resolve(file) === resolve(value));
      case "target":
      case "exclude":
      case "invoke":
        return flags[name]?.includes(value) ?? false;
      case "dialect":
        return flags.dialect === value;
      case "refresh-only":
        return value === "false" || flags.refreshOnly === true || flags.destroy === true;
      default:
        return true;
    }
  };
  const words = splitWords(env.TF_CLI_ARGS_plan ?? "", "TF_CLI_ARGS_plan");
  for (const [index, word] of words.entries()) {
    const [, name = "", joined] = /^--?([a-z-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const text = joined ?? (name === "refresh-only" ? "" : (words[index + 1] ?? ""));
    // Of a variable only the name counts, and its value may be a secret.
    const value = name === "var" ? text.replace(/=.*/s, "") : text;
    if (isGiven(name, value)) continue;
    throw new CommandError(
      `TF_CLI_ARGS_plan has -${name}${value && ` ${value}`}, which \`plinth ${command.name()}\` is not given, ` +
        `so it would not do what \`plinth plan\` shows. Put the flag in TF_CLI_ARGS_${command.name()} too, ` +
        "apply the file of `plinth plan -out`, or unset TF_CLI_ARGS_plan.",
    );
  }
}

/**
 * Refuses the flags that would change a saved plan. One from the environment passes if the plan was made with it,
 * since `TF_CLI_ARGS` gives the same flags to the plan and to its apply.
 */
export async function checkFlagsFitPlan(runId: string, flags: SubmissionFlags, command: Command): Promise<void> {
  const extra = extraFlags(command, process.env);
  const fixed = command.options.filter((option) => {
    const name = option.attributeName();
    if (name === "varFile") return variableFiles(flags).length > 0;
    return command.getOptionValueSource(name) === "cli" && !SAVED_PLAN_FLAGS.includes(name);
  });
  for (const option of fixed) {
    const variable = extra.find((flag) => flag.option === option)?.variable;
    if (variable === undefined) {
      throw new CommandError(`A saved plan is applied as it is. Leave out -${option.name()}, or plan again.`);
    }
    if (wasPlannedWith(await connect().call("getRun", { params: { runId } }), option.name(), flags)) continue;
    throw new CommandError(
      `A saved plan is applied as it is, and this one was not made with the -${option.name()} of ${variable}. ` +
        "Take it out of that variable, or plan again with it.",
    );
  }
}

function wasPlannedWith(run: Run, name: string, flags: SubmissionFlags): boolean {
  const within = (planned: readonly string[], given: readonly string[] = []): boolean =>
    given.every((item) => planned.includes(item));
  // The run knows a file by its place in the bundle, so only the names can be compared.
  const names = (paths: readonly string[]): string[] => paths.map((path) => basename(path));
  const agreements: Readonly<Record<string, boolean>> = {
    "var-file": within(names(run.varFiles), names(variableFiles(flags))),
    target: within(run.targets, flags.target),
    exclude: within(run.excludes, flags.exclude),
    replace: within(run.replace, flags.replace),
    invoke: within(run.invoke, flags.invoke),
    destroy: run.mode === "destroy",
    "refresh-only": run.mode === "refresh-only",
    refresh: Boolean(run.refresh) === flags.refresh,
    "minimal-refresh": run.refresh === "minimal",
    parallelism: run.parallelism === flags.parallelism,
    upgrade: run.upgrade,
    defer: run.defer,
    dialect: run.dialect === flags.dialect,
  };
  return agreements[name] ?? false;
}

function variableFiles(flags: SubmissionFlags): string[] {
  return (flags.var ?? []).flatMap((flag) => ("file" in flag ? flag.file : []));
}

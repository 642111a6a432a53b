// The flags that the stock CLIs take from `TF_CLI_ARGS` and `TF_CLI_ARGS_command`.
import { type Command, InvalidArgumentError, type Option } from "commander";
import type { Variables } from "../base/setting-reader.js";
import { CommandError } from "./command-error.js";
import { adviceOnFlag } from "./habits.js";
import { splitWords } from "./shell-words.js";

export interface ExtraFlag {
  readonly variable: string;
  readonly option: Option;
  readonly value: string | undefined;
}

/** Our commands that do what a stock command does, with that one's name in its variable. No other takes extra flags. */
const STOCK_NAMES: ReadonlyMap<string, string> = new Map([
  ...["plan", "apply", "destroy", "validate", "test", "query", "output"].map((name) => [name, name] as const),
  ...["list", "show", "pull", "push", "mv", "rm"].map((name) => [`state ${name}`, `state_${name}`] as const),
  ["state taint", "taint"],
  ["state untaint", "untaint"],
]);

/**
 * `TF_CLI_ARGS` reaches every command, so it brings these to some that have no use for them. OpenTofu's `output` and
 * `state` take variables to find the backend, which here is the workspace, and they have no question to turn off.
 */
const NEEDLESS = ["var", "var-file", "input"];

/**
 * Puts the extra flags after the command's name. As the last flag wins, the command line wins over `TF_CLI_ARGS`, and
 * that over the command's own variable. It is the order of both CLIs:
 *
 *     plinth plan $TF_CLI_ARGS_plan $TF_CLI_ARGS -var a=b
 */
export function withExtraFlags(program: Command, args: readonly string[], env: Variables): string[] {
  let command = program;
  let depth = 0;
  for (const arg of args) {
    const child = command.commands.find((candidate) => candidate.name() === arg);
    if (!child) break;
    command = child;
    depth++;
  }
  const extra = extraFlags(command, env).map(({ option, value }) =>
    value === undefined ? `${option.long}` : `${option.long}=${value}`,
  );
  return [...args.slice(0, depth), ...extra, ...args.slice(depth)];
}

/** Throws CommandError for one that the command does not take. */
export function extraFlags(command: Command, env: Variables): ExtraFlag[] {
  const stockName = STOCK_NAMES.get(wordsOf(command).join(" "));
  if (stockName === undefined) return [];
  return [`TF_CLI_ARGS_${stockName}`, "TF_CLI_ARGS"].flatMap((variable) => readFlags(command, variable, env));
}

function wordsOf(command: Command): string[] {
  return command.parent ? [...wordsOf(command.parent), command.name()] : [];
}

/** No error quotes a value, which may be a secret. */
function readFlags(command: Command, variable: string, env: Variables): ExtraFlag[] {
  const flags: ExtraFlag[] = [];
  const words = splitWords(env[variable] ?? "", variable);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name, joined] = /^--?([a-z][a-z-]*)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) {
      throw new CommandError(`${variable} has a word that is no flag. Put a value that holds spaces in quotes.`);
    }
    // A hidden flag would be refused later, without a word of where it came from.
    const option = command.options.find(
      ({ long, short, hidden }) => !hidden && (long === `--${name}` || short === `-${name}`),
    );
    if (!option && !NEEDLESS.includes(name)) {
      const advice = adviceOnFlag(`--${name}`) ?? "Take it out of that variable.";
      const refusal = `${variable} has -${name}, which \`plinth ${wordsOf(command).join(" ")}\` does not take.`;
      throw new CommandError(`${refusal} ${advice}`);
    }
    const takesWord = option ? option.required : name !== "input";
    const value = joined ?? (takesWord ? words.shift() : undefined);
    if (!option) continue;
    const problem = problemWith(option, value);
    if (problem !== undefined) throw new CommandError(`${variable} has an invalid -${name}. ${problem}`);
    flags.push({ variable, option, value });
  }
  return flags;
}

/** The parser would find the same, but could not say where the flag came from. */
function problemWith(option: Option, value: string | undefined): string | undefined {
  if (!option.required) return [undefined, "true", "false"].includes(value) ? undefined : "It must be true or false.";
  if (value === undefined) return "It needs a value.";
  try {
    option.parseArg?.(value, undefined);
    return undefined;
  } catch (error) {
    if (error instanceof InvalidArgumentError) return error.message;
    throw error;
  }
}

import type { Command, Option } from "commander";

export interface Candidate {
  readonly word: string;
  readonly description: string;
}

/**
 * What the last of `words` can be completed to, by the table of commands. For `runs`, `list` and `-st` it is `-status`.
 * With none, the shell offers files.
 */
export function candidatesFor(program: Command, words: readonly string[]): Candidate[] {
  const current = words.at(-1) ?? "";
  const before = words.slice(0, -1);
  const command = before.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  // Bash makes three words of `-dialect=te`, and replaces only what follows the sign.
  if (current === "=") return choicesOf(flagNamed(command, before.at(-1)));
  const flag = flagNamed(command, before.at(before.at(-1) === "=" ? -2 : -1));
  const candidates = flag?.required
    ? choicesOf(flag)
    : current.startsWith("-")
      ? flagsOf(command, current)
      : operandsOf(command);
  return candidates.filter(({ word }) => word.startsWith(current));
}

function flagNamed(command: Command, word: string | undefined): Option | undefined {
  return command.options.find(({ long, short }) => word !== undefined && [long, long?.slice(1), short].includes(word));
}

function choicesOf(taker: { readonly argChoices?: readonly string[] } | undefined, prefix = ""): Candidate[] {
  return (taker?.argChoices ?? []).map((choice) => ({ word: prefix + choice, description: "" }));
}

/** With as many dashes as have been typed. */
function flagsOf(command: Command, current: string): Candidate[] {
  const [name, value] = current.split("=");
  if (value !== undefined) return choicesOf(flagNamed(command, name), `${name}=`);
  return command
    .createHelp()
    .visibleOptions(command)
    .map(({ long = "", description }) => ({ word: current.startsWith("--") ? long : long.slice(1), description }));
}

function operandsOf(command: Command): Candidate[] {
  const children = command.createHelp().visibleCommands(command);
  return [
    ...children.map((child) => ({ word: child.name(), description: child.description() })),
    ...choicesOf(command.registeredArguments[0]),
  ];
}

import { type Command, InvalidArgumentError } from "commander";

/** Rewrites the flags of the stock CLIs, such as `-var-file=a`, to the two dashes that the parser wants. */
export function withDoubleDashes(program: Command, args: readonly string[]): string[] {
  let command = program;
  let isValue = false;
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const rewritten = args.slice(0, end).map((arg) => {
    if (isValue) {
      isValue = false;
      return arg;
    }
    command = command.commands.find((candidate) => candidate.name() === arg) ?? command;
    const flag = /^-[a-z][a-z-]/.test(arg) ? `-${arg}` : arg;
    isValue = command.options.some(({ long, short, required }) => required && (long === flag || short === flag));
    return flag;
  });
  return [...rewritten, ...args.slice(end)];
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function trueOrFalse(text: string): boolean {
  if (text !== "true" && text !== "false") throw new InvalidArgumentError("It must be true or false.");
  return text === "true";
}

import { type Command, InvalidArgumentError, Option } from "commander";
import { dialects } from "../base/dialects.js";

export function dialectFlag(byDefault: string): Option {
  return new Option("--dialect <name>", `whose meaning holds where the CLIs conflict (default: ${byDefault})`).choices(
    dialects,
  );
}

/** Rewrites the flags of the stock CLIs, such as `-var-file=a` and `-json=true`, to the forms that the parser wants. */
export function withDoubleDashes(program: Command, args: readonly string[]): string[] {
  let command = program;
  let rewritten: { readonly text: string; readonly option?: Option }[] = [];
  const find = (name: string): Option | undefined =>
    command.options.find(({ long, short }) => long === name || short === name);
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") return [...rewritten.map(({ text }) => text), arg, ...rest];
    command = command.commands.find((candidate) => candidate.name() === arg) ?? command;
    const text = /^-[a-z][a-z-]/.test(arg) ? `-${arg}` : arg;
    const [, name = text, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    const option = find(name);
    if (option?.required) {
      const texts = value === undefined ? [text, ...rest.splice(0, 1)] : [`${option.long}=${value}`];
      rewritten.push(...texts.map((text) => ({ text })));
    } else if (option && value === "false") {
      rewritten = rewritten.filter((earlier) => earlier.option !== option);
      if (find(`--no-${option.name()}`)) rewritten.push({ text: `--no-${option.name()}` });
    } else rewritten.push({ text: option && value === "true" ? name : text, option });
  }
  return rewritten.map(({ text }) => text);
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** Collects items from repeated flags and from between commas. An empty text is no item. */
export function commaList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").flatMap((item) => item.trim() || [])];
}

export function assignment(text: string): [name: string, value: string] {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("It must be NAME=VALUE.");
  return [text.slice(0, equals), text.slice(equals + 1)];
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

export function trueOrFalse(text: string): boolean {
  if (text !== "true" && text !== "false") throw new InvalidArgumentError("It must be true or false.");
  return text === "true";
}

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 };

export function durationSeconds(text: string): number {
  const [, count, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit] ?? 0);
  if (!(seconds > 0)) throw new InvalidArgumentError("It must be a duration such as 30m, 12h or 90d.");
  return seconds;
}

export function formatDuration(seconds: number): string {
  const [unit, size] = Object.entries(UNIT_SECONDS).findLast(([, size]) => seconds % size === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

// `plinth output`, which prints what `tofu output` does.
import { type Command, Option } from "commander";
import { isJsonArray, isJsonObject, type JsonObject, stringifyJson } from "../../language/values/json.js";
import { type ClientFlags, placeOf, stateCommand, stateInput } from "../client/command.js";
import { connect } from "../client/connection.js";
import { unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { wholeNumber } from "../flags.js";
import type { Outputs } from "../show/outputs.js";
import { print, printJson, printJsonText, printLines, printNote, printRaw } from "../terminal.js";

interface OutputFlags extends ClientFlags {
  readonly raw?: boolean;
  readonly at?: number;
  readonly showSensitive?: boolean;
}

export function addOutputCommand(program: Command): void {
  stateCommand(program, "output [name]", "print the outputs, or one of them, even if it is sensitive")
    .addOption(new Option("--raw", "print one string, number or bool as it is").conflicts("json"))
    .option("--at <version>", "in this version of the state", wholeNumber)
    .option("--show-sensitive", "do not mask sensitive values in the list")
    .action((name: string | undefined, flags: OutputFlags) =>
      name === undefined ? printAll(flags) : printOne(name, flags),
    );
}

/** Revealing needs `secrets` and is audited, so it is asked for only when a sensitive value is to be printed. */
async function readOutputs(flags: OutputFlags, reveal: boolean | undefined): Promise<Outputs> {
  const { parseOutputs } = await import("../show/outputs.js");
  return parseOutputs(await connect().text("getOutputs", stateInput(flags, { version: flags.at, reveal })));
}

async function printAll(flags: OutputFlags): Promise<void> {
  if (flags.raw) throw new CommandError("-raw prints one output. Name it.");
  const outputs = await readOutputs(flags, flags.showSensitive);
  const isMasked = (output: JsonObject): boolean => !flags.showSensitive && output.get("sensitive") === true;
  if (flags.json) {
    const whole = [...outputs.values()].some(isMasked) ? await unless("forbidden", readOutputs(flags, true)) : outputs;
    if (whole === undefined)
      printNote("Warning: sensitive values are null, because the token lacks `secrets`.", "yellow");
    return printJson(whole ?? outputs);
  }
  if (outputs.size === 0) printNote(`There are no outputs in ${placeOf(flags)}.`);
  const { outputLines } = await import("../show/outputs.js");
  printLines(outputLines(outputs, { masked: !flags.showSensitive }));
}

async function printOne(name: string, flags: OutputFlags): Promise<void> {
  let output = (await readOutputs(flags, false)).get(name);
  if (output?.get("sensitive")) output = (await readOutputs(flags, true)).get(name);
  if (output === undefined) throw new CommandError(`There is no output "${name}" in ${placeOf(flags)}.`);
  const value = output.get("value") ?? null;
  if (flags.json) return printJsonText(stringifyJson(value));
  const { formatOutput } = await import("../show/outputs.js");
  if (!flags.raw) return print(formatOutput(output));
  if (value === null || isJsonArray(value) || isJsonObject(value)) {
    throw new CommandError(`-raw prints a string, a number or a bool, and "${name}" is none. Use -json.`);
  }
  printRaw(typeof value === "string" ? value : stringifyJson(value));
}

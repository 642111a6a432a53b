// `plinth console`, which reads one expression after another, as `tofu console` does.
import { createInterface } from "node:readline";
import type { Command } from "commander";
import { ApiError } from "../../client/errors.js";
import { parseExpression } from "../../language/syntax/parse.js";
import { type ClientFlags, workspaceCommand, workspaceOf } from "../client/command.js";
import { connect } from "../client/connection.js";
import { CommandError } from "../command-error.js";
import { print, printJsonText, printNote } from "../terminal.js";

interface ConsoleFlags extends ClientFlags {
  readonly run?: string;
  readonly showSensitive?: boolean;
}

export function addConsoleCommand(program: Command): void {
  workspaceCommand(program, "console [expression]", "evaluate expressions against the state, or against a saved plan")
    .option("--run <id>", "against this run's plan")
    .option("--show-sensitive", "do not mask sensitive values")
    .action(converse);
}

async function converse(given: string | undefined, flags: ConsoleFlags): Promise<void> {
  if (given?.trim() === "") {
    throw new CommandError("The expression is empty. Give one, or leave it out to read from standard input.");
  }
  const client = connect();
  const runId = flags.run;
  const name = runId === undefined ? workspaceOf(flags) : "";
  const isAsking = given === undefined && process.stdin.isTTY;
  for await (const expression of given === undefined ? expressions(isAsking) : [given]) {
    const request = { body: { expression }, query: { reveal: flags.showSensitive }, repeatable: true };
    try {
      const json = await (runId === undefined
        ? client.text("evaluateInState", { ...request, params: { name } })
        : client.text("evaluateInPlan", { ...request, params: { runId } }));
      if (flags.json) printJsonText(json);
      else print(JSON.parse(json).text);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "evaluation_failed")) throw error;
      printNote(error.message.startsWith("Error") ? error.message : `Error: ${error.message}`, "red");
      if (isAsking) continue;
      // A script must not take a later value for the one that failed.
      process.exitCode = 1;
      return;
    }
  }
}

/** An expression goes on in the next line while a bracket or a heredoc is open. On a terminal an empty line ends it. */
async function* expressions(isAsking: boolean): AsyncGenerator<string> {
  const lines = createInterface({ input: process.stdin, ...(isAsking && { output: process.stdout, prompt: "> " }) });
  let text = "";
  try {
    if (isAsking) lines.prompt();
    for await (const line of lines) {
      text = text === "" ? line.trim() : `${text}\n${line}`;
      if (text === "exit") return;
      if (text !== "" && ((isAsking && line === "") || !isUnfinished(text))) {
        yield text;
        text = "";
      }
      lines.setPrompt(text === "" ? "> " : "… ");
      if (isAsking) lines.prompt();
    }
    if (text !== "") yield text;
  } finally {
    lines.close();
  }
}

/** The parser blames the end of the text, or a bracket that was opened and not closed. */
function isUnfinished(text: string): boolean {
  const [mistake] = parseExpression({ name: "<expression>", text }).diagnostics;
  const count = (brackets: RegExp): number => text.match(brackets)?.length ?? 0;
  return mistake !== undefined && ((mistake.subject?.end ?? 0) >= text.length || count(/[([{]/g) > count(/[)\]}]/g));
}

import { Argument, type Command } from "commander";
import { candidatesFor } from "../completion/candidates.js";
import { completionScripts } from "../completion/scripts.js";
import { printLines, printRaw } from "../terminal.js";

export function addCompletionCommands(program: Command): void {
  program
    .command("completion")
    .description("print the script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(completionScripts)))
    .action((shell: keyof typeof completionScripts) => printRaw(completionScripts[shell]));
  program.command("__complete [words...]", { hidden: true }).action((words: readonly string[]) => {
    const candidates = candidatesFor(program, words);
    printLines(candidates.map(({ word, description }) => ({ text: `${word}\t${description}`.trimEnd() })));
  });
}

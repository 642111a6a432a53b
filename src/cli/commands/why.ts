// `plinth why`, which prints the chain from a planned change back to its causes as a tree.
import type { Command } from "commander";
import type { Chain } from "../../client/schema.js";
import { type ClientFlags, clientCommand } from "../client/command.js";
import { connect } from "../client/connection.js";
import { printJson, printLines, printNote, type StyledLine } from "../terminal.js";

interface WhyFlags extends ClientFlags {
  readonly showSensitive?: boolean;
}

export function addWhyCommand(program: Command): void {
  clientCommand(program, "why <run> <address>", "follow a planned change or value back to its causes")
    .option("--show-sensitive", "follow and show sensitive values")
    .action(async (runId: string, address: string, flags: WhyFlags) => {
      const request = {
        params: { runId },
        body: { address },
        query: { reveal: flags.showSensitive },
        repeatable: true,
      };
      const chain = await connect().call("explainChange", request);
      if (flags.json) return printJson(chain);
      printLines(chain.steps.flatMap(linesOf));
      if (chain.truncated) printNote("The chain is cut short. Ask about one of its objects or attributes.", "dim");
      if (chain.comparedWith === null)
        printNote("There is no applied plan to compare with, so inputs that did not change may be listed too.", "dim");
    });
}

function linesOf({ depth, subject, text, before, after, file, line, source }: Chain["steps"][number]): StyledLine[] {
  const indent = "   ".repeat(depth);
  const values = after === undefined ? "" : before === undefined ? ` = ${after}` : `: ${before} -> ${after}`;
  // A literal's source only repeats its value.
  const code = source === undefined || source === after ? "" : `: ${source}`;
  return [
    { text: `${depth === 0 ? "" : `${indent.slice(3)}<- `}${subject}${values}`, style: "bold" },
    ...(text === undefined ? [] : [{ text: `${indent}${text}` }]),
    ...(file === undefined ? [] : [{ text: `${indent}${file}:${line}${code}`, style: "dim" } as const]),
  ];
}

import { Command } from "commander";
import { expect, test } from "vitest";
import { withDoubleDashes } from "../../src/cli/flags.js";

const program = new Command();
program.command("plan").option("--message <text>").option("-w, --workspace <name>").option("--json");

test.each([
  { name: "adds a dash", args: ["plan", "-json"], want: ["plan", "--json"] },
  { name: "keeps two dashes", args: ["plan", "--json"], want: ["plan", "--json"] },
  { name: "keeps a joined value", args: ["plan", "-message=-json"], want: ["plan", "--message=-json"] },
  { name: "keeps a separate value", args: ["plan", "-message", "-json"], want: ["plan", "--message", "-json"] },
  { name: "keeps a short flag and its value", args: ["plan", "-w", "-web"], want: ["plan", "-w", "-web"] },
  { name: "stops at two dashes alone", args: ["plan", "--", "-json"], want: ["plan", "--", "-json"] },
])("withDoubleDashes $name", ({ args, want }) => {
  expect(withDoubleDashes(program, args)).toEqual(want);
});

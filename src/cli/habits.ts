// What to do in place of the stock CLIs' commands and flags that `plinth` does not have.
import type { Command } from "commander";

const NO_LOCK = "Runs take turns by themselves, so leave it out.";

/** Keyed by a command's words, or by a flag with two dashes. */
const INSTEAD: ReadonlyMap<string, string> = new Map([
  ["init", "Each run finds its own providers and modules, so go straight to `plinth plan`."],
  ["get", "Each run fetches its own modules."],
  ["fmt", "Use `tofu fmt` or `terraform fmt`."],
  ["import", "Write an `import` block, and apply it."],
  ["refresh", "Use `plinth apply -refresh-only`."],
  ["show", "Use `plinth state show`, or `plinth runs plan ID`."],
  ["taint", "Use `plinth state taint`."],
  ["untaint", "Use `plinth state untaint`."],
  ["force-unlock", "Use `plinth workspace unlock -force`."],
  ["version", "Use `plinth -version`."],
  ["workspace new", "Use `plinth workspace create`."],
  ["workspace select", "Set PLINTH_WORKSPACE, or pass --workspace."],
  ["--chdir", "Name the directory after the command, as in `plinth plan DIR`."],
  ["--generate-config-out", "Only `plinth plan` and `plinth query` write that file. Read it, and then apply."],
  ["--lock", NO_LOCK],
  ["--lock-timeout", NO_LOCK],
  ["--state", "The state is the workspace's. `plinth state push FILE` imports one."],
]);

/** `flag` has two dashes. */
export function adviceOnFlag(flag: string): string | undefined {
  return INSTEAD.get(flag);
}

/** Adds the advice to the parser's own refusals, in place of its guess: for `workspace select` that is `delete`. */
export function adviseOnHabits(command: Command, words: readonly string[] = []): void {
  command.configureOutput({
    outputError(text, write) {
      const [refusal, kind, name = ""] = /^error: unknown (command|option) '([^'=]+).*/.exec(text) ?? [];
      const advice = INSTEAD.get(kind === "command" ? [...words, name].join(" ") : name);
      write(advice ? `${refusal}\n${advice}\n` : text);
    },
  });
  for (const child of command.commands) adviseOnHabits(child, [...words, child.name()]);
}

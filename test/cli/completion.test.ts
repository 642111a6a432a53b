// Presses Tab in each real shell, on a pseudo-terminal.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { baseEnvironment, plinthMain, spawnPlinth } from "../support/plinth.js";
import { temporaryDirectory } from "../support/temporary.js";
import { tool } from "../support/toolchain.js";
import { Terminal } from "./checkout.js";

/** Stands in front of the command, and only prints the words of a line that is run. */
const bin = temporaryDirectory({
  plinth: `#!/bin/sh
case "$1" in
  completion | __complete) exec '${process.execPath}' '${plinthMain}' "$@" ;;
  *) echo "ran <$*>" ;;
esac\n`,
});
chmodSync(join(bin, "plinth"), 0o755);

const ZSH = "autoload -U compinit; compinit -u";

describe.each([
  { name: "bash", start: () => "bash --norc", setup: "source <(plinth completion bash)" },
  { name: "zsh", start: () => `${tool("zsh")} -f`, setup: `${ZSH}; source <(plinth completion zsh)` },
  {
    name: "zsh, from a file",
    start: () => `${tool("zsh")} -f`,
    setup: `plinth completion zsh > ~/_plinth; fpath+=~; ${ZSH}`,
  },
  { name: "fish", start: () => `${tool("fish")} --no-config`, setup: "plinth completion fish | source" },
])("$name completes", ({ start, setup }) => {
  let shell: Terminal;

  async function enter(keys: string): Promise<string> {
    const before = shell.stdout.length;
    const ran = (): string | undefined => /ran <(.*)>/.exec(shell.stdout.slice(before))?.[1];
    shell.type(`${keys}\n`);
    await shell.until("the line has run", () => ran() !== undefined);
    return ran() ?? "";
  }

  beforeAll(async () => {
    shell = new Terminal("script", ["-qefc", `exec ${start()}`, "/dev/null"], {
      cwd: temporaryDirectory({ "production.tfvars": "" }),
      env: { ...baseEnvironment(), PATH: `${bin}:${process.env.PATH}`, HOME: temporaryDirectory(), TERM: "dumb" },
    });
    await enter(`${setup}; plinth ready`);
  });
  afterAll(async () => {
    shell.type("exit\n");
    await shell.finished;
  });

  test.each([
    { what: "commands and flags", keys: "works\t dri\t -dep\t a --js\t", want: "workspace drift -deployment a --json" },
    {
      what: "a flag's values",
      keys: "plan -dialect te\t -dialect=op\t",
      want: "plan -dialect terraform -dialect=opentofu",
    },
    {
      what: "files",
      keys: "plan -var-file pro\t -var-file=pro\t",
      want: "plan -var-file production.tfvars -var-file=production.tfvars",
    },
  ])("$what", async ({ keys, want }) => {
    expect(await enter(`plinth ${keys}`)).toBe(want);
  });
});

test("offers what the help lists, with its description, and nothing hidden", async () => {
  const offered = async (...words: string[]) => (await spawnPlinth(["__complete", "--", ...words]).finished).stdout;
  expect(await offered("")).toMatch(/^plan\tshow what an apply would change$/m);
  expect(await offered("")).not.toContain("__complete");
  expect(await offered("destroy", "-re")).toMatch(/^-refresh\t[^\n]+\n$/);
  expect(await offered("runs", "list", "-status", "plann")).toBe("planning\nplanned\n");
  expect(await offered("completion", "")).toBe("bash\nzsh\nfish\n");
});

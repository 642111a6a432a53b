// Chooses the name and the variable files of an entry that plinth.yaml does not have yet.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";

/** First directories that say nothing about a root. */
const CONTAINER = /^(live|envs?|environments?|stacks|roots|deployments|infra|infrastructure|terraform|tofu)\/(?=.)/;

/** `live/prod/network` gives `prod-network`, and with the CLI workspace `blue`, `prod-network-blue`. */
export function* namesFor(
  top: string,
  directory: string,
  cliWorkspace: string,
  nameAtHost?: string,
): Generator<string> {
  const path = directory === "." ? basename(top) : directory;
  const suffix = cliWorkspace === DEFAULT_WORKSPACE ? "" : `-${cliWorkspace}`;
  const whole = asName(path + suffix);
  yield asName(nameAtHost ?? path.replace(CONTAINER, "") + suffix);
  yield whole;
  for (let number = 2; ; number++) yield `${whole.slice(0, 84)}-${number}`;
}

/** The end of a long path says more than its start. */
function asName(text: string): string {
  return (
    text
      .replace(/[^\w.-]+/g, "-")
      .slice(-90)
      .replace(/^[._-]+/, "") || "root"
  );
}

/** `prod.tfvars` for the CLI workspace `prod`, if there is just one in the root module or a directory of it. */
export function varFilesFor(directory: string, cliWorkspace: string): string[] {
  const inner = readdirSync(directory, { withFileTypes: true }).filter(
    (entry) => entry.isDirectory() && entry.name[0] !== ".",
  );
  const found = ["", ...inner.map(({ name }) => `${name}/`)].flatMap((folder) =>
    ["tfvars", "tfvars.json"]
      .map((end) => `${folder}${cliWorkspace}.${end}`)
      .filter((path) => existsSync(join(directory, path))),
  );
  return found.length === 1 ? found : [];
}

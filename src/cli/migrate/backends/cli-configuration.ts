// What the stock CLIs know of a host, from their own configuration: its token, and where its services are.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { constantValue } from "../../../engine/config/blocks/arguments.js";
import { decodeFile } from "../../../engine/config/files.js";
import { bodyShape, readAttributes, readBody } from "../../../language/syntax/body.js";
import { parseFile } from "../../../language/syntax/parse.js";
import { objectValue } from "../../../language/values/value.js";
import { Arguments } from "../../../providers/arguments.js";
import type { RunContext } from "../../../providers/run-context.js";
import { readNamedFile } from "../../files.js";

type Environment = RunContext["env"];

const SHAPE = bodyShape({ blocks: { credentials: 1, host: 1 } });

export function tokenFor(host: string, env: Environment): string | undefined {
  // In a variable's name, a dot is "_" and a hyphen may be "__".
  const hostOf = (name: string): string => name.replaceAll("__", "-").replaceAll("_", ".").toLowerCase();
  const variable = Object.keys(env).find((name) => name.startsWith("TF_TOKEN_") && hostOf(name.slice(9)) === host);
  return (variable && env[variable]) || blockFor("credentials", host, env)?.setting("token");
}

/** From a `host` block, which takes the place of the host's own discovery document. */
export function servicesOf(host: string, env: Environment): Arguments | undefined {
  return blockFor("host", host, env)?.nested("services");
}

function blockFor(type: string, host: string, env: Environment): Arguments | undefined {
  for (const path of configurationFiles(env)) {
    const { body } = parseFile(decodeFile(path, readNamedFile(path, "The CLI's configuration")));
    const { blocks } = readBody(body, SHAPE, [], { partial: true });
    const block = blocks.find((each) => each.type === type && each.labels[0]?.toLowerCase() === host);
    if (!block) continue;
    const attributes = [...readAttributes(block.body, [])];
    return new Arguments(
      objectValue(attributes.map(([name, { expression }]) => [name, constantValue(expression, [])])),
    );
  }
  return undefined;
}

/** `login` saves its tokens in credentials.tfrc.json, in one of these folders. */
function configurationFiles(env: Environment): string[] {
  const home = env.HOME ?? "/";
  const folders = [
    env.APPDATA ? join(env.APPDATA, "terraform.d") : join(home, ".terraform.d"),
    join(env.XDG_CONFIG_HOME ?? join(home, ".config"), "opentofu"),
  ];
  const inFolders = folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => /(\.tfrc(\.json)?|tofurc)$/.test(path));
  const main = env.TF_CLI_CONFIG_FILE ? [env.TF_CLI_CONFIG_FILE] : [join(home, ".tofurc"), join(home, ".terraformrc")];
  return [...main.filter((path) => existsSync(path)), ...inFolders];
}

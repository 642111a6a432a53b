import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import type { StateVersion } from "../../client/schema.js";
import { counted } from "../../engine/render/lines.js";
import {
  type ClientFlags,
  changeInput,
  placeOf,
  stateChangeCommand,
  stateInput,
  withApproval,
} from "../client/command.js";
import { connect } from "../client/connection.js";
import { readNamedFile } from "../files.js";
import { wholeNumber } from "../flags.js";
import { checkApprovable, confirm, mayAsk, readSecretInput } from "../questions.js";
import { printResult } from "../show/records.js";
import { print, printJson, printLines } from "../terminal.js";
import { currentVersion, diff, selectResources } from "./state-reads.js";

interface PushFlags extends ClientFlags {
  readonly force?: boolean;
  readonly component?: string;
}

const TAINTS = [
  { name: "taint", description: "have the next plan replace an instance", done: "Tainted" },
  { name: "untaint", description: "take back a taint", done: "Untainted" },
] as const;

export function addStateChangeCommands(state: Command): void {
  stateChangeCommand(state, "push <file>", "import a state file, or with - standard input")
    .option("--force", "even with another lineage or an older serial")
    .option("--component <address>", "as this component of a deployment")
    .action(push);
  stateChangeCommand(state, "mv <from> <to>", "rename a module, resource or instance").action(move);
  withApproval(stateChangeCommand(state, "rm <addresses...>", "forget objects, without deleting them"))
    .option("--dry-run", "only list them")
    .action(remove);
  for (const { name, description, done } of TAINTS) {
    stateChangeCommand(state, `${name} <address>`, description).action(async (address: string, flags: ClientFlags) => {
      const version = await connect().call(`${name}InState`, { ...changeInput(flags), body: { address } });
      printChange(flags, version, `${done} ${address}.`);
    });
  }
  withApproval(stateChangeCommand(state, "rollback", "make an earlier version's content current"))
    .argument("<version>", "from `plinth state history`", wholeNumber)
    .action(rollBack);
}

function printChange(flags: ClientFlags, version: StateVersion, sentence: string): void {
  printResult(flags, version, `${sentence} The state is at version ${version.version}.`);
}

async function push(path: string, flags: PushFlags): Promise<void> {
  const { force, component, lockId } = flags;
  const input = stateInput(flags, { force, component, lockId });
  const bytes = path === "-" ? await buffer(process.stdin) : readNamedFile(path, "The state file");
  const { decryptedState, encryptionAt } = await import("../checkout/encrypted-state.js");
  const ask = path !== "-" && mayAsk(flags) ? () => readSecretInput("The state's passphrase: ") : undefined;
  const file = new Blob([await decryptedState(bytes, { encryption: () => encryptionAt("."), ask })]);
  const version = await connect().call("importState", { ...input, file });
  printChange(flags, version, `Imported. The state holds ${counted(version.objects, "object")}.`);
}

async function move(from: string, to: string, flags: ClientFlags): Promise<void> {
  const version = await connect().call("moveInState", { ...changeInput(flags), body: { from, to } });
  printChange(flags, version, `Moved ${from} to ${to}.`);
}

async function remove(addresses: string[], flags: ClientFlags & { readonly dryRun?: boolean }): Promise<void> {
  if (!flags.dryRun) checkApprovable(flags, "Forgetting objects");
  const client = connect();
  const resources = await selectResources(client, flags, addresses);
  if (!flags.json) printLines(resources.map(({ address }) => ({ text: `- ${address}`, style: "red" })));
  if (flags.dryRun) return flags.json ? printJson(resources) : undefined;
  await confirm(flags, `Forget ${counted(resources.length, "object")} of ${placeOf(flags)}? Nothing real is deleted.`);
  const version = await client.call("removeInState", { ...changeInput(flags), body: { addresses } });
  printChange(flags, version, `Forgot ${[...new Set(addresses)].join(", ")}.`);
}

async function rollBack(version: number, flags: ClientFlags): Promise<void> {
  checkApprovable(flags, "A rollback");
  const client = connect();
  if (!flags.json) {
    await diff(version, { ...flags, from: await currentVersion(client, flags) });
    print("");
  }
  await confirm(flags, `Roll the state of ${placeOf(flags)} back to version ${version}? No real object changes.`);
  const made = await client.call("rollBackState", { ...changeInput(flags), body: { version } });
  printChange(flags, made, `Brought back the content of version ${version}.`);
}

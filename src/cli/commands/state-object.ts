// `plinth state object`: all that is known of one object.
import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { type ClientFlags, placeOf, stateCommand, stateInput } from "../client/command.js";
import { connect } from "../client/connection.js";
import { LARGEST_PAGE, take } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { wholeNumber } from "../flags.js";
import { printJson, printLines } from "../terminal.js";

interface Flags extends ClientFlags {
  readonly id?: string;
  readonly deposed?: string;
  readonly limit: number;
  readonly showSensitive?: boolean;
}

interface ObjectName {
  readonly address: string;
  readonly deposed: string | undefined;
}

export function addStateObjectCommand(state: Command): void {
  stateCommand(state, "object [address]", "show one object with its dependencies, dependents and history")
    .option("--id <id>", "find the object by its id")
    .option("--deposed <key>", "this deposed object of the address")
    .option("--limit <count>", "how many entries of each list", wholeNumber, 20)
    .option("--show-sensitive", "do not mask sensitive values")
    .action(show);
}

async function show(address: string | undefined, flags: Flags): Promise<void> {
  const client = connect();
  const name = await chooseObject(client, address, flags);
  const reveal = flags.showSensitive;
  const limit = Math.min(flags.limit + 1, LARGEST_PAGE);
  const listed = stateInput(flags, { ...name, limit });
  const object = await client.call("getObject", stateInput(flags, { ...name, reveal }));
  // One more than is shown tells whether a list goes on.
  const [dependencies, dependents, history] = await Promise.all([
    take(client.items("listObjectDependencies", listed), flags.limit + 1),
    take(client.items("listObjectDependents", listed), flags.limit + 1),
    take(client.items("listObjectHistory", stateInput(flags, { ...name, limit, reveal })), flags.limit + 1),
  ]);
  if (!flags.json) {
    const report = { object, dependencies, dependents, history };
    const { objectReportLines } = await import("../show/object.js");
    return printLines(objectReportLines(report, { masked: !reveal, limit: flags.limit }));
  }
  printJson({
    ...object,
    dependencies: dependencies.slice(0, flags.limit),
    dependents: dependents.slice(0, flags.limit),
    history: history.slice(0, flags.limit),
  });
}

async function chooseObject(client: Client, address: string | undefined, flags: Flags): Promise<ObjectName> {
  const { id, deposed } = flags;
  if (address !== undefined && id === undefined) return { address, deposed };
  if (address !== undefined || id === undefined || deposed !== undefined) {
    throw new CommandError("Name the object either by its address or with -id.");
  }
  const { items } = await client.call("listResources", stateInput(flags, { id, limit: 10 }));
  const [found] = items;
  if (found === undefined) throw new CommandError(`The state of ${placeOf(flags)} has no object with the id ${id}.`);
  if (found.deployment !== flags.deployment) {
    throw new CommandError(`The id ${id} is in the deployment ${found.deployment}. Name that with -deployment.`);
  }
  if (items.length > 1) {
    const { objectTitle } = await import("../show/object.js");
    throw new CommandError(`Several objects have the id ${id}. Name one: ${items.map(objectTitle).join(", ")}.`);
  }
  return { address: found.address, deposed: found.deposed ?? undefined };
}

import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import type { Input, Item } from "../../client/operations.js";
import { parseJson } from "../../language/values/json.js";
import { type ClientFlags, placeOf, stateCommand, stateInput } from "../client/command.js";
import { connect } from "../client/connection.js";
import { LARGEST_PAGE, take } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { wholeNumber } from "../flags.js";
import { printList, shortTime } from "../show/records.js";
import { printJson, printJsonText, printLines, printNote } from "../terminal.js";
import { addStateObjectCommand } from "./state-object.js";

type Resource = Item<"listResources">;

interface ReadFlags extends ClientFlags {
  readonly at?: number;
  readonly showSensitive?: boolean;
}

type PullFlags = ReadFlags & Pick<NonNullable<Input<"exportState">["query"]>, "component" | "registry">;

export function addStateReadCommands(state: Command): void {
  stateCommand(state, "list [addresses...]", "list the instances, or those in these modules and resources")
    .option("--id <id>", "only the objects with this id")
    .action(list);
  stateCommand(state, "show [address]", "show the objects of a module, resource or instance, or all")
    .option("--at <version>", "in this version of the state", wholeNumber)
    .option("--show-sensitive", "do not mask sensitive values")
    .action(show);
  addStateObjectCommand(state);
  stateCommand(state, "pull", "print the state file, with its secrets")
    .option("--at <version>", "this version of the state", wholeNumber)
    .option("--component <address>", "only this component of a deployment")
    .option("--registry <host>", "the host to write for providers of the public registries")
    .action(pull);
  stateCommand(state, "history", "list the state's versions, newest first")
    .option("--limit <count>", "how many", wholeNumber, 20)
    .action(history);
  stateCommand(state, "diff", "show what a version of the state changed")
    .argument("[version]", "by default the current one", wholeNumber)
    .option("--from <version>", "compare with this version instead of the one before; 0 is empty", wholeNumber)
    .option("--show-sensitive", "do not mask sensitive values")
    .action(diff);
}

function isWithin(address: string, selector: string): boolean {
  return address.startsWith(selector) && /^[.[]?$/.test(address.charAt(selector.length));
}

function nothingAt(selector: string, flags: ClientFlags): CommandError {
  return new CommandError(`The state of ${placeOf(flags)} has nothing at ${selector}. \`plinth state list\` lists it.`);
}

/** The instances within any of the selectors, each of which must have some. Without a selector, all. */
export async function selectResources(
  client: Client,
  flags: ClientFlags,
  selectors: readonly string[],
): Promise<Resource[]> {
  const all = await take(client.items("listResources", stateInput(flags, { limit: LARGEST_PAGE })));
  const missing = selectors.find((selector) => !all.some(({ address }) => isWithin(address, selector)));
  if (missing !== undefined) throw nothingAt(missing, flags);
  return all.filter(
    ({ address }) => selectors.length === 0 || selectors.some((selector) => isWithin(address, selector)),
  );
}

async function list(selectors: string[], flags: ClientFlags & { readonly id?: string }): Promise<void> {
  const selected = await selectResources(connect(), flags, selectors);
  const resources = selected.filter(({ id }) => flags.id === undefined || id === flags.id);
  if (flags.json) printJson(resources);
  else printLines([...new Set(resources.map(({ address }) => address))].map((text) => ({ text })));
}

async function show(selector: string | undefined, flags: ReadFlags): Promise<void> {
  const input = stateInput(flags, { version: flags.at, reveal: flags.showSensitive });
  const { objectLines, objectsIn } = await import("../show/state.js");
  const objects = objectsIn(parseJson(await connect().text("getSnapshot", input))).filter(
    (object) => selector === undefined || isWithin(String(object.get("address")), selector),
  );
  if (selector !== undefined && objects.length === 0) throw nothingAt(selector, flags);
  const view = { masked: !flags.showSensitive };
  if (flags.json) printJson(objects);
  else printLines(objects.flatMap((object) => [{ text: "" }, ...objectLines(object, view)]).slice(1));
}

async function pull(flags: PullFlags): Promise<void> {
  const { at: version, component, registry } = flags;
  // Read whole before anything is printed, so that a dropped connection cannot leave half a state in a file.
  printJsonText(await connect().text("exportState", stateInput(flags, { version, component, registry })));
}

async function history(flags: ClientFlags & { readonly limit: number }): Promise<void> {
  const versions = connect().items(
    "listStateVersions",
    stateInput(flags, { limit: Math.min(flags.limit, LARGEST_PAGE) }),
  );
  printList(flags, await take(versions, flags.limit), "There is no state yet.", {
    version: (entry) => entry.version,
    serial: (entry) => entry.serial,
    cause: (entry) => entry.cause,
    objects: (entry) => entry.objects,
    created: (entry) => shortTime(entry.createdAt),
    by: (entry) => entry.createdBy,
    run: (entry) => entry.runId,
  });
}

export async function currentVersion(client: Client, flags: ClientFlags): Promise<number> {
  const [latest] = (await client.call("listStateVersions", stateInput(flags, { limit: 1 }))).items;
  if (latest === undefined) throw new CommandError(`There is no state yet in ${placeOf(flags)}.`);
  return latest.version;
}

export async function diff(given: number | undefined, flags: ReadFlags & { readonly from?: number }): Promise<void> {
  const client = connect();
  const version = given ?? (await currentVersion(client, flags));
  const { params, query } = stateInput(flags, { from: flags.from, reveal: flags.showSensitive });
  const document = await client.text("getStateDiff", { params: { ...params, version }, query });
  if (flags.json) return printJsonText(document);
  const { diffLines } = await import("../show/state.js");
  const lines = diffLines(parseJson(document), { masked: !flags.showSensitive });
  if (lines.length > 0) printLines(lines);
  else printNote("The two versions hold the same.");
}

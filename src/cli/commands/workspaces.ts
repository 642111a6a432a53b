import { type Command, Option } from "commander";
import type { Input, Item } from "../../client/operations.js";
import type { WorkspaceDetails } from "../../client/schema.js";
import {
  type ClientFlags,
  clientCommand,
  placeOf,
  stateChangeCommand,
  stateCommand,
  stateInput,
  withApproval,
  workspaceCommand,
  workspaceOf,
} from "../client/command.js";
import { connect } from "../client/connection.js";
import { LARGEST_PAGE, take, unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { assignment, commaList, dialectFlag, durationSeconds, formatDuration, trueOrFalse } from "../flags.js";
import { confirm } from "../questions.js";
import { reportFor } from "../report.js";
import { RunFollower } from "../run-follower.js";
import { printFields, printList, printResult, shortened, shortTime } from "../show/records.js";
import { print, printJson } from "../terminal.js";

type Settings = NonNullable<Input<"putWorkspace">["body"]>;

interface SettingFlags extends ClientFlags, Omit<Settings, "replaces"> {
  readonly driftCheck?: number;
  readonly replaces?: NonNullable<Settings["replaces"]>["backend"] | "none";
  readonly replacesConfig?: readonly [name: string, value: string][];
  readonly replacesWorkspace?: string;
}

export function addWorkspaceCommands(program: Command): void {
  const workspace = program.command("workspace").description("list, set up, lock and delete workspaces");
  clientCommand(workspace, "list", "list the workspaces").action(list);
  workspaceCommand(workspace, "show [name]", "show a workspace").action(named(show));
  withSettings(workspaceCommand(workspace, "create [name]", "create a workspace")).action(named(create));
  withSettings(workspaceCommand(workspace, "update [name]", "change the settings that are given")).action(
    named(update),
  );
  withApproval(clientCommand(workspace, "delete <name>", "delete a workspace whose state holds no resources"))
    .option("--forget-test-objects", "even if tests have left objects behind")
    .option("--force", "even if other workspaces read its outputs")
    .action(remove);
  stateCommand(workspace, "lock [name]", "hold back runs and changes of the state")
    .option("--reason <text>", "for whoever meets the lock")
    .action(named(lock));
  stateChangeCommand(workspace, "unlock [name]", "release the lock")
    .option("--force", "whoever holds it")
    .action(named(unlock));
  stateCommand(workspace, "drift [name]", "check for drift now; exits with 2 if there is some").action(
    named(checkDrift),
  );
}

/** The argument names the workspace in place of the flag. */
function named<Flags extends ClientFlags>(
  action: (flags: Flags) => Promise<void>,
): (name: string | undefined, flags: Flags, command: Command) => Promise<void> {
  return (name, flags, command) => {
    if (name !== undefined && command.getOptionValueSource("workspace") === "cli" && name !== flags.workspace) {
      throw new CommandError(`Two workspaces are named: ${name} and ${flags.workspace}.`);
    }
    return action({ ...flags, workspace: name ?? flags.workspace });
  };
}

function withSettings(command: Command): Command {
  const interval = (text: string): number => (text === "off" ? 0 : durationSeconds(text));
  const addSetting = (text: string, earlier: readonly string[][] = []): string[][] => [...earlier, assignment(text)];
  return command
    .option("--description <text>", "what it holds")
    .option("--terraform-workspace <name>", "the value of terraform.workspace")
    .addOption(dialectFlag("opentofu"))
    .option("--share-outputs-with <patterns>", "the workspaces that may read its outputs; '' for none", commaList)
    .option("--drift-check <interval>", "check for drift this often, such as 6h, or off", interval)
    .option("--run-triggers <bool>", "plan when outputs that it reads have changed", trueOrFalse)
    .addOption(new Option("--execution-mode <mode>", "where a `cloud` block runs").choices(["remote", "local"]))
    .option("--working-directory <path>", "the root module's path in its repository")
    .option("--pool <name>", "the pool whose agents run it; '' for the service's own workers")
    .option("--apply-pool <name>", "another pool for its applies; '' for none")
    .option("--replaces <backend>", "the backend whose state it took over, such as s3, or none")
    .option("--replaces-config <name=value>", "a setting of that backend, such as bucket or key", addSetting)
    .option("--replaces-workspace <name>", "the CLI workspace in that backend (default: its terraform.workspace)");
}

/** What a workspace and a deployment both tell. */
type Overview = Item<"listDeployments">;

const statusColumns = {
  resources: ({ resources }: Overview) => resources,
  status: ({ status }: Overview) => status,
  drift: ({ drift }: Overview) => drift?.status,
  notes: ({ lock, awaitingApproval, openDoubts, adoptedDoubts }: Overview) =>
    [
      lock && "locked",
      awaitingApproval && `awaits approval${awaitingApproval.held ? " (held)" : ""}`,
      openDoubts > adoptedDoubts && `${openDoubts - adoptedDoubts} in doubt`,
      adoptedDoubts > 0 && `${adoptedDoubts} adopted`,
    ]
      .filter(Boolean)
      .join(", "),
};

async function list(flags: ClientFlags): Promise<void> {
  const workspaces = await take(connect().items("listWorkspaces", { query: { limit: LARGEST_PAGE } }));
  printList(flags, workspaces, "There are no workspaces.", {
    name: (workspace) => workspace.name,
    ...statusColumns,
    description: (workspace) => shortened(workspace.description),
  });
}

async function show(flags: ClientFlags): Promise<void> {
  const params = { name: workspaceOf(flags) };
  const workspace = await connect().call("getWorkspace", { params });
  const deployments = await take(
    connect().items("listDeployments", { params, query: { all: true, limit: LARGEST_PAGE } }),
  );
  if (flags.json) return printJson({ ...workspace, ...(deployments.length > 0 && { deployments }) });
  printWorkspace(workspace);
  if (deployments.length === 0) return;
  print("");
  printList(flags, deployments, "", {
    deployment: ({ name }) => name,
    ...statusColumns,
    run: ({ statusRun }) => statusRun?.id,
  });
}

function printWorkspace(workspace: WorkspaceDetails): void {
  const names = (shown: readonly string[], hidden: number): string =>
    [...shown, ...(hidden > 0 ? [`${hidden} that you may not read`] : [])].join(", ");
  const { statusRun, latestRun, openDoubts, adoptedDoubts, drift, lock, driftCheckSeconds, replaces } = workspace;
  printFields({
    Workspace: workspace.name,
    Description: workspace.description,
    Status:
      statusRun &&
      `${workspace.status}${statusRun.deployment ? ` in ${statusRun.deployment}` : ""} (run ${statusRun.id})`,
    Resources: workspace.resources,
    "State version": workspace.stateVersion,
    "Last run": latestRun && `${latestRun.id} (${latestRun.speculative ? "speculative, " : ""}${latestRun.status})`,
    "Awaits approval": workspace.awaitingApproval?.id,
    "In doubt": openDoubts - adoptedDoubts || undefined,
    Adopted: adoptedDoubts > 0 ? `${adoptedDoubts}, waiting for the next apply` : undefined,
    Lock: lock && `${lock.id} by ${lock.lockedBy} since ${shortTime(lock.lockedAt)}`,
    "Lock's reason": lock?.reason,
    Drift: drift && `${drift.status} at ${shortTime(drift.checkedAt)}`,
    "Drift check": driftCheckSeconds > 0 ? `every ${formatDuration(driftCheckSeconds)}` : "off",
    "Run triggers": workspace.runTriggers ? "on" : "off",
    "Shares outputs with": workspace.shareOutputsWith.join(", "),
    Reads: names(workspace.reads, workspace.hiddenReads),
    "Is read by": names(workspace.readers, workspace.hiddenReaders),
    "terraform.workspace": workspace.terraformWorkspace,
    Dialect: workspace.dialect,
    Pool: workspace.pool,
    "Apply pool": workspace.applyPool,
    "Execution mode": workspace.executionMode,
    "Working directory": workspace.workingDirectory,
    Replaces:
      replaces && [replaces.backend, ...Object.entries(replaces.config).map((setting) => setting.join("="))].join(" "),
    "Replaced CLI workspace": replaces?.workspace,
    Providers: Object.entries(workspace.providers)
      .map((provider) => provider.join(" "))
      .join(", "),
  });
}

async function create(flags: SettingFlags): Promise<void> {
  const name = workspaceOf(flags);
  if (await unless("workspace_not_found", connect().call("getWorkspace", { params: { name } }))) {
    throw new CommandError(`The workspace ${name} exists. Change it with \`plinth workspace update\`.`);
  }
  await put(flags, "Created");
}

async function update(flags: SettingFlags): Promise<void> {
  // The request would create a workspace whose name is misspelt.
  await connect().call("getWorkspace", { params: { name: workspaceOf(flags) } });
  await put(flags, "Updated");
}

async function put(flags: SettingFlags, done: string): Promise<void> {
  const name = workspaceOf(flags);
  const body = {
    description: flags.description,
    terraformWorkspace: flags.terraformWorkspace,
    dialect: flags.dialect,
    shareOutputsWith: flags.shareOutputsWith,
    driftCheckSeconds: flags.driftCheck,
    runTriggers: flags.runTriggers,
    executionMode: flags.executionMode,
    workingDirectory: flags.workingDirectory,
    replaces: replacesOf(flags),
    pool: flags.pool === "" ? null : flags.pool,
    applyPool: flags.applyPool === "" ? null : flags.applyPool,
  };
  const workspace = await connect().call("putWorkspace", { params: { name }, body, repeatable: true });
  printResult(flags, workspace, `${done} the workspace ${name}.`);
}

function replacesOf({ replaces, replacesConfig, replacesWorkspace }: SettingFlags): Settings["replaces"] {
  if (replaces !== undefined && replaces !== "none") {
    return { backend: replaces, config: Object.fromEntries(replacesConfig ?? []), workspace: replacesWorkspace };
  }
  if (replacesConfig !== undefined || replacesWorkspace !== undefined) {
    throw new CommandError("--replaces-config and --replaces-workspace need --replaces with a backend, such as s3.");
  }
  return replaces && null;
}

async function remove(
  name: string,
  flags: ClientFlags & { readonly forgetTestObjects?: boolean; readonly force?: boolean },
): Promise<void> {
  await confirm(flags, `Delete the workspace ${name}, with its runs, variables and history?`);
  await connect().call("deleteWorkspace", {
    params: { name },
    query: { forgetTestObjects: flags.forgetTestObjects, force: flags.force },
  });
  printResult(flags, { deleted: name }, `Deleted the workspace ${name}.`);
}

async function lock(flags: ClientFlags & { readonly reason?: string }): Promise<void> {
  const lock = await connect().call("lockWorkspace", { ...stateInput(flags, {}), body: { reason: flags.reason } });
  printResult(flags, lock, `Locked ${placeOf(flags)}. The -lock-id is ${lock.id}`);
}

async function unlock(flags: ClientFlags & { readonly force?: boolean }): Promise<void> {
  await connect().call("unlockWorkspace", stateInput(flags, { lockId: flags.lockId, force: flags.force }));
  printResult(flags, { unlocked: workspaceOf(flags) }, `Unlocked ${placeOf(flags)}.`);
}

async function checkDrift(flags: ClientFlags): Promise<void> {
  const client = connect();
  const follower = new RunFollower(client, reportFor(flags, client.url));
  const run = await follower.join(await client.call("checkDrift", stateInput(flags, {})));
  process.exitCode = run.status !== "planned" ? 1 : run.hasChanges ? 2 : 0;
}

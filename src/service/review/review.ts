/** Gathers what an approver must know of a plan besides its changes. */
import { posix } from "node:path";
import type { ShownCommand } from "../../engine/render/commands.js";
import type { Review } from "../api/schemas/review.js";
import { ifPlanKept, withSavedPlan } from "../runs/saved-plans.js";
import type { Services } from "../services.js";
import { secretTexts } from "../state/views.js";
import { dialectOf, type RunRecord } from "../store/run-record.js";
import { getRun, listRuns } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { getWorkspace } from "../store/workspaces.js";
import { decodeInTurn, isLarge, withDecoded } from "../views/decoded.js";
import type { Asker } from "../views/line.js";
import { baseOf, caveatOn } from "./base.js";
import { bundleGone, bundleInput } from "./bundle-input.js";
import { namedInputs } from "./inputs.js";
import { maskerOf } from "./masking.js";
import { type Pins, pinChanges } from "./pins.js";
import type { PlanFacts } from "./plan-facts.js";
import { visibleName, visibleText, visibleTexts } from "./visible.js";

export interface ReviewQuery {
  /** The reader may see the values in variable files, and the files that are not configuration. */
  readonly reveal: boolean;
  readonly diff: boolean;
  readonly path?: string | undefined;
}

/** How long short diffs are searched for. Other requests wait for whatever is done on the API's own thread. */
const SEARCH_MILLISECONDS = { onThread: 5000, inPlace: 100 };

export async function reviewRun(
  { store, settings }: Services,
  asker: Asker,
  runId: string,
  query: ReviewQuery,
): Promise<Review> {
  const facts = await factsOf(store, asker, runId);
  const run = await getRun(store, runId);
  const workspace = await getWorkspace(store, run.workspace);
  const found = await baseOf(store, run);
  const base = typeof found === "string" ? undefined : found;
  // The base's plan knows the secrets of the lines that have been removed.
  const masksDiffs = query.diff && !query.reveal;
  const baseFacts =
    base && (masksDiffs || !base.outcome.pins) ? await ifPlanKept(factsOf(store, asker, base.id)) : undefined;
  const secrets = [...(await secretTexts(store, workspace)), ...facts.secrets, ...(baseFacts?.secrets ?? [])];

  const [bundle, baseBundle] = [
    await bundleInput(store, run.bundleId),
    base && (await bundleInput(store, base.bundleId)),
  ];
  if (bundle === undefined) throw bundleGone();
  const inputs = baseBundle ? [bundle, baseBundle] : [bundle];
  const compared = await withDecoded(decodeInTurn(asker, run.workspace, "sources", inputs), (sources) =>
    sources.call("files", {
      layout: run.options,
      baseLayout: baseBundle && base?.options,
      secrets: query.reveal ? undefined : secrets,
      path: query.path,
      withDiffs: query.diff,
      maxBytes: settings.maxReviewBytes,
      milliseconds: isLarge(inputs) ? SEARCH_MILLISECONDS.onThread : SEARCH_MILLISECONDS.inPlace,
    }),
  );
  const status = typeof found === "string" ? found : baseBundle ? "compared" : "removed";
  const isBlind = status === "removed" || status === "unknown";
  const basePins = found === "none" ? { providers: [], modules: [] } : base && pinsOfBase(base, baseFacts);
  const { env, variables, providerInputs } = await namedInputs(store, run, workspace);
  const mask = query.reveal ? (text: string) => text : maskerOf(secrets);
  const review: Omit<Review, "notices"> = {
    base: { status, run: base?.id ?? null },
    newerRun: await newerWaitingPlan(store, run),
    revealed: query.reveal,
    files: isBlind ? compared.map((file) => ({ ...file, status: "unknown" as const })) : compared,
    writtenFiles: facts.writtenFiles.map(visibleName),
    commands: facts.commands?.map((command) => shownSafely(command, mask)) ?? null,
    env: env.map(({ name }) => name),
    inputs: { env, variables },
    providers: pinChanges(basePins?.providers, facts.pins.providers).map(({ name, ...change }) => ({
      source: name,
      ...change,
    })),
    modules: pinChanges(basePins?.modules, facts.pins.modules).map(({ name, ...change }) => ({
      call: name,
      ...change,
    })),
    source: run.author.source ? visibleTexts(run.author.source) : null,
    labels: visibleTexts(run.options.labels),
    options: optionsOf(run, providerInputs),
  };
  return { ...review, notices: noticesOn(review, run, base) };
}

function factsOf(store: Store, asker: Asker, runId: string): Promise<PlanFacts> {
  return withSavedPlan(store, asker, runId, (plan) => plan.call("reviewFacts"));
}

/** Of a run that an earlier release planned, only the providers' versions outlast the plan. */
function pinsOfBase({ outcome }: RunRecord, facts: PlanFacts | undefined): Partial<Pins> {
  const providers: Pins["providers"] = outcome.providers.map(({ source, version }) => [
    visibleName(source),
    { version: visibleName(version), host: null, checksum: null },
  ]);
  return outcome.pins ?? facts?.pins ?? { providers };
}

function shownSafely(command: ShownCommand, mask: (text: string) => string): ShownCommand {
  return {
    ...command,
    address: visibleName(command.address),
    kind: visibleName(command.kind),
    file: visibleName(command.file),
    command: visibleText(mask(command.command)),
    arguments: command.arguments.map(({ name, value }) => ({
      name: visibleName(name),
      value: visibleText(mask(value)),
    })),
  };
}

function optionsOf({ options }: RunRecord, providerInputs: boolean): Review["options"] {
  const { mode, refresh, upgrade, forget, deployment = null } = options;
  return {
    mode,
    directory: visibleName(options.directory),
    dialect: dialectOf({ options }),
    deployment,
    varFiles: options.varFiles.map(visibleName),
    targets: options.targets.map(visibleName),
    excludes: options.excludes.map(visibleName),
    invoke: (options.invoke ?? []).map(visibleName),
    replace: options.replace.map(visibleName),
    refresh,
    upgrade,
    forget,
    providerInputs,
  };
}

/** After two merges two plans wait, and whoever approves the older one leaves the workspace behind its repository. */
async function newerWaitingPlan(store: Store, run: RunRecord): Promise<string | null> {
  if (run.status !== "planned" || run.speculative) return null;
  const [newest] = (await listRuns(store, { within: { stateId: run.stateId }, waiting: true }, { limit: 1 })).items;
  return newest !== undefined && Number(newest.number) > Number(run.number) ? newest.id : null;
}

/** Whatever keeps the review from telling the whole story. */
function noticesOn(review: Omit<Review, "notices">, run: RunRecord, base: RunRecord | undefined): string[] {
  const count = (omitted: string): number => review.files.filter((file) => file.omitted === omitted).length;
  const directoryOf = ({ options }: RunRecord): string => visibleName(posix.join(options.directory, "."));
  const notices = [
    review.newerRun !== null &&
      `A newer plan waits too, that of the run ${review.newerRun}. Applying this one makes it stale.`,
    review.base.status === "none" && "Nothing had been applied before this plan, so every file is new.",
    review.base.status === "removed" &&
      "The bundle that was applied before this plan has been removed after PLINTH_RETENTION_DAYS, so each file is shown whole.",
    review.base.status === "unknown" &&
      "An earlier release made this plan, and did not record which apply came before it, so each file is shown whole.",
    base && caveatOn(base),
    base &&
      directoryOf(base) !== directoryOf(run) &&
      `The root module is in "${directoryOf(run)}", and was in "${directoryOf(base)}". Files are compared by their paths from there.`,
    base &&
      dialectOf(base) !== dialectOf(run) &&
      `The dialect is "${dialectOf(run)}", and was "${dialectOf(base)}". Files that have not changed may mean something else.`,
    review.commands === null &&
      "The plan has no list of its commands, as earlier releases made none. Its apply may run any. Plan again to see them.",
    count("too_large") > 0 &&
      `Some diffs do not fit in PLINTH_MAX_REVIEW_KB, and are left out: ${count("too_large")}. Ask for each by its path.`,
  ];
  return notices.filter((notice) => typeof notice === "string");
}

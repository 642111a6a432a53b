/**
 * `plinth plan --comment`: the minimal plan first, since it is quick, and then the full one in its place.
 *
 * The jobs of two commits may run at once, and in any order. The service lets the preview that comes last cancel the
 * other, and the comment is the last writer's. So a job asks the host for the head before each preview and each write.
 */
import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import type { ChangesetFlags } from "../changesets/flags.js";
import { submitChangeset } from "../changesets/follow.js";
import { type PreparedChangeset, prepareChangeset } from "../changesets/prepare.js";
import { type ChangesetReport, changesetReport, silentReport } from "../changesets/report.js";
import { changesetLink } from "../changesets/show.js";
import { CommandError } from "../command-error.js";
import { onStopSignal } from "../signals.js";
import { printNote } from "../terminal.js";
import type { PullRequest } from "./host.js";
import { HostError } from "./host-api.js";
import { MOST_PREVIEWS } from "./kept-comment.js";
import { link } from "./markdown.js";
import { outcomeOf } from "./outcome.js";
import { Publisher } from "./publisher.js";
import { approvalsOf, byStanding, type Claim, isReviewable, readPreviews } from "./reviewed.js";
import { changesetMarkdown, failureMarkdown, shortCommit } from "./summary.js";

/** How often the head's preview is made again after an older commit's job has canceled it. */
const MOST_REPEATS = 2;

/** `conclude` is told of the last preview, whatever becomes of the comment. */
export async function planPullRequest(
  client: Client,
  directory: string,
  flags: ChangesetFlags,
  conclude: (changeset: Changeset, prepared: PreparedChangeset) => Promise<void>,
): Promise<void> {
  const publisher = new Publisher(process.env, flags.commentName);
  const { pullRequest, repository, commit, event } = publisher.job;
  if (pullRequest === undefined) {
    throw new CommandError(
      `\`plinth plan --comment\` needs a job of the event \`pull_request\`, or on GitLab a merge request pipeline. This job's is \`${event}\`.`,
    );
  }
  const job = new PlanJob(client, publisher, { repository, number: pullRequest.number, commit });
  await job.begin();
  const planning = async (): Promise<[Changeset, PreparedChangeset]> => {
    const prepared = await prepareChangeset(client, directory, flags);
    return [await job.plan(prepared, changesetReport(flags, client)), prepared];
  };
  await conclude(...(await planning().catch((error: unknown) => job.fail(error))));
  publisher.finish(job.text);
}

class PlanJob {
  /** The last text that was meant for the comment. */
  text = "";
  /** What the comment has shown of this commit, the reviewed one last. */
  private earlier: Changeset[] = [];
  private statusUrl: string;

  constructor(
    private readonly client: Client,
    private readonly publisher: Publisher,
    private readonly claim: Claim,
  ) {
    this.statusUrl = `${client.url}/`;
  }

  async begin(): Promise<void> {
    await this.checkHead();
    await this.publisher.setStatus({ state: "running", description: "Planning", url: this.statusUrl });
    const { number, commit } = this.claim;
    const shown = await this.publisher.attempt("comment", async () => {
      const comment = await this.publisher.readComment(number);
      const previews = comment.previewsOf(commit);
      // An older commit's plan must not pass for this one's. A new comment waits for a plan, since it sends mail.
      if (comment.exists && previews.length === 0 && (await this.isHead())) {
        await comment.write({ commit, previews }, `### Planning ${shortCommit(commit)}\n`);
      }
      return previews;
    });
    this.earlier = byStanding(await readPreviews(this.client, this.publisher.job, this.claim, shown ?? []));
  }

  async plan(prepared: PreparedChangeset, report: ChangesetReport): Promise<Changeset> {
    const { refresh = true, workspaces } = prepared.request;
    // A job that is run again must not put a lesser plan in the place of a full one.
    const hasFull = this.earlier.some((preview) => preview.refresh === true);
    if (refresh === true && !hasFull && workspaces.some(({ onlyAsReader }) => !onlyAsReader)) {
      await this.planMinimal(prepared);
    }
    const changeset = await this.preview(prepared, refresh, report);
    await this.show(changeset, prepared, this.remarkOnApprovals());
    await this.publisher.setStatus({ ...outcomeOf(changeset), url: this.statusUrl });
    return changeset;
  }

  /** Tells the pull request, and throws the error on. */
  async fail(error: unknown): Promise<never> {
    await this.write(failureMarkdown(`No plan of ${shortCommit(this.claim.commit)}`, error), undefined);
    const description = error instanceof OutdatedError ? "Not planned: it is no longer the head" : "Plan failed";
    await this.publisher.setStatus({ state: "failure", description, url: this.statusUrl });
    throw error;
  }

  private async planMinimal(prepared: PreparedChangeset): Promise<void> {
    let isStopped = false;
    const restoreSignals = onStopSignal(() => {
      isStopped = true;
    });
    const minimal = await this.preview(prepared, "minimal", silentReport).finally(restoreSignals);
    if (isStopped || minimal.status === "canceled") throw new CommandError("The plan was canceled.");
    await this.show(minimal, prepared, ["**The full plan is being made, and will replace this one. Approve that.**"]);
    printNote(`The minimal plan is at ${this.statusUrl}. The full one follows.`);
  }

  private async preview(
    prepared: PreparedChangeset,
    refresh: Changeset["refresh"],
    report: ChangesetReport,
  ): Promise<Changeset> {
    let pull = await this.checkHead();
    for (let repeats = 0; ; repeats++) {
      const pullRequest = pull && { ...this.claim, url: pull.url };
      const extra = { operation: "plan", refresh, pullRequest } as const;
      const changeset = await submitChangeset(this.client, prepared, extra, { report });
      this.statusUrl = changesetLink(this.client.url, changeset);
      if (changeset.supersededBy === null || repeats >= MOST_REPEATS) return changeset;
      // An older job may have looked just before the push, and posted just after this one.
      pull = await this.checkHead();
    }
  }

  private remarkOnApprovals(): string[] {
    const reviewed = this.earlier.at(-1);
    if (reviewed === undefined || approvalsOf(reviewed) === 0) return [];
    const earlier = link("An earlier preview", changesetLink(this.client.url, reviewed));
    return [`${earlier} of this commit has approvals. The merge goes by that one, unless this one gets as many.`];
  }

  private async show(changeset: Changeset, { notes }: PreparedChangeset, remarks: readonly string[]): Promise<void> {
    const text = await changesetMarkdown(this.client, changeset, { bytes: this.publisher.bytes, notes, remarks });
    await this.write(text, isReviewable(changeset) ? changeset.id : undefined);
  }

  private async write(text: string, preview: string | undefined): Promise<void> {
    const { number, commit } = this.claim;
    this.text = text;
    await this.publisher.attempt("comment", async () => {
      const comment = await this.publisher.readComment(number);
      const all = [...new Set([...comment.previewsOf(commit), ...(preview === undefined ? [] : [preview])])];
      const reviewed = this.earlier.at(-1)?.id;
      const previews = all.filter((id, index) => id === reviewed || index > all.length - MOST_PREVIEWS);
      // After the merge the comment is the record of what was shown before it.
      if (await this.isHead()) await comment.write({ commit, previews }, text);
      else printNote("The pull request has moved on, so its comment is left as it is.", "yellow");
    });
  }

  private async isHead(): Promise<boolean> {
    const { state, head } = await this.publisher.job.host.pullRequest(this.claim.number);
    return state === "open" && head === this.claim.commit;
  }

  /** Undefined for a fork's job that may not even read. Its previews then claim no pull request, and cancel nothing. */
  private async checkHead(): Promise<PullRequest | undefined> {
    const { host, pullRequest } = this.publisher.job;
    const { number, commit } = this.claim;
    const pull = await this.publisher
      .read(() => host.pullRequest(number))
      .catch((error: unknown) => {
        if (pullRequest?.isFromFork && error instanceof HostError && error.isDenial) return undefined;
        throw error;
      });
    if (pull === undefined || (pull.state === "open" && pull.head === commit)) return pull;
    const reason = pull.state === "open" ? `has the newer commit ${pull.head}` : `is ${pull.state}`;
    throw new OutdatedError(`This job is for ${commit}, but the pull request ${reason}. So the job stops here.`);
  }
}

class OutdatedError extends CommandError {}

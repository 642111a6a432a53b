// `plinth apply --comment`: applies a merged commit as its pull request was reviewed, and tells the pull request.
import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import type { ChangesetFlags } from "../changesets/flags.js";
import { submitChangeset } from "../changesets/follow.js";
import { prepareChangeset } from "../changesets/prepare.js";
import { changesetReport } from "../changesets/report.js";
import { changesetLink } from "../changesets/show.js";
import { take } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { print, printNote } from "../terminal.js";
import type { PullRequest } from "./host.js";
import { link } from "./markdown.js";
import { outcomeOf } from "./outcome.js";
import { Publisher } from "./publisher.js";
import { byStanding, readPreviews } from "./reviewed.js";
import { changesetMarkdown, failureMarkdown, shortCommit } from "./summary.js";

export async function applyPullRequest(client: Client, directory: string, flags: ChangesetFlags): Promise<void> {
  const publisher = new Publisher(process.env, flags.commentName);
  const { host, commit, branch, event } = publisher.job;
  if (branch === undefined) {
    throw new CommandError(
      `\`plinth apply --comment\` needs a job for the branch that a pull request was merged into. This job, of the event \`${event}\`, is for no branch.`,
    );
  }
  // One that was merged into another branch was not reviewed for this one.
  const pull = (await publisher.read(() => host.mergedAs(commit))).find(({ base }) => base === branch);
  const job = new ApplyJob(client, publisher, pull);
  await job.apply(directory, flags).catch((error: unknown) => job.fail(error));
  publisher.finish(job.text);
}

class ApplyJob {
  /** The last text that was meant for the comment. */
  text = "";
  private changesetId: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly publisher: Publisher,
    private readonly pull: PullRequest | undefined,
  ) {}

  async apply(directory: string, flags: ChangesetFlags): Promise<void> {
    const { client, publisher, pull } = this;
    const reviewed = flags.reviewed ?? (await this.findReviewed());
    const prepared = await prepareChangeset(client, directory, { ...flags, reviewed });
    if (reviewed === undefined) {
      if (prepared.request.workspaces.some(({ onlyAsReader }) => !onlyAsReader)) throw await this.unreviewed();
      const description = "No workspace is affected";
      if (!flags.json) print(`${description}, so there is nothing to apply.`);
      return publisher.setStatus({ state: "success", description, url: this.url });
    }
    printNote(`Applying what was reviewed at ${changesetLink(client.url, { id: reviewed })}`);
    const { repository, commit } = publisher.job;
    const pullRequest = pull && { repository, number: pull.number, commit, url: pull.url };
    const show = async (changeset: Changeset): Promise<void> => {
      this.changesetId = changeset.id;
      const remarks = [
        `Each plan is compared with ${link("the reviewed one", changesetLink(client.url, { id: reviewed }))}.`,
      ];
      const options = { bytes: publisher.bytes, notes: prepared.notes, remarks };
      await this.write(await changesetMarkdown(client, changeset, options));
    };
    let shownStatus: Changeset["status"] | undefined;
    const changeset = await submitChangeset(
      client,
      prepared,
      { operation: "apply", reviewed, pullRequest },
      {
        report: changesetReport(flags, client),
        wait: flags.wait,
        // Not for each workspace: the hosts limit how often a token may write.
        onChange: async (changed) => {
          if (changed.status === shownStatus || (changed.settled && !(changed.status === "waiting" && flags.wait)))
            return;
          shownStatus = changed.status;
          await show(changed);
          await publisher.setStatus({ ...outcomeOf(changed), state: "running", url: this.url });
        },
      },
    );
    process.exitCode = changeset.status === "applied" ? 0 : 1;
    await show(changeset);
    await publisher.setStatus({ ...outcomeOf(changeset), url: this.url });
  }

  /** Tells the pull request, and throws the error on. */
  async fail(error: unknown): Promise<never> {
    const description = this.changesetId === undefined ? "Nothing was applied" : "The job has lost track of the apply";
    await this.write(failureMarkdown(`${description}: ${shortCommit(this.publisher.job.commit)}`, error));
    await this.publisher.setStatus({ state: "failure", description, url: this.url });
    throw error;
  }

  private get url(): string {
    return this.changesetId === undefined
      ? `${this.client.url}/`
      : changesetLink(this.client.url, { id: this.changesetId });
  }

  private async findReviewed(): Promise<string | undefined> {
    const { client, publisher, pull } = this;
    if (pull === undefined) return undefined;
    const shown = (await publisher.read(() => publisher.readComment(pull.number))).previewsOf(pull.head);
    const claim = { repository: publisher.job.repository, number: pull.number, commit: pull.head };
    return byStanding(await readPreviews(client, publisher.job, claim, shown)).at(-1)?.id;
  }

  private async unreviewed(): Promise<CommandError> {
    const { client, pull } = this;
    const { repository, commit, branch } = this.publisher.job;
    const remedy =
      "To apply it, make a preview with `plinth plan --all`, read it, and run `plinth apply --reviewed ID`.";
    if (pull === undefined) {
      return new CommandError(`Nothing is applied: no pull request was merged into ${branch} as ${commit}. ${remedy}`);
    }
    const query = { repository, pullRequest: pull.number, commit: pull.head };
    const claims = (await take(client.items("listChangesets", { query }), 20)).filter(
      ({ operation }) => operation === "plan",
    );
    const others = claims.slice(0, 3).map(({ id, createdBy }) => `${id} by ${createdBy}`);
    return new CommandError(
      `Nothing is applied: no comment of this job's account has shown a preview of ${pull.head}, the last commit of ${pull.url}, that the service still has. ` +
        (others.length > 0 ? `Previews that only claim to be of it do not count: ${others.join(", ")}. ` : "") +
        remedy,
    );
  }

  /** The comment keeps naming its previews, so that this job can be run again. */
  private async write(text: string): Promise<void> {
    const { publisher, pull } = this;
    this.text = text;
    if (pull === undefined) return;
    await publisher.attempt("comment", async () => {
      const comment = await publisher.readComment(pull.number);
      await comment.write({ commit: pull.head, previews: comment.previewsOf(pull.head) }, text);
    });
  }
}

import { appendFileSync } from "node:fs";
import { readText, type Variables } from "../../base/setting-reader.js";
import { CommandError } from "../command-error.js";
import { printNote } from "../terminal.js";
import type { CommitStatus, Job } from "./host.js";
import { HostError } from "./host-api.js";
import { readJob } from "./job.js";
import { KeptComment, MARKER_BYTES } from "./kept-comment.js";
import { Patience } from "./patience.js";

/**
 * What one command does on the code host.
 *
 * A write that fails interrupts no plan and no apply. It is told at the end, unless a later one has made up for it.
 */
export class Publisher {
  readonly job: Job;
  /** Of the comment and of the status. */
  readonly name: string;
  private readonly patience: Patience;
  private readonly failures = new Map<"comment" | "commit status", HostError>();

  constructor(
    private readonly env: Variables,
    name: string | undefined,
  ) {
    this.job = readJob(env);
    this.name = name === undefined ? "plinth" : `plinth/${name}`;
    this.patience = new Patience(env);
  }

  /** The room for a comment's text. */
  get bytes(): number {
    return this.job.host.commentBytes - MARKER_BYTES;
  }

  /** For what the command cannot go on without. */
  async read<Result>(task: () => Promise<Result>): Promise<Result> {
    try {
      return await this.patience.keepTrying(task);
    } catch (error) {
      if (!(error instanceof HostError && error.isDenial)) throw error;
      throw new HostError(`${error.message} ${this.job.host.tokenAdvice}`, error);
    }
  }

  readComment(number: number): Promise<KeptComment> {
    return KeptComment.read(this.job.host, number, this.name);
  }

  /** Undefined if it has failed. */
  async attempt<Result>(what: "comment" | "commit status", task: () => Promise<Result>): Promise<Result | undefined> {
    try {
      const result = await this.patience.keepTrying(task);
      this.failures.delete(what);
      return result;
    } catch (error) {
      if (!(error instanceof HostError)) throw error;
      this.failures.set(what, error);
      return undefined;
    }
  }

  async setStatus(status: Omit<CommitStatus, "name">): Promise<void> {
    const { host, commit } = this.job;
    await this.attempt("commit status", () => host.setStatus(commit, { ...status, name: this.name }));
  }

  /** Throws if a write has failed, unless that is to be expected of a fork's token. `text` is the last comment's. */
  finish(text: string): void {
    if (this.failures.size === 0) return;
    const jobSummary = this.failures.has("comment") ? readText(this.env, "GITHUB_STEP_SUMMARY") : undefined;
    if (jobSummary !== undefined) appendFileSync(jobSummary, text);
    const errors = [...this.failures.values()];
    const lead = `The ${[...this.failures.keys()].join(" and the ")} could not be written.`;
    const where = `The result is in this job's ${jobSummary === undefined ? "log" : "log and summary"}.`;
    if (this.job.pullRequest?.isFromFork && errors.every(({ isDenial }) => isDenial)) {
      // Gitea lets it comment, but set no status.
      const merge = this.failures.has("comment") ? " Its merge will apply nothing by itself." : "";
      printNote(
        `${lead} The pull request is from a fork, whose job has a read-only token or none. ${where}${merge}`,
        "yellow",
      );
      return;
    }
    const advice = errors.some(({ isDenial }) => isDenial) ? [this.job.host.tokenAdvice] : [];
    throw new CommandError([lead, ...new Set(errors.map(({ message }) => message)), ...advice, where].join(" "));
  }
}

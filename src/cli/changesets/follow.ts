// Accompanies a changeset until it is settled, and cancels it on Ctrl-C.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.js";
import { ApiError, ConnectionError } from "../../client/errors.js";
import type { Changeset } from "../../client/schema.js";
import { unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import type { WaitFlags } from "../run-follower.js";
import { onStopSignal } from "../signals.js";
import { printNote } from "../terminal.js";
import type { ChangesetRequest, PreparedChangeset } from "./prepare.js";
import type { ChangesetReport } from "./report.js";

export interface FollowOptions extends WaitFlags {
  readonly report: ChangesetReport;
  /** Hears of the changeset when it is made, and whenever it or one of its workspaces has a new status. */
  readonly onChange?: (changeset: Changeset) => Promise<void>;
}

const LOOK_SECONDS = 1;

/** `extra` wins over the prepared request, so one upload can serve a preview and then its apply. */
export function submitChangeset(
  client: Client,
  { request, bundle }: PreparedChangeset,
  extra: Partial<ChangesetRequest>,
  options: FollowOptions,
): Promise<Changeset> {
  return new ChangesetFollower(client, options, true).follow(() =>
    client.call("createChangeset", {
      headers: { "idempotency-key": crypto.randomUUID() },
      form: { options: { ...request, ...extra }, bundle: new Blob([bundle]) },
    }),
  );
}

export class ChangesetFollower {
  private interruptions = 0;
  private latest: Changeset | undefined;

  /** Only a changeset that the command `owns`, having submitted or resumed it, is canceled by Ctrl-C. */
  constructor(
    private readonly client: Client,
    private readonly options: FollowOptions,
    private readonly owns: boolean,
  ) {}

  /** The changeset may exist before `first` has given its id, so a signal is kept until then. */
  async follow(first: () => Promise<Changeset>): Promise<Changeset> {
    const { report } = this.options;
    const restoreSignals = onStopSignal(() => this.interrupt());
    try {
      let changeset = await first();
      report.started(changeset);
      if (this.interruptions > 0) this.cancel(changeset);
      let deadline: number | undefined;
      for (;;) {
        await this.show(changeset);
        if (changeset.settled) {
          deadline ??= Date.now() + (this.options.wait ?? 0) * 1000;
          if (changeset.status !== "waiting" || Date.now() >= deadline) break;
          report.awaitsApproval(changeset);
          await sleep(LOOK_SECONDS * 1000);
        }
        const input = { params: { changesetId: changeset.id }, query: { wait: LOOK_SECONDS } };
        changeset = await this.client.call("getChangeset", input);
      }
      report.resting();
      report.finished(changeset);
      return changeset;
    } catch (error) {
      report.resting();
      const isAway = error instanceof ConnectionError || (error instanceof ApiError && error.status >= 500);
      if (!isAway || !this.latest) throw error;
      const remedy = `The changeset may be going on. Follow it with: plinth changesets watch ${this.latest.id}`;
      throw new CommandError(`${error.message} ${remedy}`, { cause: error });
    } finally {
      restoreSignals();
    }
  }

  private async show(changeset: Changeset): Promise<void> {
    const outline = ({ status, runs }: Changeset): string =>
      JSON.stringify([status, runs.map((row) => [row.workspace, row.runId, row.status])]);
    const isNews = !this.latest || outline(this.latest) !== outline(changeset);
    this.latest = changeset;
    await this.options.report.progress(changeset);
    if (isNews) await this.options.onChange?.(changeset);
  }

  /** The first signal cancels, the second kills, and the third leaves the changeset to itself. */
  private interrupt(): void {
    this.interruptions++;
    if (!this.owns || this.interruptions > (this.latest ? 2 : 1)) {
      this.options.report.resting();
      printNote(this.owns ? "\nLeaving. The changeset may be going on." : "\nThe changeset is left as it is.");
      process.exit(1);
    }
    printNote(
      this.interruptions > 1
        ? "\nKilling its runs."
        : "\nCanceling once the operations in flight end. Ctrl-C again kills them.",
    );
    if (this.latest) this.cancel(this.latest);
  }

  private cancel({ id, runs }: Changeset): void {
    const running = runs.flatMap(({ status, runId }) => (status === "running" && runId !== null ? runId : []));
    const requests: Promise<unknown>[] =
      this.interruptions > 1
        ? running.map((runId) =>
            unless(
              "wrong_run_status",
              this.client.call("cancelRun", { params: { runId }, body: { force: true }, repeatable: true }),
            ),
          )
        : [
            unless(
              "wrong_changeset_status",
              this.client.call("cancelChangeset", { params: { changesetId: id }, repeatable: true }),
            ),
          ];
    Promise.all(requests).catch((error: Error) => {
      printNote(`The changeset could not be canceled: ${error.message}`);
    });
  }
}

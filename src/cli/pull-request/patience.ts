import { setTimeout as sleep } from "node:timers/promises";
import { readInteger, type Variables } from "../../base/setting-reader.js";
import { printNote } from "../terminal.js";
import { HostError } from "./host-api.js";

const MOST_RETRIES = 5;
const FIRST_WAIT_MS = 250;

/**
 * Waits out a host's rate limits and short outages, up to a total for the whole command.
 *
 * It repeats a whole task and never one request. A task such as "if this is still the head, and there is no comment,
 * add one" must look again after a wait: a newer commit may have come, or the request whose reply was lost may have worked.
 */
export class Patience {
  private leftMs: number;

  constructor(env: Variables) {
    this.leftMs = readInteger(env, "PLINTH_COMMENT_WAIT_SECONDS", 300, 0, 86_400) * 1000;
  }

  async keepTrying<Result>(task: () => Promise<Result>): Promise<Result> {
    for (let retry = 0; ; retry++) {
      try {
        return await task();
      } catch (error) {
        if (!(error instanceof HostError) || error.retryInMs === undefined || retry >= MOST_RETRIES) throw error;
        const waitMs = Math.max(error.retryInMs, FIRST_WAIT_MS * 2 ** retry);
        const wait = `${Math.ceil(waitMs / 1000)} s`;
        // To ask before the time that the host has named can get the token banned.
        if (waitMs > this.leftMs) {
          throw new HostError(`${error.message} To wait ${wait} for it would exceed PLINTH_COMMENT_WAIT_SECONDS.`);
        }
        this.leftMs -= waitMs;
        printNote(`${error.message} Trying again in ${wait}.`, "yellow");
        await sleep(waitMs);
      }
    }
  }
}

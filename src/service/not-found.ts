import { Refusal, type RefusalCode } from "./refusal.js";

/** A refusal whose remedy names a route. The reason is kept apart, for a client that has a remedy of its own. */
export class NotFound extends Refusal {
  constructor(code: RefusalCode, reason: string, remedy: string) {
    super(code, `${reason} ${remedy}`, reason);
  }
}

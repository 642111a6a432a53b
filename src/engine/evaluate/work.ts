import { rangeOfPath } from "../../language/expressions/range-of-path.js";
import type { Body } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import type { DiagnosticCode } from "../../language/syntax/diagnostic-codes.js";
import type { Range } from "../../language/syntax/source.js";
import { isSecret } from "../../language/values/marks.js";
import { formatPath, type Path } from "../../language/values/path.js";
import { containsMarks, type Value } from "../../language/values/value.js";
import { walk } from "../../language/values/walk.js";
import { type DeferralReason, ProviderFailure, ProviderGone, type Reply } from "../../providers/provider.js";
import { Secrets } from "../../providers/redaction/secrets.js";
import { INFINITY_REMEDY, pathOfInfinity } from "../objects/infinity.js";
import type { Problem } from "../objects/problem.js";
import { canceledRun } from "./diagnostic-log.js";

/** Unwinds a piece of work whose errors are already among its diagnostics. */
class Abandoned extends Error {}
const abandoned = new Abandoned();

/** One piece of work on one object. It gathers the diagnostics, and ends early once it has failed. */
export class Work {
  readonly diagnostics: Diagnostic[] = [];
  /** The source of the provider that is being called. */
  provider = "";
  /** Why the work has to wait for a later round, if it does. */
  deferred: DeferralReason | undefined;
  /** A call was not made, because the provider had ended before it. */
  foundProviderGone = false;
  /** Most work has nothing to conceal, so these are searched for their secrets only when there is a message. */
  private readonly sent: Value[] = [];
  private secrets: Secrets | undefined;
  private skipped = false;

  constructor(
    readonly address: string,
    private readonly block: { readonly range: Range; readonly body?: Body } | undefined,
  ) {}

  get failed(): boolean {
    return this.skipped || hasErrors(this.diagnostics);
  }

  /** The task's result, or nothing if it ended early. */
  async attempt<T>(task: () => Promise<T>): Promise<T | undefined> {
    try {
      return await task();
    } catch (error) {
      if (error instanceof ProviderFailure) {
        this.foundProviderGone ||= error instanceof ProviderGone;
        const detail = `The provider ${this.provider} failed while working on ${this.address}: ${error.message}`;
        this.error("provider_failed", "Provider failed", this.conceal(detail));
      } else if (error !== abandoned) throw error;
      return undefined;
    }
  }

  stopIfFailed(): void {
    if (this.failed || this.deferred) throw abandoned;
  }

  /** Ends the work for a cause that is reported elsewhere. */
  skip(): never {
    this.skipped = true;
    throw abandoned;
  }

  cancel(): never {
    this.diagnostics.push(canceledRun);
    throw abandoned;
  }

  defer(reason: DeferralReason): never {
    this.deferred = reason;
    throw abandoned;
  }

  error(code: DiagnosticCode, summary: string, detail: string, subject: Range | undefined = this.block?.range): void {
    this.diagnostics.push({ ...errorAt(subject, code, summary, detail), address: this.address });
  }

  fail(code: DiagnosticCode, summary: string, detail: string, subject?: Range): never {
    this.error(code, summary, detail, subject);
    throw abandoned;
  }

  /** Notes a value that a provider is about to see, so that its messages cannot repeat the secret parts. */
  protect(value: Value): void {
    if (containsMarks(value)) this.sent.push(value);
  }

  note({ diagnostics, deferred }: Reply): void {
    for (const { severity, code, summary, detail, path } of diagnostics) {
      const message = { summary: this.conceal(summary), detail: this.conceal(detail) };
      this.diagnostics.push({ severity, code, ...message, subject: this.rangeOf(path), address: this.address });
    }
    this.deferred ??= deferred;
  }

  /** Takes over what other work on the same object has found, and ends as that did. */
  adopt(other: Work): void {
    this.diagnostics.push(...other.diagnostics);
    this.deferred ??= other.deferred;
    this.stopIfFailed();
  }

  /** Notes a reply, and ends the work if it holds an error. */
  accept<R extends Reply>(reply: R): R {
    this.note(reply);
    this.stopIfFailed();
    return reply;
  }

  /** Fails before an object is made that could not be stored afterwards. */
  refuseInfinity(object: Value): void {
    const path = pathOfInfinity(object);
    if (!path) return;
    const detail = `There is an infinite number in ${formatPath(path, this.address)}. ${INFINITY_REMEDY}`;
    this.fail("infinite_number", "Value cannot be stored", this.conceal(detail), this.rangeOf(path));
  }

  /** Reports the ways in which a provider broke the protocol. */
  blameProvider(
    code: DiagnosticCode,
    summary: string,
    problems: readonly Problem[],
    cause = "This is a fault in the provider.",
  ): void {
    for (const { path, message } of problems) {
      const fault = `${formatPath(path) || "the object"} ${message}`;
      const detail = `For ${this.address}, the provider ${this.provider} gave a result in which ${fault}. ${cause}`;
      this.error(code, summary, this.conceal(detail));
    }
  }

  rangeOf(path: Path | undefined): Range | undefined {
    return (path && this.block?.body && rangeOfPath(this.block.body, path)) || this.block?.range;
  }

  conceal(text: string): string {
    const collect = (part: Value): true => {
      this.secrets ??= new Secrets();
      if (part.kind === "string") this.secrets.add(part.value);
      return true;
    };
    for (const value of this.sent.splice(0)) {
      walk(value, (part) => {
        if (!isSecret(part.marks)) return containsMarks(part);
        walk(part, collect);
        return false;
      });
    }
    return this.secrets?.hide(text) ?? text;
  }
}

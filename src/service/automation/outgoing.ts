// The requests that the service makes to a URL that an admin has given: those of webhooks and of outside checks.
import type { HttpClient } from "../../base/http-client.js";
import { HttpError } from "../../base/http-error.js";
import { messageOf } from "../../base/thrown.js";
import { isAllowedOrigin } from "../origins.js";
import { InvalidField, Refusal } from "../refusal.js";
import type { Settings } from "../settings.js";
import type { AttemptResult } from "../store/deliveries.js";

const receivers = {
  webhook: { field: "url", code: "webhook_host_not_allowed", plural: "Webhooks" },
  check: { field: "check.url", code: "check_host_not_allowed", plural: "Outside checks" },
} as const;
type Receiver = keyof typeof receivers;

/** Throws unless requests may go there. The refusal quotes only the origin, since the rest may be a credential. */
export function allowedUrl({ webhookHosts }: Settings, receiver: Receiver, text: string): URL {
  const { field, code, plural } = receivers[receiver];
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url === undefined || !["https:", "http:"].includes(url.protocol) || url.username + url.password !== "") {
    const detail = `The field "${field}" must be an https or http URL without a user or a password.`;
    throw new InvalidField(field, detail);
  }
  if (isAllowedOrigin(webhookHosts, url)) return url;
  throw new Refusal(
    code,
    `${plural} may not be sent to ${url.origin}. The operator can add it to PLINTH_WEBHOOK_HOSTS.`,
  );
}

export interface Post {
  readonly url: string;
  /** JSON. */
  readonly body: Buffer | string;
  readonly headers: Readonly<Record<string, string>>;
  readonly seconds: number;
}

/** The host is checked again, since the settings may have changed. The body of the answer is never read. */
export async function post(
  client: HttpClient,
  settings: Settings,
  receiver: Receiver,
  { url, body, headers, seconds }: Post,
  stopping: AbortSignal,
): Promise<AttemptResult> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error(`No answer came within ${seconds} s.`)), seconds * 1000);
  const stop = (): void => limit.abort(new Error("The service stopped before the answer came."));
  stopping.addEventListener("abort", stop);
  if (stopping.aborted) stop();
  try {
    const { status, discard } = await client.send({
      url: allowedUrl(settings, receiver, url),
      method: "POST",
      headers: { "content-type": "application/json", "user-agent": "Plinth", ...headers },
      body,
      // The timer above is the limit.
      silenceMs: 0,
      signal: limit.signal,
    });
    discard();
    const ok = status >= 200 && status < 300;
    const remark = status >= 300 && status < 400 ? " Redirects are not followed." : "";
    return { responseStatus: status, error: ok ? null : `The receiver answered ${status}.${remark}` };
  } catch (error) {
    const reason = error instanceof HttpError ? `The request failed: ${error.message}.` : messageOf(error);
    return { responseStatus: null, error: reason };
  } finally {
    clearTimeout(timer);
    stopping.removeEventListener("abort", stop);
  }
}

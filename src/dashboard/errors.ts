import { ApiError, ConnectionError } from "../index.js";

/**
 * Words a failure for a person in a browser.
 *
 * The service's `detail` is for whoever calls the API: `There is no run "x". GET /v1/runs lists the runs.` Where it names
 * a route, a field or a setting, the problem also has a `reason` without them. A form names its own fields, in
 * forms/refusals.ts.
 */
export function describeError(error: Error): string {
  if (error instanceof ConnectionError) return "Cannot reach Plinth. It may be restarting, or you may be offline.";
  if (!(error instanceof ApiError)) return error.message;
  const { code, status, reason, field, message } = error;
  if (code === undefined && status >= 500) return "Plinth is not answering. It may be restarting.";
  if (code === undefined) return `The request was refused before it reached Plinth (HTTP ${status}).`;
  // Outside a form, all that a request holds has come from the page's address or its filters.
  if (field !== undefined) return reason ?? "Something in this page's address or filters is not valid.";
  return reason ?? message;
}

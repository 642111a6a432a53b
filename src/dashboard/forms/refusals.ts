import { ApiError, ConnectionError } from "../../index.js";
import { describeError } from "../errors.js";

/**
 * Words the failure of a form's request for whoever filled it in, and puts the focus on the field at fault.
 *
 * The service says `The field "workspaces.1" is not valid`. The form has a field of that name, labelled "Workspaces",
 * so this gives `Workspaces, item 2, is not valid`.
 */
export function explainFailure(form: HTMLFormElement, error: unknown): unknown {
  if (error instanceof ConnectionError) {
    return new Error(
      `${describeError(error)} The request may have arrived all the same, so look before you try again.`,
    );
  }
  if (!(error instanceof ApiError)) return error;
  const { field, reason, message } = error;
  if (field === undefined) return error;
  const control = [...form.querySelectorAll<HTMLElement>("[data-label]")].find((each) =>
    `${field}.`.startsWith(`${each.getAttribute("name")}.`),
  );
  if (control === undefined) return new Error(reason ?? message);
  control.focus();
  if (reason !== undefined) return error;
  const rest = field.slice(`${control.getAttribute("name")}.`.length);
  const place = /^\d+$/.test(rest) ? `item ${Number(rest) + 1}` : rest;
  // All that comes before the quoted field only says where in a request it is.
  const quoted = `"${field}"`;
  const fault = message.slice(message.indexOf(quoted) + quoted.length);
  return new Error(`${control.dataset.label}${place && `, ${place},`}${plainly(fault)}`);
}

/** The schema's checker speaks in counts and signs. */
function plainly(fault: string): string {
  return fault
    .replace(/have fewer than 1 \w+/, "be empty")
    .replace("must be >=", "must be at least")
    .replace("must be <=", "must be at most");
}

import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { describeError } from "../errors.js";
import { explainFailure } from "../forms/refusals.js";
import { type Action, useAction } from "../requests.js";
import { ErrorNotice } from "./notice.js";

export interface Confirmation {
  readonly label: string;
  readonly danger?: boolean;
  /** The dialog closes when this succeeds, and shows the error when it does not. */
  readonly perform: () => Promise<unknown>;
}

interface Props {
  readonly title: string;
  readonly confirm?: Confirmation;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** Modal for as long as it is rendered. The harmless button comes first, so it has the focus unless a field does. */
export function Dialog({ title, confirm, onClose, children }: Props): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const action = useAction();
  useLayoutEffect(() => element.current?.showModal(), []);

  const close = (): void => element.current?.close();
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const fail = (error: unknown): Promise<never> => Promise.reject(explainFailure(form, error));
    if (confirm) action.start(() => confirm.perform().then(close, fail));
  }

  return (
    <dialog ref={element} aria-labelledby={titleId} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <footer class="row">
          {action.error && <ErrorNotice title="That did not work" error={action.error} />}
          <button type="button" class="button" onClick={close}>
            {confirm ? "Go back" : "Close"}
          </button>
          {confirm && (
            <button type="submit" class={`button ${confirm.danger ? "danger" : "primary"}`} aria-disabled={action.busy}>
              {confirm.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** Tells of the failure of an action that asked for no confirmation. */
export function Failure({ title, action }: { title: string; action: Action }): VNode | null {
  if (action.error === undefined) return null;
  return (
    <Dialog title={title} onClose={action.clearError}>
      <p role="alert">{describeError(action.error)}</p>
    </Dialog>
  );
}

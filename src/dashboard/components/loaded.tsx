import type { ComponentChildren, VNode } from "preact";
import { describeError } from "../errors.js";
import type { Loading } from "../requests.js";
import { Icon } from "./icon.js";
import { Empty } from "./notice.js";

interface Props<Value> {
  readonly loading: Loading<Value>;
  /** Such as "the runs". */
  readonly what: string;
  readonly children: (value: Value) => ComponentChildren;
}

/** Shows a placeholder, the error, or what the children make of the value. */
export function Loaded<Value>({ loading: { value, error, reload }, what, children }: Props<Value>): VNode {
  if (value !== undefined) {
    return (
      <>
        {error && (
          <p class="bar row toned small" data-tone="warn" role="status">
            <Icon name="warning" />
            This may be out of date. {describeError(error)}
          </p>
        )}
        {children(value)}
      </>
    );
  }
  if (error === undefined) {
    return (
      <div class="skeleton" role="status" aria-label={`Loading ${what}`}>
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <div role="alert">
      <Empty tone="bad" icon="error" title={`Could not load ${what}`}>
        <p>{describeError(error)}</p>
        <button type="button" class="button" onClick={reload}>
          Try again
        </button>
      </Empty>
    </div>
  );
}

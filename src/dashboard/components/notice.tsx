import type { ComponentChildren, VNode } from "preact";
import { describeError } from "../errors.js";
import type { Tone } from "./badge.js";
import { Icon, type IconName } from "./icon.js";

interface Props {
  readonly tone?: Tone;
  readonly icon: IconName;
  readonly title: string;
  readonly children?: ComponentChildren;
}

export function Notice({ tone = "plain", icon, title, role, children }: Props & { role?: "alert" | "status" }): VNode {
  return (
    <div class="notice" data-tone={tone} role={role}>
      <Icon name={icon} />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function ErrorNotice({ title, error }: { title: string; error: Error }): VNode {
  return (
    <Notice tone="bad" icon="error" title={title} role="alert">
      <p>{describeError(error)}</p>
    </Notice>
  );
}

/** Stands where there is nothing to show, and says why. */
export function Empty({ tone = "plain", icon, title, children }: Props): VNode {
  return (
    <div class="empty" data-tone={tone}>
      <Icon name={icon} />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

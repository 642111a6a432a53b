import type { VNode } from "preact";
import { useMay } from "../permissions.js";

interface Props {
  readonly workspace: string;
  readonly checked: boolean;
  readonly onChange: (checked: boolean) => void;
}

/** Only for a user who may read the workspace's secrets. */
export function ShowSensitive({ workspace, checked, onChange }: Props): VNode | null {
  if (!useMay()("secrets", workspace)) return null;
  return (
    <label class="row">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      Show sensitive values
    </label>
  );
}

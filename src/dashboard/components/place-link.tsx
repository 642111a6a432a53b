import type { VNode } from "preact";
import { useMay } from "../permissions.js";
import { workspaceLink } from "../router.js";

interface Props {
  readonly workspace: string;
  readonly deployment?: string | null | undefined;
}

export function PlaceLink({ workspace, deployment }: Props): VNode {
  const label = deployment ? `${workspace} / ${deployment}` : workspace;
  if (!useMay()("read", workspace)) return <span class="place">{label}</span>;
  return (
    <a class="place" href={workspaceLink(workspace, deployment)}>
      {label}
    </a>
  );
}

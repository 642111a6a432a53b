import type { VNode } from "preact";
import type { WorkspaceDetails } from "../../index.js";
import { PlaceLink } from "../components/place-link.js";
import { Facts } from "../components/table.js";
import { formatNumber } from "../format.js";

/** What the workspace reads, and who reads it. Nothing if it stands alone. */
export function Readers({ workspace }: { workspace: WorkspaceDetails }): VNode | null {
  const [reads, readers] = [
    links(workspace.reads, workspace.hiddenReads),
    links(workspace.readers, workspace.hiddenReaders),
  ];
  if (!reads && !readers) return null;
  return (
    <section class="card" aria-label="Shared outputs">
      <Facts
        facts={[
          ["Reads", reads],
          ["Is read by", readers],
        ]}
      />
    </section>
  );
}

function links(names: readonly string[], hidden: number): VNode | false {
  return (
    names.length + hidden > 0 && (
      <span class="row">
        {names.map((name) => (
          <PlaceLink key={name} workspace={name} />
        ))}
        {hidden > 0 && <span class="muted">{formatNumber(hidden)} that you may not read</span>}
      </span>
    )
  );
}

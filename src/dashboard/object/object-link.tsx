import type { VNode } from "preact";
import { Badge } from "../components/badge.js";
import { objectLink, type Place } from "../router.js";

interface Props {
  readonly place: Place;
  readonly address: string;
  readonly deposed: string | null;
  readonly tainted: boolean;
}

/** An object in a list. */
export function ObjectLink({ place, address, deposed, tainted }: Props): VNode {
  return (
    <span class="row">
      <a href={objectLink(place, { address, deposed })} data-row>
        <code>{address}</code>
      </a>
      <ObjectBadges deposed={deposed} tainted={tainted} />
    </span>
  );
}

export function ObjectBadges({ deposed, tainted }: Pick<Props, "deposed" | "tainted">): VNode {
  return (
    <>
      {tainted && <Badge label="Tainted" tone="warn" />}
      {deposed && <Badge label={`Deposed ${deposed}`} tone="warn" />}
    </>
  );
}

import type { VNode } from "preact";
import { remarksOn } from "../../client/object-history.js";
import type { Item } from "../../index.js";
import { Badge, type Look } from "../components/badge.js";
import { Diff } from "../components/diff.js";
import { Loaded } from "../components/loaded.js";
import { Pager, usePages } from "../components/paging.js";
import { Ago } from "../components/time.js";
import { type Place, type Subject, versionLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { Cause } from "../workspace/history.js";
import { objectInput } from "./input.js";

type Entry = Item<"listObjectHistory">;

const looks: Readonly<Record<Entry["action"], Look>> = {
  added: { label: "Added", tone: "good" },
  changed: { label: "Changed", tone: "warn" },
  replaced: { label: "Replaced", tone: "bad" },
  moved: { label: "Moved", tone: "busy" },
  deposed: { label: "Deposed", tone: "warn" },
  removed: { label: "Removed", tone: "bad" },
};

interface Props {
  readonly subject: Subject;
  readonly reveal: boolean;
  readonly version: number;
}

export function ObjectHistory({ subject, reveal, version }: Props): VNode {
  const { client } = useSignedIn();
  const pages = usePages(
    (paging, signal) => client.call("listObjectHistory", objectInput(subject, { ...paging, reveal }, signal)),
    [version],
  );
  return (
    <section class="card" aria-label="History">
      <Loaded loading={pages} what="the history">
        {({ items }) =>
          items.map((entry) => <Step key={entry.stateVersion.version} place={subject.place} entry={entry} />)
        }
      </Loaded>
      <Pager {...pages.paging} />
    </section>
  );
}

function Step({ place, entry }: { place: Place; entry: Entry }): VNode {
  const { stateVersion, lines } = entry;
  const { version } = stateVersion;
  const look = looks[entry.action];
  const remarks = remarksOn(entry).join(" · ");
  return (
    <article class="object-step" aria-label={`${look.label} in version ${version}`}>
      <div class="row">
        <Badge {...look} />
        <a href={versionLink(place.name, place.deployment, version)} data-row>
          Version {version}
        </a>
        <span class="muted">
          <Cause {...stateVersion} /> · <Ago time={stateVersion.createdAt} />
        </span>
      </div>
      {remarks && <p class="reasons">{remarks}</p>}
      {lines.length > 0 && <Diff lines={lines} />}
    </article>
  );
}

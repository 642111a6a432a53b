import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Changeset } from "../../index.js";
import { Badge } from "../components/badge.js";
import { Heading } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Empty, Notice } from "../components/notice.js";
import { OutsideLink } from "../components/outside-link.js";
import { Slices } from "../components/paging.js";
import { Principal } from "../components/principal.js";
import { Ago } from "../components/time.js";
import { quantity, shortId } from "../format.js";
import { pace, useLoad } from "../requests.js";
import { changesetLink } from "../router.js";
import { VerifiedSource } from "../run/source.js";
import { useSignedIn } from "../sign-in-context.js";
import { Decisions } from "./decisions.js";
import { changesetKind, changesetLooks, changesetTitle } from "./looks.js";
import { MemberRow } from "./member-row.js";
import { Picture } from "./picture.js";

const crumbs = [{ label: "Changesets", href: "#/changesets" }];

export function ChangesetPage({ id }: { id: string }): VNode {
  const { client } = useSignedIn();
  const [isSettled, setSettled] = useState(false);
  const loading = useLoad((signal) => client.call("getChangeset", { params: { changesetId: id }, signal }), [], {
    refresh: isSettled ? pace.calm : pace.live,
  });
  const changeset = loading.value;
  useEffect(() => setSettled(changeset?.settled ?? false), [changeset?.settled]);
  return (
    <>
      {changeset ? (
        <ChangesetHeading changeset={changeset} onDecided={loading.reload} />
      ) : (
        <Heading title="Changeset" crumbs={crumbs} />
      )}
      <Loaded loading={loading} what="the changeset">
        {(loaded) => <Contents changeset={loaded} />}
      </Loaded>
    </>
  );
}

function ChangesetHeading({ changeset, onDecided }: { changeset: Changeset; onDecided: () => void }): VNode {
  const { id, status, author, createdBy, createdAt, pullRequest, reviewed } = changeset;
  return (
    <Heading
      title={changesetTitle(changeset)}
      crumbs={crumbs}
      badges={
        <span role="status">
          <Badge {...changesetLooks[status]} />
        </span>
      }
      actions={<Decisions changeset={changeset} onDecided={onDecided} />}
    >
      {changesetKind(changeset)} {shortId(id)} by {author ? <Principal {...author} /> : createdBy},{" "}
      <Ago time={createdAt} />
      {pullRequest && ` · commit ${pullRequest.commit.slice(0, 8)}, as its author says `}
      {pullRequest?.url && <OutsideLink url={pullRequest.url}>Pull request</OutsideLink>}
      {reviewed && (
        <>
          {" · "}
          <a href={changesetLink(reviewed)}>The reviewed preview</a>
        </>
      )}
    </Heading>
  );
}

function Contents({ changeset }: { changeset: Changeset }): VNode {
  const { runs, leftOut, hidden, supersededBy, refresh, source } = changeset;
  return (
    <>
      <VerifiedSource source={source} />
      {supersededBy && (
        <Notice icon="info" title="A newer commit has taken its place">
          <a href={changesetLink(supersededBy)}>Open the newer preview</a>
        </Notice>
      )}
      {refresh === "minimal" && (
        <Notice icon="info" title="These plans are minimal">
          <p>Only the objects that would change were read, so a full plan may find more.</p>
        </Notice>
      )}
      {hidden > 0 && (
        <Notice
          tone="warn"
          icon="lock"
          title={`It also affects ${quantity(hidden, "workspace")} that you may not read`}
        />
      )}
      {runs.length > 1 && <Picture members={runs} />}
      <section class="card" aria-label="Workspaces">
        {runs.length === 0 && <Empty tone="good" icon="check" title="No workspace is affected" />}
        <Slices name="from" items={runs}>
          {(slice) => slice.map((member) => <MemberRow key={member.workspace} member={member} />)}
        </Slices>
        {leftOut.length > 0 && (
          <p class="bar muted">Left out, since their inputs would not change: {leftOut.join(", ")}</p>
        )}
      </section>
    </>
  );
}

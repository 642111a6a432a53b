import type { VNode } from "preact";
import type { ChangesetSummary } from "../../index.js";
import { Badge } from "../components/badge.js";
import { Heading } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Pager, usePages } from "../components/paging.js";
import { type Column, Table } from "../components/table.js";
import { Ago } from "../components/time.js";
import { Words } from "../components/words.js";
import { shortId } from "../format.js";
import { pace } from "../requests.js";
import { changesetLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { changesetKind, changesetLooks, changesetTitle } from "./looks.js";

const columns: readonly Column<ChangesetSummary>[] = [
  {
    title: "Changeset",
    cell: (changeset) => (
      <>
        <a class="clamp" href={changesetLink(changeset.id)} data-row>
          {changesetTitle(changeset)}
        </a>
        <span class="muted small">
          {[shortId(changeset.id), changesetKind(changeset), changeset.createdBy].join(" · ")}
        </span>
      </>
    ),
  },
  { title: "Workspaces", width: "34%", minor: true, cell: ({ workspaces }) => <Words words={workspaces} /> },
  { title: "Status", width: "16%", cell: ({ status }) => <Badge {...changesetLooks[status]} /> },
  { title: "Created", width: "11%", minor: true, cell: ({ createdAt }) => <Ago time={createdAt} /> },
];

export function ChangesetList(): VNode {
  const { client } = useSignedIn();
  const pages = usePages((query, signal) => client.call("listChangesets", { query, signal }), [], {
    refresh: pace.calm,
  });
  return (
    <>
      <Heading title="Changesets" crumbs={[{ label: "Runs", href: "#/runs" }]}>
        Runs of several workspaces as one change, newest first
      </Heading>
      <section class="card">
        <Loaded loading={pages} what="the changesets">
          {({ items }) =>
            items.length > 0 ? (
              <Table label="Changesets" columns={columns} rows={items} keyOf={({ id }) => id} flowing />
            ) : (
              <Empty icon="clock" title="No changesets yet">
                <p>
                  Start one with <code>plinth plan --all</code> in a repository that has a <code>plinth.yaml</code>.
                </p>
              </Empty>
            )
          }
        </Loaded>
        <Pager {...pages.paging} />
      </section>
    </>
  );
}

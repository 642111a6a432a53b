import type { VNode } from "preact";
import type { Item } from "../../index.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Pager, usePages } from "../components/paging.js";
import { type Column, Table } from "../components/table.js";
import type { Subject } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { objectInput } from "./input.js";
import { ObjectLink } from "./object-link.js";

const directions = {
  dependencies: { operation: "listObjectDependencies", label: "Dependencies", none: "It depends on no other object" },
  dependents: { operation: "listObjectDependents", label: "Dependents", none: "No other object depends on it" },
} as const;

interface Props {
  readonly subject: Subject;
  readonly direction: keyof typeof directions;
  readonly version: number;
}

export function Relations({ subject, direction, version }: Props): VNode {
  const { client } = useSignedIn();
  const { operation, label, none } = directions[direction];
  const pages = usePages((paging, signal) => client.call(operation, objectInput(subject, paging, signal)), [version]);
  const columns: Column<Item<typeof operation>>[] = [
    { title: "Address", cell: (each) => <ObjectLink place={subject.place} {...each} /> },
    { title: "ID", width: "30%", minor: true, cell: ({ id }) => <code class="muted">{id ?? "–"}</code> },
    { title: "Relation", width: "96px", cell: ({ indirect }) => (indirect ? "Indirect" : "Direct") },
  ];
  return (
    <section class="card">
      <Loaded loading={pages} what={`the ${direction}`}>
        {({ items }) =>
          items.length > 0 ? (
            <Table label={label} columns={columns} rows={items} keyOf={(each) => `${each.deposed} ${each.address}`} />
          ) : (
            <Empty icon="box" title={none} />
          )
        }
      </Loaded>
      <Pager {...pages.paging} total={pages.value?.total} />
    </section>
  );
}

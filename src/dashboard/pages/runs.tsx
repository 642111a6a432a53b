import type { VNode } from "preact";
import { Heading } from "../components/heading.js";
import { RunList } from "../run/run-list.js";

export function RunsPage(): VNode {
  return (
    <>
      <Heading
        title="Runs"
        actions={
          <a class="button" href="#/changesets">
            Changesets
          </a>
        }
      >
        Of all workspaces, newest first
      </Heading>
      <RunList />
    </>
  );
}

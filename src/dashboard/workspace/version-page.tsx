import type { VNode } from "preact";
import { type ActionLooks, ChangeList, plannedLooks } from "../components/change-list.js";
import { Heading } from "../components/heading.js";
import { Icon } from "../components/icon.js";
import { Loaded } from "../components/loaded.js";
import { Ago } from "../components/time.js";
import { quantity } from "../format.js";
import { useLoad } from "../requests.js";
import { crumbsTo, objectLink, type Place, versionLink, workspaceLink } from "../router.js";
import { PlanAgain } from "../run/plan-again.js";
import { useSignedIn } from "../sign-in-context.js";
import { Cause } from "./history.js";

const looks: ActionLooks = {
  ...plannedLooks,
  delete: { label: "Removed", tone: "bad" },
  update: { label: "Changed", tone: "warn" },
  create: { label: "Added", tone: "good" },
};

export function VersionPage({ place, version }: { place: Place; version: number }): VNode {
  const { client } = useSignedIn();
  const { name, deployment } = place;
  const params = { name, version };
  const loading = useLoad((signal) => client.call("getStateVersion", { params, query: { deployment }, signal }), []);
  const newest = useLoad(
    (signal) => client.call("listStateVersions", { params: { name }, query: { deployment, limit: 1 }, signal }),
    [],
  ).value?.items[0]?.version;
  const entry = loading.value;
  return (
    <>
      <Heading
        title={`State version ${version}`}
        crumbs={[...crumbsTo(place), { label: "History", href: workspaceLink(name, deployment, "history") }]}
        actions={
          <>
            {entry?.runId && <PlanAgain workspace={name} runId={entry.runId} label="Plan its run again" />}
            {version > 1 && (
              <a class="button" href={versionLink(name, deployment, version - 1)}>
                <Icon name="left" />
                Older
              </a>
            )}
            {version < (newest ?? 0) && (
              <a class="button" href={versionLink(name, deployment, version + 1)}>
                Newer
                <Icon name="right" />
              </a>
            )}
          </>
        }
      >
        {entry && (
          <>
            <Cause {...entry} /> · <Ago time={entry.createdAt} /> · {quantity(entry.objects, "object")}
          </>
        )}
      </Heading>
      <Loaded loading={loading} what="the version">
        {() => (
          <ChangeList
            looks={looks}
            objectLink={(change) => objectLink(place, change)}
            nothing="The same as the version before"
            load={(query, signal) =>
              client.call("listStateChanges", { params, query: { ...query, deployment }, signal })
            }
          />
        )}
      </Loaded>
    </>
  );
}

import type { VNode } from "preact";
import type { Client, Workspace, WorkspaceDetails } from "../../index.js";
import { Console } from "../components/console.js";
import { Heading, Tabs } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Notice } from "../components/notice.js";
import { Ago } from "../components/time.js";
import { quantity } from "../format.js";
import { useMay } from "../permissions.js";
import { everyItem, pace, useLoad } from "../requests.js";
import { crumbsTo, type Place, type WorkspaceTab, workspaceLink, workspaceTabs } from "../router.js";
import { WorkspaceRules } from "../rules/workspace-rules.js";
import { PlanAgain } from "../run/plan-again.js";
import { RunList } from "../run/run-list.js";
import { useSignedIn } from "../sign-in-context.js";
import { WorkspaceVariables } from "../variables/workspace-variables.js";
import { Deployments } from "./deployments.js";
import { Doubts } from "./doubts.js";
import { CheckDrift } from "./drift.js";
import { History } from "./history.js";
import { Outputs } from "./outputs.js";
import { Readers } from "./readers.js";
import { ResourceList } from "./resource-list.js";
import { type Deployment, Status, StatusNotices } from "./status.js";

interface Overview {
  readonly workspace: WorkspaceDetails;
  readonly deployments: readonly Deployment[];
}

async function loadOverview(client: Client, name: string, signal: AbortSignal): Promise<Overview> {
  const workspace = await client.call("getWorkspace", { params: { name }, signal });
  const request = { params: { name }, query: { all: true, limit: 1000 }, signal };
  return { workspace, deployments: await everyItem(client.items("listDeployments", request)) };
}

function stateAt({ workspace, deployments }: Overview, { deployment }: Place): Deployment | undefined {
  return deployment === undefined ? workspace : deployments.find(({ name }) => name === deployment);
}

export function WorkspacePage({ place, tab }: { place: Place; tab: WorkspaceTab }): VNode {
  const { client } = useSignedIn();
  const { name, deployment } = place;
  const loading = useLoad((signal) => loadOverview(client, name, signal), [], { refresh: pace.calm });
  const workspace = deployment ? undefined : loading.value?.workspace;
  const state = loading.value && stateAt(loading.value, place);
  const lastApplied = state?.lastAppliedRun;
  return (
    <>
      <Heading
        title={deployment ?? name}
        crumbs={crumbsTo(place).slice(0, -1)}
        badges={state?.statusRun && <Status of={state} />}
        actions={
          lastApplied && (
            <>
              <CheckDrift place={place} />
              <PlanAgain workspace={name} runId={lastApplied} label="Plan the last applied again" />
            </>
          )
        }
      >
        {deployment && `A deployment of the stack in ${name}`}
        {workspace && describeWorkspace(workspace)}
      </Heading>
      <Loaded loading={loading} what="the workspace">
        {(overview) => <Contents {...overview} place={place} tab={tab} />}
      </Loaded>
    </>
  );
}

function describeWorkspace({ description, resources, dialect, pool, applyPool }: Workspace): string {
  const pools = [pool && `runs in the pool ${pool}`, applyPool && `applies in the pool ${applyPool}`];
  return [description, quantity(resources, "resource"), dialect !== "opentofu" && `dialect ${dialect}`, ...pools]
    .filter(Boolean)
    .join(" · ");
}

function Contents({ workspace, deployments, place, tab }: Overview & { place: Place; tab: WorkspaceTab }): VNode {
  const { name, deployment } = place;
  const isStack = deployments.length > 0 && deployment === undefined;
  const state = stateAt({ workspace, deployments }, place);
  const shown = isStack ? deployments : state ? [state] : [];
  // A stack's history is that of each deployment, and its deployments share the workspace's variables and rules.
  const absent: readonly WorkspaceTab[] = deployment ? ["variables", "rules"] : isStack ? ["history"] : [];
  const hasConsole = useMay()("plan", name) && deployments.length === 0;
  const tabs = workspaceTabs.filter((each) => !absent.includes(each) && (each !== "console" || hasConsole));
  const current = tabs.includes(tab) ? tab : "runs";
  return (
    <>
      {state?.lock && (
        <Notice icon="lock" title={`Locked by ${state.lock.lockedBy}`}>
          <p>
            {state.lock.reason && `${state.lock.reason} · `}
            <Ago time={state.lock.lockedAt} />
          </p>
        </Notice>
      )}
      {shown.map((each) => (
        <StatusNotices key={each.name} of={each} named={isStack} />
      ))}
      {shown
        .filter(({ openDoubts }) => openDoubts > 0)
        .map((each) => (
          <Doubts key={each.name} place={isStack ? { name, deployment: each.name } : place} />
        ))}
      {deployment === undefined && <Readers workspace={workspace} />}
      {isStack && <Deployments name={name} deployments={deployments} />}
      <Tabs tabs={tabs} current={current} link={(each) => workspaceLink(name, deployment, each)} />
      {current === "runs" && <RunList place={place} />}
      {current === "resources" && <ResourceList place={place} />}
      {current === "outputs" && (
        <Outputs
          place={place}
          published={isStack}
          version={isStack ? workspace.publishedVersion : state?.stateVersion}
        />
      )}
      {current === "history" && <History place={place} version={state?.stateVersion} />}
      {current === "variables" && <WorkspaceVariables name={name} />}
      {current === "console" && <Console workspace={name} />}
      {current === "rules" && <WorkspaceRules name={name} />}
    </>
  );
}

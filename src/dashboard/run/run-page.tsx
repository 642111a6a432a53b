import type { VNode } from "preact";
import type { Run } from "../../index.js";
import { ChangeList, plannedLooks } from "../components/change-list.js";
import { Console } from "../components/console.js";
import { Diagnostics } from "../components/diagnostics.js";
import { Heading, Tabs } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Principal } from "../components/principal.js";
import { Ago } from "../components/time.js";
import { shortId } from "../format.js";
import { GraphView } from "../graph/graph-view.js";
import { useMay } from "../permissions.js";
import { changesetLink, crumbsTo, type RunTab, runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { Doubts } from "../workspace/doubts.js";
import { Decisions } from "./decisions.js";
import { Details } from "./details.js";
import { Gates } from "./gates.js";
import { useLiveRun } from "./live-run.js";
import { Log } from "./log.js";
import { RunNotices } from "./notices.js";
import { ReviewTab } from "./review.js";
import { VerifiedSource } from "./source.js";
import { Stages } from "./stages.js";
import { hasPlan, RunStatus, runKind, runTitle } from "./status.js";
import { Tests } from "./tests.js";
import { Why, whyLink } from "./why.js";

const tabsByOperation: Readonly<Record<Run["operation"], readonly [RunTab, ...RunTab[]]>> = {
  plan: ["plan", "review", "why", "graph", "log", "console", "details"],
  test: ["tests", "log", "details"],
  validate: ["details"],
};

export function RunPage({ id, tab }: { id: string; tab: RunTab | undefined }): VNode {
  const may = useMay();
  const { loading, activity } = useLiveRun(id, tab === "log");
  return (
    <>
      {loading.value ? <RunHeading run={loading.value} onDecided={loading.reload} /> : <Heading title="Run" />}
      <Loaded loading={loading} what="the run">
        {(run) => {
          const mayEvaluate = may("plan", run.workspace) && hasPlan(run) && run.deployment === null;
          const tabs = tabsByOperation[run.operation].filter(
            (each) => mayEvaluate || (each !== "console" && each !== "why"),
          );
          const current = tabs.find((each) => each === tab) ?? tabsByOperation[run.operation][0];
          const place = { name: run.workspace, deployment: run.deployment ?? undefined };
          return (
            <>
              <VerifiedSource source={run.source} />
              {run.operation === "plan" && <Stages run={run} activity={activity} />}
              <RunNotices run={run} />
              <Gates run={run} onChanged={loading.reload} />
              {run.inDoubt.length > 0 && <Doubts place={place} runId={run.id} />}
              <Diagnostics name="diagnosticsFrom" diagnostics={run.diagnostics} />
              <Tabs tabs={tabs} current={current} link={(each) => runLink(id, each)} />
              {(current === "plan" || current === "review" || current === "graph") && !hasPlan(run) && (
                <NoPlan run={run} />
              )}
              {current === "plan" && hasPlan(run) && <Plan run={run} linksToWhy={mayEvaluate} />}
              {current === "review" && hasPlan(run) && <ReviewTab run={run} />}
              {current === "why" && <Why run={run} />}
              {current === "graph" && hasPlan(run) && <GraphView run={run} />}
              {current === "tests" && <Tests run={run} />}
              {current === "log" && <Log run={run} activity={activity} />}
              {current === "console" && <Console workspace={run.workspace} runId={run.id} />}
              {current === "details" && <Details run={run} />}
            </>
          );
        }}
      </Loaded>
    </>
  );
}

function RunHeading({ run, onDecided }: { run: Run; onDecided: () => void }): VNode {
  return (
    <Heading
      title={runTitle(run)}
      crumbs={crumbsTo({ name: run.workspace, deployment: run.deployment ?? undefined })}
      badges={
        <span role="status">
          <RunStatus run={run} />
        </span>
      }
      actions={<Decisions run={run} onDecided={onDecided} />}
    >
      {runTitle(run) === runKind(run) ? "Run" : runKind(run)} {shortId(run.id)} by{" "}
      {run.author ? <Principal {...run.author} /> : run.createdBy}, <Ago time={run.createdAt} />
      {run.changeset && (
        <>
          {" · "}
          <a href={changesetLink(run.changeset)}>Part of a changeset</a>
        </>
      )}
      {run.previousRun && (
        <>
          {" "}
          · round {run.round}, after <a href={runLink(run.previousRun)}>round {run.round - 1}</a>
        </>
      )}
    </Heading>
  );
}

function Plan({ run, linksToWhy }: { run: Run; linksToWhy: boolean }): VNode {
  const { client } = useSignedIn();
  return (
    <ChangeList
      // Resolving a doubt changes an outcome after the apply has ended.
      key={run.inDoubt.map(({ resolution }) => resolution).join()}
      looks={plannedLooks}
      whyLink={linksToWhy ? (address) => whyLink(run.id, address) : undefined}
      apply={run.result && (run.settled ? "ended" : "running")}
      nothing={run.hasChanges ? "No change to objects" : "Nothing to do"}
      load={(query, signal) => client.call("listChanges", { params: { runId: run.id }, query, signal })}
    />
  );
}

function NoPlan({ run }: { run: Run }): VNode {
  return (
    <section class="card">
      {run.settled ? (
        <Empty icon="box" title="There is no plan to show">
          <p>The run ended without planning any change.</p>
        </Empty>
      ) : (
        <Empty icon={run.status === "queued" ? "clock" : "spinner"} title="The plan is not ready yet">
          <p>It appears here by itself.</p>
        </Empty>
      )}
    </section>
  );
}

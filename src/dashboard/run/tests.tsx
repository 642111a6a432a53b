import type { VNode } from "preact";
import type { Run } from "../../index.js";
import { Badge, type Look } from "../components/badge.js";
import { type Diagnostic, Diagnostics } from "../components/diagnostics.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Slices } from "../components/paging.js";
import { formatDuration } from "../format.js";
import { useLoad } from "../requests.js";
import { useSignedIn } from "../sign-in-context.js";

const looks = {
  pass: { label: "Passed", tone: "good", icon: "check" },
  fail: { label: "Failed", tone: "bad", icon: "cross" },
  error: { label: "Error", tone: "bad", icon: "error" },
  skip: { label: "Skipped", tone: "plain", icon: "dash" },
} as const satisfies Record<string, Look>;

interface Result {
  readonly status: keyof typeof looks;
  readonly diagnostics: readonly Diagnostic[];
}

interface FileResult extends Result {
  readonly path: string;
  readonly runs: readonly (Result & { readonly name: string; readonly milliseconds: number })[];
}

export function Tests({ run: { id, tests, settled } }: { run: Run }): VNode {
  if (tests !== undefined) return <Results runId={id} tests={tests} />;
  return (
    <section class="card">
      {settled ? (
        <Empty icon="dash" title="The run ended without results" />
      ) : (
        <Empty icon="spinner" title="The tests have not ended yet">
          <p>The log shows each result as it comes.</p>
        </Empty>
      )}
    </section>
  );
}

function Results({ runId, tests }: { runId: string; tests: NonNullable<Run["tests"]> }): VNode {
  const { client } = useSignedIn();
  async function load(signal: AbortSignal): Promise<readonly FileResult[]> {
    const results: unknown = await client.call("getTestResults", { params: { runId }, signal });
    return (results as { files: readonly FileResult[] }).files;
  }
  const loading = useLoad(load, []);
  return (
    <Loaded loading={loading} what="the results">
      {(files) => (
        <>
          <p class="muted">
            {tests.passed} passed, {tests.failed} failed, {tests.errored} with errors, {tests.skipped} skipped
          </p>
          <Slices name="from" items={files} size={20}>
            {(slice) => slice.map((file) => <File key={file.path} {...file} />)}
          </Slices>
        </>
      )}
    </Loaded>
  );
}

function File({ path, status, runs, diagnostics }: FileResult): VNode {
  return (
    <section class="card test-file" aria-label={path}>
      <header class="bar">
        <h2 class="row">
          <code>{path}</code>
          <span class="push">
            <Badge {...looks[status]} />
          </span>
        </h2>
        <Diagnostics diagnostics={diagnostics} />
      </header>
      <Slices items={runs}>
        {(slice) =>
          slice.map((run) => (
            <div key={run.name} class="bar">
              <p class="row">
                <Badge {...looks[run.status]} />
                {run.name}
                <span class="muted small push">{formatDuration(run.milliseconds)}</span>
              </p>
              <Diagnostics diagnostics={run.diagnostics} />
            </div>
          ))
        }
      </Slices>
    </section>
  );
}

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Chain, Run } from "../../index.js";
import { Badge, type Look } from "../components/badge.js";
import { Loaded } from "../components/loaded.js";
import { ShowSensitive } from "../components/show-sensitive.js";
import { useFilters } from "../filters.js";
import { shortId } from "../format.js";
import { Text } from "../forms/fields.js";
import { useLoad } from "../requests.js";
import { runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";

type Step = Chain["steps"][number];

/** Only the steps that are causes have a badge. The others pass a value on. */
const causeLooks: Readonly<Partial<Record<Step["kind"], Look>>> = {
  configuration: { label: "Configuration", tone: "busy" },
  variable: { label: "Variable", tone: "busy" },
  file: { label: "File", tone: "busy" },
  computed: { label: "Provider", tone: "plain" },
  data: { label: "Data source", tone: "plain" },
  function: { label: "Function", tone: "warn" },
  trigger: { label: "Trigger", tone: "warn" },
  request: { label: "Requested", tone: "warn" },
  drift: { label: "Drift", tone: "swap" },
  tainted: { label: "Tainted", tone: "bad" },
  state: { label: "State", tone: "plain" },
  sensitive: { label: "Sensitive", tone: "plain" },
};

export function whyLink(runId: string, address: string): string {
  return `${runLink(runId, "why")}?${new URLSearchParams({ address })}`;
}

/** The chain from the change or value in the page's address back to its causes. */
export function Why({ run }: { run: Run }): VNode {
  const [{ address = "" }] = useFilters("address");
  const [typed, setTyped] = useState(address);
  const [reveal, setReveal] = useState(false);
  useEffect(() => setTyped(address), [address]);
  function submit(event: Event): void {
    event.preventDefault();
    location.hash = whyLink(run.id, typed.trim());
  }
  return (
    <section class="card" aria-label="Why">
      <form class="bar stack" onSubmit={submit}>
        <Text
          name="address"
          label="Address"
          hint="An object, one of its attributes or an output, such as aws_instance.web.ami or output.url."
          value={typed}
          onChange={setTyped}
        />
        <div class="row">
          <button type="submit" class="button primary">
            Explain
          </button>
          <ShowSensitive workspace={run.workspace} checked={reveal} onChange={setReveal} />
        </div>
      </form>
      {/* The key drops a revealed chain at once, and not when the masked one arrives. */}
      {address !== "" && <Answer key={`${reveal} ${address}`} runId={run.id} address={address} reveal={reveal} />}
    </section>
  );
}

function Answer({ runId, address, reveal }: { runId: string; address: string; reveal: boolean }): VNode {
  const { client } = useSignedIn();
  const loading = useLoad(
    (signal) => client.call("explainChange", { params: { runId }, body: { address }, query: { reveal }, signal }),
    [runId, address, reveal],
  );
  return (
    <Loaded loading={loading} what="the causes">
      {({ steps, comparedWith }) => (
        <>
          <div class="bar chain">
            <Steps steps={steps} label="Causes" />
          </div>
          <p class="bar muted small">
            {comparedWith === null ? (
              "There is no applied plan to compare with, so inputs that did not change may be listed too."
            ) : (
              <>
                Inputs are compared with those of the applied run{" "}
                <a href={runLink(comparedWith)}>{shortId(comparedWith)}</a>.
              </>
            )}
          </p>
        </>
      )}
    </Loaded>
  );
}

/** Nests the flat list: all that is deeper than a step, up to its next sibling, explains it. */
function Steps({ steps, label }: { steps: readonly Step[]; label?: string }): VNode {
  const siblings = [...steps.entries()].filter(([, { depth }]) => depth === steps[0]?.depth);
  return (
    <ul aria-label={label}>
      {siblings.map(([start, step], position) => {
        const causes = steps.slice(start + 1, siblings[position + 1]?.[0]);
        return (
          <li key={start}>
            <StepLines step={step} />
            {causes.length > 0 && <Steps steps={causes} />}
          </li>
        );
      })}
    </ul>
  );
}

function StepLines({ step: { kind, subject, text, before, after, file, line, source } }: { step: Step }): VNode {
  const look = causeLooks[kind];
  return (
    <div class="chain-step">
      <div class="row">
        <code class="subject">{subject}</code> {look && <Badge {...look} />} {text && <span>{text}</span>}
      </div>
      {after !== undefined && <code>{before === undefined ? after : `${before} → ${after}`}</code>}
      {file !== undefined && (
        <code class="muted">
          {file}:{line}
          {source !== undefined && source !== after && `: ${source}`}
        </code>
      )}
    </div>
  );
}

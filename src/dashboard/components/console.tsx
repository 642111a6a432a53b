import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Evaluated } from "../../index.js";
import { describeError } from "../errors.js";
import { LongText } from "../forms/fields.js";
import { toError, useAction } from "../requests.js";
import { useSignedIn } from "../sign-in-context.js";
import { ShowSensitive } from "./show-sensitive.js";

interface Exchange {
  readonly number: number;
  readonly expression: string;
  readonly answer: string;
  readonly failed: boolean;
  readonly revealed: boolean;
}

const mostKept = 50;

/** Evaluates expressions against a workspace's state, or with `runId` against that run's plan. */
export function Console({ workspace, runId }: { workspace: string; runId?: string }): VNode {
  const { client } = useSignedIn();
  const action = useAction();
  const [expression, setExpression] = useState("");
  const [reveal, setReveal] = useState(false);
  const [exchanges, setExchanges] = useState<readonly Exchange[]>([]);

  function ask(): Promise<Evaluated> {
    const request = { body: { expression }, query: { reveal } };
    return runId === undefined
      ? client.call("evaluateInState", { ...request, params: { name: workspace } })
      : client.call("evaluateInPlan", { ...request, params: { runId } });
  }
  function submit(event: Event): void {
    event.preventDefault();
    if (expression.trim() === "") return;
    action.start(async () => {
      const reply = await ask().then(
        ({ text }) => ({ answer: text, failed: false }),
        (error: unknown) => ({ answer: describeError(toError(error)), failed: true }),
      );
      setExchanges((earlier) =>
        [{ ...reply, expression, revealed: reveal, number: (earlier[0]?.number ?? 0) + 1 }, ...earlier].slice(
          0,
          mostKept,
        ),
      );
    });
  }

  return (
    <section class="card" aria-label="Console">
      <form
        class="bar stack"
        onSubmit={submit}
        onKeyDown={(event) =>
          event.key === "Enter" && event.target instanceof HTMLTextAreaElement && !event.shiftKey && submit(event)
        }
      >
        <LongText
          name="expression"
          label="Expression"
          hint={`As in the root module, against ${runId ? "this plan" : "the state"}. Enter evaluates it, and Shift+Enter starts a new line.`}
          value={expression}
          onChange={setExpression}
        />
        <div class="row">
          <button type="submit" class="button primary" aria-disabled={action.busy}>
            Evaluate
          </button>
          <ShowSensitive workspace={workspace} checked={reveal} onChange={setReveal} />
        </div>
      </form>
      <div role="log" aria-label="Answers">
        {exchanges
          .filter(({ revealed }) => reveal || !revealed)
          .map(({ number, expression: asked, answer, failed }) => (
            <div key={number} class="bar">
              <pre class="value muted">{asked}</pre>
              <pre class={failed ? "value toned" : "value"} data-tone={failed ? "bad" : undefined}>
                {answer}
              </pre>
            </div>
          ))}
      </div>
    </section>
  );
}

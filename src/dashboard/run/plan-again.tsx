import type { VNode } from "preact";
import { Failure } from "../components/dialog.js";
import { useMay } from "../permissions.js";
import { useAction } from "../requests.js";
import { runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";

interface Props {
  readonly workspace: string;
  /** The run whose configuration is planned. */
  readonly runId: string;
  readonly label: string;
}

/** Goes to the new run. It asks no question, since that plan waits for an approval. */
export function PlanAgain({ workspace, runId, label }: Props): VNode | null {
  const { client } = useSignedIn();
  const action = useAction();
  if (!useMay()("plan", workspace)) return null;
  async function start(): Promise<void> {
    const { id } = await client.call("rerun", { params: { runId } });
    location.assign(runLink(id));
  }
  return (
    <>
      <button type="button" class="button" aria-disabled={action.busy} onClick={() => action.start(start)}>
        {label}
      </button>
      <Failure title="The plan did not start" action={action} />
    </>
  );
}

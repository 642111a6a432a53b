import { ApiError, type Client, ConnectionError, type Run } from "../../index.js";

/**
 * Approves a plan. If the reply is lost, the apply may be running all the same, so the run is asked whether it has the
 * approval. The request is not sent again: the user decides that, once it is known that it did not arrive.
 */
export async function sendApproval(client: Client, runId: string, principalId: string): Promise<Run> {
  const params = { runId };
  try {
    return await client.call("applyRun", { params });
  } catch (error) {
    if (!mayHaveArrived(error)) throw error;
    const run = await client.call("getRun", { params }).catch((cause: unknown) => {
      throw new Error("No reply came, so it is not known whether the plan was approved. The page will tell.", {
        cause,
      });
    });
    if (run.approvals.some(({ principal }) => principal.id === principalId)) return run;
    throw error;
  }
}

/** A browser repeats by itself a request whose connection broke. The repeat then finds that the run has moved on. */
function mayHaveArrived(error: unknown): boolean {
  if (error instanceof ApiError) return error.status >= 500 || error.code === "wrong_run_status";
  return error instanceof ConnectionError;
}

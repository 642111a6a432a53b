import { rows, type Transaction } from "./store.js";

// The caller holds the state.

/** Gives a round its predecessor's place in the line, so that an older configuration never follows a newer one. */
export async function inheritTurn(tx: Transaction, id: string, previousId: string): Promise<void> {
  await rows(tx, "update runs set turn = (select turn from runs where id = $2) where id = $1", [id, previousId]);
}

/** Unlike an approval by request, this leaves the run its place in the line. */
export async function recordAutomaticApproval(tx: Transaction, id: string): Promise<void> {
  await rows(tx, "update runs set approved_by = 'deployment rules' where id = $1", [id]);
}

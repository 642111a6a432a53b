import { Refusal } from "../refusal.js";
import { findBundle } from "../store/bundles.js";
import { streamChunks } from "../store/chunks.js";
import type { Store } from "../store/store.js";
import type { Input } from "../views/decoded.js";

/** To compare a byte costs several times what it does to decode one of a plan, and each file costs some more. */
const WORK = { perByte: 4, perFile: 1024 };

/** Its size is that of the work, since a small archive can unpack to a great deal. */
export async function bundleInput(store: Store, bundleId: string | null): Promise<Input | undefined> {
  const bundle = bundleId === null ? undefined : await findBundle(store, bundleId);
  if (bundle === undefined) return undefined;
  const { id, bytes, files, packedBytes } = bundle;
  async function* parts(): AsyncGenerator<Buffer> {
    if (!(yield* streamChunks(store, "bundle_chunks", id))) throw bundleGone();
  }
  return { bytes: Math.max(bytes, packedBytes) * WORK.perByte + files * WORK.perFile, parts: parts() };
}

export function bundleGone(): Refusal {
  return new Refusal(
    "plan_not_found",
    "A bundle that the review needs has been removed after PLINTH_RETENTION_DAYS.",
    "The files that the review compares are no longer kept.",
  );
}

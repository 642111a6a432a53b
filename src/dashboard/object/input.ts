import type { Place, Subject } from "../router.js";

interface ObjectInput<Query> {
  readonly params: { readonly name: string };
  readonly query: Query & Pick<Subject, "address" | "deposed"> & Pick<Place, "deployment">;
  readonly signal: AbortSignal;
}

export function objectInput<Query extends object>(
  { place: { name, deployment }, address, deposed }: Subject,
  query: Query,
  signal: AbortSignal,
): ObjectInput<Query> {
  return { params: { name }, query: { ...query, deployment, address, deposed }, signal };
}

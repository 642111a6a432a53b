import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JsonValue } from "../../index.js";
import { Badge } from "../components/badge.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Slices } from "../components/paging.js";
import { type Column, Table } from "../components/table.js";
import { Value } from "../components/value.js";
import { useMay } from "../permissions.js";
import { useLoad } from "../requests.js";
import type { Place } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";

interface Output {
  readonly name: string;
  readonly value: JsonValue;
  readonly sensitive: boolean;
  readonly hidden: boolean;
}

interface Props {
  readonly place: Place;
  /** Shows what a stack offers to other stacks, in place of a state's outputs. */
  readonly published: boolean;
  /** They are loaded again when it changes. */
  readonly version: number | null | undefined;
}

const columns: readonly Column<Output>[] = [
  { title: "Name", width: "28%", cell: ({ name }) => <code>{name}</code> },
  {
    title: "Value",
    cell: ({ value, hidden }) =>
      hidden ? <Badge label="Sensitive" tone="plain" icon="lock" /> : <Value value={value} />,
  },
];

export function Outputs({ place, published, version }: Props): VNode {
  const { client } = useSignedIn();
  const mayReveal = useMay()("secrets", place.name);
  const [reveal, setReveal] = useState(false);
  async function load(query: { reveal: boolean }, signal: AbortSignal): Promise<Output[]> {
    const params = { name: place.name };
    const document = await (published
      ? client.call("getPublishedOutputs", { params, query, signal })
      : client.call("getOutputs", { params, query: { ...query, deployment: place.deployment }, signal }));
    return Object.entries(document as Record<string, Pick<Output, "value" | "sensitive">>).map(([name, output]) => ({
      ...output,
      name,
      hidden: output.sensitive && !query.reveal,
    }));
  }
  // Hide must not wait for an answer, and a revealed one does not say of every secret that it is one. So both are kept.
  const masked = useLoad((signal) => load({ reveal: false }, signal), [published, version]);
  const revealed = useLoad(
    async (signal) => (reveal ? load({ reveal }, signal) : undefined),
    [reveal, published, version],
  );
  const loading = reveal ? { ...revealed, value: revealed.value ?? masked.value } : masked;
  const noun = published ? "published outputs" : "outputs";
  return (
    <section class="card values">
      {(reveal || loading.value?.some(({ sensitive }) => sensitive)) && (
        <div class="bar row">
          <span class="muted">
            {mayReveal
              ? `Sensitive values are ${reveal ? "shown" : "hidden"}.`
              : "Sensitive values need a token with the secrets scope."}
          </span>
          {mayReveal && (
            <button type="button" class="button push" onClick={() => setReveal(!reveal)}>
              {reveal ? "Hide" : "Reveal"}
            </button>
          )}
        </div>
      )}
      <Loaded loading={loading} what={`the ${noun}`}>
        {(outputs) =>
          outputs.length === 0 ? (
            <Empty icon="box" title={`No ${noun}`} />
          ) : (
            <Slices name="from" items={outputs}>
              {(rows) => <Table label="Outputs" columns={columns} rows={rows} keyOf={({ name }) => name} />}
            </Slices>
          )
        }
      </Loaded>
    </section>
  );
}

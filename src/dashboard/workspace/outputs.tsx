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
  async function load(signal: AbortSignal): Promise<Output[]> {
    const params = { name: place.name };
    const document = await (published
      ? client.call("getPublishedOutputs", { params, query: { reveal }, signal })
      : client.call("getOutputs", { params, query: { reveal, deployment: place.deployment }, signal }));
    return Object.entries(document as Record<string, Pick<Output, "value" | "sensitive">>).map(([name, output]) => ({
      ...output,
      name,
      hidden: output.sensitive && !reveal,
    }));
  }
  const loading = useLoad(load, [reveal, published, version]);
  // The last answer stays until the next has come, and Hide must not wait for that.
  const masked = (output: Output): Output => (output.sensitive && !reveal ? { ...output, hidden: true } : output);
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
              {(rows) => <Table label="Outputs" columns={columns} rows={rows.map(masked)} keyOf={({ name }) => name} />}
            </Slices>
          )
        }
      </Loaded>
    </section>
  );
}

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Item } from "../../index.js";
import { Badge } from "../components/badge.js";
import { Dialog } from "../components/dialog.js";
import { Icon } from "../components/icon.js";
import { ErrorNotice } from "../components/notice.js";
import { Slices } from "../components/paging.js";
import { Ago } from "../components/time.js";
import { quantity, shortId } from "../format.js";
import { useMay } from "../permissions.js";
import { everyItem, pace, useLoad } from "../requests.js";
import { type Place, runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";

type Doubt = Item<"listDoubts">;

interface Choice {
  readonly doubt: Doubt;
  readonly resolution: "adopt" | "dismiss";
}

/** The open doubts of a place, or only those that one run left. Shows nothing if there are none. */
export function Doubts({ place, runId }: { place: Place; runId?: string }): VNode | null {
  const { client } = useSignedIn();
  const [choice, setChoice] = useState<Choice | undefined>(undefined);
  const request = { params: { name: place.name }, query: { deployment: place.deployment, limit: 1000 } };
  const { value, error, reload } = useLoad(
    (signal) => everyItem(client.items("listDoubts", { ...request, signal })),
    [],
    {
      refresh: pace.calm,
    },
  );
  const may = useMay();
  const rules = useLoad((signal) => client.call("listWorkspaceRules", { params: request.params, signal }), []).value;
  const isRuled = rules?.items.some(({ enforcement }) => enforcement !== "advisory") ?? false;
  const mayDismiss = may("apply", place.name);
  const mayAdopt = mayDismiss && (!isRuled || may("override", place.name));
  if (value === undefined && error) return <ErrorNotice title="Could not load the operations in doubt" error={error} />;
  const doubts = (value ?? []).filter((doubt) => doubt.runId === (runId ?? doubt.runId));
  if (doubts.length === 0) return null;
  const unknown = doubts.filter(({ objectId }) => objectId === null);
  const adopted = doubts.filter(({ objectId }) => objectId !== null);
  const where = place.deployment ? ` in ${place.deployment}` : "";
  // Someone else may adopt it while the question is open.
  const chosen = doubts.find(({ id }) => id === choice?.doubt.id);
  // A stack's page has these lists for each deployment, and each keeps its own place in the address.
  const rowsOf = (items: readonly Doubt[], name: string): VNode => (
    <Slices name={place.deployment ? `${name}.${place.deployment}` : name} items={items} size={10}>
      {(slice) =>
        slice.map((doubt) => (
          <DoubtRow
            key={doubt.id}
            doubt={doubt}
            mayAdopt={mayAdopt}
            mayDismiss={mayDismiss}
            onChoose={(resolution) => setChoice({ doubt, resolution })}
          />
        ))
      }
    </Slices>
  );
  return (
    <>
      {unknown.length > 0 && (
        <section class="card doubts" data-tone="bad" aria-label="Operations in doubt">
          <header class="bar">
            <h2 class="row">
              <Icon name="warning" />
              {quantity(unknown.length, "operation")} in doubt{where}
            </h2>
            <p>A run ended before the provider had answered. Look at the real object, then say what became of it.</p>
            {!mayAdopt && (
              <p class="muted">
                {mayDismiss
                  ? "The workspace is under a rule, so adopting needs the override scope."
                  : "That needs the apply scope."}
              </p>
            )}
          </header>
          {rowsOf(unknown, "doubtsFrom")}
        </section>
      )}
      {adopted.length > 0 && (
        <section class="card doubts" data-tone="busy" aria-label="Adopted objects">
          <header class="bar">
            <h2 class="row">
              <Icon name="clock" />
              {quantity(adopted.length, "object")}
              {where} adopted, waiting for the next apply
            </h2>
            <p>An adopted object enters the state when a plan that imports it is applied.</p>
          </header>
          {rowsOf(adopted, "adoptedFrom")}
        </section>
      )}
      {choice && (
        <Resolve
          {...choice}
          doubt={chosen ?? choice.doubt}
          place={place}
          onResolved={reload}
          onClose={() => setChoice(undefined)}
        />
      )}
    </>
  );
}

interface RowProps {
  readonly doubt: Doubt;
  readonly mayAdopt: boolean;
  readonly mayDismiss: boolean;
  readonly onChoose: (resolution: Choice["resolution"]) => void;
}

function DoubtRow({ doubt, mayAdopt, mayDismiss, onChoose }: RowProps): VNode {
  const { address, action, deposed, objectId, hasLateResult, runId, createdAt } = doubt;
  return (
    <div class="bar row">
      <div>
        <span class="row">
          <code>{address}</code>
          {hasLateResult && <Badge label="Result arrived" tone="busy" />}
        </span>
        <p class="muted small">
          {action}
          {deposed && ` of the deposed object ${deposed}`} · run <a href={runLink(runId)}>{shortId(runId)}</a> ·{" "}
          <Ago time={createdAt} />
          {objectId !== null && ` · the next plan imports ${objectId}`}
        </p>
      </div>
      <div class="row push">
        {mayAdopt && (hasLateResult || action === "create") && (
          <button
            type="button"
            class="button"
            aria-label={objectId === null ? `Adopt ${address}` : `Change the ID of ${address}`}
            onClick={() => onChoose("adopt")}
          >
            {objectId === null ? "Adopt…" : "Change the ID…"}
          </button>
        )}
        {mayDismiss && (
          <button type="button" class="button" aria-label={`Dismiss ${address}`} onClick={() => onChoose("dismiss")}>
            Dismiss…
          </button>
        )}
      </div>
    </div>
  );
}

interface ResolveProps extends Choice {
  readonly place: Place;
  readonly onResolved: () => void;
  readonly onClose: () => void;
}

function Resolve({ doubt, resolution, place, onResolved, onClose }: ResolveProps): VNode {
  const { client } = useSignedIn();
  const [id, setId] = useState(doubt.objectId ?? "");
  const request = { params: { name: place.name, doubtId: doubt.id }, query: { deployment: place.deployment } };
  const address = <code>{doubt.address}</code>;

  if (resolution === "dismiss") {
    const perform = (): Promise<void> => client.call("dismissDoubt", request).then(onResolved);
    if (doubt.objectId !== null) {
      return (
        <Dialog
          title="Dismiss this doubt, and drop its adoption?"
          confirm={{ label: "Dismiss", perform }}
          onClose={onClose}
        >
          <p>
            This drops the adoption of <code>{doubt.objectId}</code>. The next plan creates {address} instead of
            importing it, so that object would be left unmanaged. Plans that are waiting can no longer be applied.
          </p>
        </Dialog>
      );
    }
    return (
      <Dialog title="Dismiss this doubt?" confirm={{ label: "Dismiss", perform }} onClose={onClose}>
        {doubt.action === "create" ? (
          <p>
            Dismiss it only if {address} does not exist. The next plan creates it, so one that does exist would be left
            unmanaged.
          </p>
        ) : doubt.action === "invoke" ? (
          <p>First find out whether {address} ran. No refresh can tell, and nothing runs it again by itself.</p>
        ) : (
          <p>
            The state stays as it is. The next plan refreshes {address} and shows what came of the {doubt.action}.
          </p>
        )}
      </Dialog>
    );
  }

  const perform = (): Promise<void> =>
    client.call("adoptDoubt", { ...request, body: id.trim() === "" ? {} : { id: id.trim() } }).then(onResolved);
  return (
    <Dialog title="Adopt this object?" confirm={{ label: "Adopt", perform }} onClose={onClose}>
      {doubt.hasLateResult ? (
        <p>The result for {address} came after the run had ended. Adopting puts it into the state.</p>
      ) : (
        <p>If {address} was created, give the ID that an import block would take. The next plan imports the object.</p>
      )}
      {doubt.action === "create" && (
        <label class="field">
          {doubt.hasLateResult ? "Object ID, to import that object instead" : "Object ID"}
          <input
            type="text"
            required={!doubt.hasLateResult}
            spellcheck={false}
            value={id}
            onInput={(event) => setId(event.currentTarget.value)}
          />
        </label>
      )}
    </Dialog>
  );
}

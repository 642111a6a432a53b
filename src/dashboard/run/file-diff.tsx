import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { omissionOf } from "../../client/review.js";
import type { Review } from "../../client/schema.js";
import { Badge, type Look } from "../components/badge.js";
import { Icon } from "../components/icon.js";
import { describeError } from "../errors.js";
import { quantity } from "../format.js";
import { useAction } from "../requests.js";
import { useSignedIn } from "../sign-in-context.js";

type File = Review["files"][number];

const looks: Readonly<Record<File["status"], Look>> = {
  added: { label: "Added", tone: "good" },
  changed: { label: "Changed", tone: "warn" },
  removed: { label: "Removed", tone: "bad" },
  unknown: { label: "Whole", tone: "plain" },
};

const tones: Readonly<Record<string, string>> = { "+": "good", "-": "bad" };
const linesAtOnce = 500;

/** One file of a review. Its diff is in the document only while it is open. */
export function FileDiff({ runId, file, startsOpen }: { runId: string; file: File; startsOpen: boolean }): VNode {
  const [open, setOpen] = useState(startsOpen);
  const look = looks[file.status];
  return (
    <article class="change" aria-label={`${look.label} ${file.path}`}>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)} data-row>
        <Icon name={open ? "down" : "right"} />
        <Badge {...look} />
        <span>
          <code>{file.path}</code>
          {file.previousPath !== null && <span class="reasons">was {file.previousPath}</span>}
        </span>
      </button>
      {open && <Lines runId={runId} listed={file} />}
    </article>
  );
}

function Lines({ runId, listed }: { runId: string; listed: File }): VNode {
  const { client } = useSignedIn();
  const [alone, setAlone] = useState<File>();
  const [limit, setLimit] = useState(linesAtOnce);
  const action = useAction();
  const file = alone ?? listed;
  const lines = file.diff ? file.diff.slice(0, -1).split("\n") : [];
  const notes = [
    ...file.notes,
    omissionOf(file),
    file.diff === "" && "No line differs.",
    action.error && describeError(action.error),
  ];
  const loadAlone = async (): Promise<void> => {
    const { files } = await client.call("getReview", { params: { runId }, query: { path: file.path } });
    setAlone(files.find(({ status }) => status === file.status));
  };
  return (
    <div class="diff">
      {notes.filter(Boolean).map((note) => (
        <pre key={note} class="note">
          {note}
        </pre>
      ))}
      {lines.slice(0, limit).map((line, index) =>
        /^[@\\]/.test(line) ? (
          <pre key={index} class="note">
            {line}
          </pre>
        ) : (
          <pre key={index} data-tone={tones[line.charAt(0)]}>
            <b>{line.charAt(0)}</b>
            {line.slice(1) || " "}
          </pre>
        ),
      )}
      {lines.length > limit && (
        <button type="button" class="button" onClick={() => setLimit(limit + linesAtOnce)}>
          Show more ({quantity(lines.length - limit, "line")} left)
        </button>
      )}
      {file.omitted === "too_large" && !alone && (
        <button type="button" class="button" disabled={action.busy} onClick={() => action.start(loadAlone)}>
          Load this file alone
        </button>
      )}
    </div>
  );
}

/**
 * Tells which of two copies of a state may take the other's place.
 *
 * A higher serial does not prove that a copy is the newer one. Say serial 5 was imported, Plinth then created `a`, and
 * a forgotten pipeline created `b` and `c` in the backend:
 *
 *     workspace:  5 → 6 (a)
 *     backend:    5 → 6 (b) → 7 (b, c)
 *
 * Whichever overwrote the other would lose objects. The workspace's history shows such a fork, and both moves refuse it.
 */
import { isDeepStrictEqual } from "node:util";
import { decodeText } from "../../base/text-bytes.js";
import type { Client } from "../../client/client.js";
import type { StateVersion, Workspace } from "../../client/schema.js";
import { readStateDocument } from "../../engine/state/document-reader.js";
import { StateError } from "../../engine/state/state.js";
import { LARGEST_PAGE, take, unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import type { StateFile } from "./backends/old-backend.js";

export type Newer = "backend" | "workspace" | "neither";

/** Throws CommandError for a file that the service would refuse. */
export function openStateFile(bytes: Buffer): StateFile {
  try {
    const { lineage, serial } = readStateDocument(bytes);
    return { bytes, lineage, serial };
  } catch (cause) {
    if (!(cause instanceof StateError)) throw cause;
    throw new CommandError(cause.message, { cause });
  }
}

interface Document {
  readonly outputs?: Readonly<Record<string, { readonly value?: unknown }>> | null;
  readonly resources?:
    | readonly {
        readonly module?: string;
        readonly mode: string;
        readonly type: string;
        readonly name: string;
        readonly instances?: readonly Readonly<Record<string, unknown>>[] | null;
      }[]
    | null;
}

interface Content {
  /** The attributes of each managed object. The rest of an instance differs with the program that wrote it. */
  readonly objects: ReadonlyMap<string, unknown>;
  readonly outputs: ReadonlyMap<string, unknown>;
}

function contentOf(text: string): Content {
  const { resources, outputs }: Document = JSON.parse(text);
  const objects = (resources ?? []).flatMap(({ module, mode, type, name, instances }) =>
    (mode === "managed" ? (instances ?? []) : []).map(({ index_key, deposed, attributes, attributes_flat }) => {
      const key = JSON.stringify([module || "", type, name, index_key, deposed || ""]);
      return [key, attributes ?? attributes_flat] as const;
    }),
  );
  const values = Object.entries(outputs ?? {}).map(([name, { value }]) => [name, value] as const);
  return { objects: new Map(objects), outputs: new Map(values) };
}

/** As the CLIs leave one for a CLI workspace that was never applied. */
export function isEmpty({ bytes }: StateFile): boolean {
  const { objects, outputs } = contentOf(decodeText(bytes));
  return objects.size + outputs.size === 0;
}

/** Throws CommandError if the two are not copies of one state, or each has changes that the other lacks. */
export async function whichIsNewer(
  client: Client,
  workspace: Workspace | undefined,
  file: StateFile | undefined,
): Promise<Newer> {
  if (!workspace?.stateVersion) return file ? "backend" : "neither";
  if (!file) return "workspace";
  const params = { name: workspace.name };
  const versions = await take(client.items("listStateVersions", { params, query: { limit: LARGEST_PAGE } }));
  const history = versions.filter(({ lineage }) => lineage === file.lineage);
  const [current] = history;
  if (!current || current !== versions[0]) {
    throw new CommandError(
      `The backend's state has the lineage "${file.lineage}", and that of the workspace ${workspace.name} has ` +
        `"${versions[0]?.lineage}". They are different states. If the workspace is another root's, give this one another name in plinth.yaml.`,
    );
  }
  const theirs = contentOf(decodeText(file.bytes));
  const contentAt = async ({ version }: StateVersion): Promise<Content> =>
    contentOf(await client.text("exportState", { params, query: { version } }));

  if (file.serial > current.serial) {
    const base = history.find(({ cause }) => cause === "import");
    if (base === current || holdsChanges(theirs, base && (await contentAt(base)), await contentAt(current)))
      return "backend";
  } else {
    if (history.every(({ serial }) => serial > file.serial)) return "workspace";
    for (const version of history.filter(({ serial }) => serial === file.serial)) {
      if (isDeepStrictEqual(await contentAt(version), theirs)) return version === current ? "neither" : "workspace";
    }
  }
  throw new CommandError(
    `The backend's state (serial ${file.serial}) and that of the workspace ${workspace.name} (serial ${current.serial}) ` +
      "have both changed, so neither is overwritten. Compare `plinth state pull` with `tofu state pull`, " +
      "and `state push` the right one over the other.",
  );
}

/**
 * Throws CommandError if the workspace has forgotten all its objects since `file`, its earlier version, was written.
 * That is how a workspace is retired after a move out, and the file is then the only record of objects that still exist:
 *
 *     workspace:  5 (a) → 6 (nothing)
 *     backend:    5 (a)
 *
 * If 6 deleted `a` instead, it may take the place of 5.
 */
export async function refuseIfRetired(client: Client, { name }: Workspace, file: StateFile): Promise<void> {
  if (contentOf(decodeText(file.bytes)).objects.size === 0) return;
  const params = { name };
  const versions = await take(client.items("listStateVersions", { params, query: { limit: LARGEST_PAGE } }));
  for (const [index, { version, serial, cause, objects, runId }] of versions.entries()) {
    // A rollback or an import replaces the whole state, so what came before it no longer counts.
    if (serial <= file.serial || cause === "rollback" || cause === "import") return;
    const before = versions[index + 1];
    if (!before || before.objects <= objects) continue;
    // The count includes data sources, which `state rm` may leave behind.
    const left = contentOf(await client.text("exportState", { params, query: { version } })).objects;
    if (left.size > 0) return;
    const run =
      runId === null ? undefined : await unless("run_not_found", client.call("getRun", { params: { runId } }));
    if (run?.summary.forget === 0) return;
    throw new CommandError(
      [
        `The workspace ${name} forgot its objects in version ${version}, and a push would take them out of the backend's state too.`,
        "If it is retired, delete it, and remove its entry from plinth.yaml.",
        `To get the objects back, and then push them: plinth state rollback ${before.version} -w ${name}`,
        `If the backend must lose them too, run this in the root's directory: plinth state pull -w ${name} | tofu state push -`,
      ].join("\n"),
    );
  }
}

/** Whether `theirs` has every change of an object from `base` to `ours`, as it does when it began as a push of `ours`. */
function holdsChanges(theirs: Content, base: Content | undefined, ours: Content): boolean {
  const agrees = (other: Content | undefined, key: string): boolean =>
    isDeepStrictEqual(other?.objects.get(key), ours.objects.get(key));
  return [...(base?.objects.keys() ?? []), ...ours.objects.keys()].every(
    (key) => agrees(base, key) || agrees(theirs, key),
  );
}

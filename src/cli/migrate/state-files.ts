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
import { LARGEST_PAGE, take } from "../client/replies.js";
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

/** Whether `theirs` has every change of an object from `base` to `ours`, as it does when it began as a push of `ours`. */
function holdsChanges(theirs: Content, base: Content | undefined, ours: Content): boolean {
  const agrees = (other: Content | undefined, key: string): boolean =>
    isDeepStrictEqual(other?.objects.get(key), ours.objects.get(key));
  return [...(base?.objects.keys() ?? []), ...ours.objects.keys()].every(
    (key) => agrees(base, key) || agrees(theirs, key),
  );
}

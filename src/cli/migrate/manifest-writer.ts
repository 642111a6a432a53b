// Completes plinth.yaml. What is there stays, with its comments and its order.
import { existsSync } from "node:fs";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, YAMLMap, type YAMLSeq } from "yaml";
import { decodeFile } from "../../engine/config/files.js";
import { readNamedFile } from "../files.js";
import { parseManifest, parseYaml } from "../repository/manifest-parser.js";
import type { Entry } from "./roots.js";

const HEADING = "# The workspace of each root module. `plinth migrate` completes this file, and makes it settings.\n";

/** The file's new text, or undefined if it has all of `entries` already. */
export function completedManifest(path: string, entries: readonly Entry[]): string | undefined {
  const before = existsSync(path) ? decodeFile(path, readNamedFile(path, "The file")).text : HEADING;
  const document = parseYaml(before.replaceAll("\r\n", "\n"));
  const workspaces = mapAt(document);
  const indent = /^( +)[^\s#]/m.exec(before)?.[1]?.length ?? 2;
  const format = { lineWidth: 0, indent, flowCollectionPadding: /[{[] /.test(before) };
  const unchanged = document.toString(format);
  for (const entry of entries) complete(document, workspaces, entry);
  const text = document.toString(format);
  if (text === unchanged) return undefined;
  parseManifest(path, Buffer.from(text));
  return before.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

function mapAt(document: Document): YAMLMap {
  const top = isMap(document.contents) ? document.contents : inPlaceOf(document.contents, new YAMLMap());
  const old = top.get("workspaces", true);
  const workspaces = isMap(old) ? old : inPlaceOf(old, new YAMLMap());
  if (workspaces.items.length === 0) workspaces.flow = false;
  top.set("workspaces", workspaces);
  document.contents = top;
  return workspaces;
}

/** An empty value may carry comments. */
function inPlaceOf<Collection extends YAMLMap | YAMLSeq>(old: unknown, node: Collection): Collection {
  if (isScalar(old)) node.commentBefore = [old.commentBefore, old.comment].filter(Boolean).join("\n") || undefined;
  return node;
}

function complete(document: Document, workspaces: YAMLMap, entry: Entry): void {
  const isNew = !workspaces.has(entry.name);
  if (isNew) workspaces.set(entry.name, document.createNode({ directory: entry.directory }));
  const node: unknown = workspaces.get(entry.name, true);
  if (!isMap(node) || isRepeated(node)) return;
  if (entry.terraformWorkspace && !node.has("terraformWorkspace"))
    node.set("terraformWorkspace", entry.terraformWorkspace);
  for (const key of isNew
    ? (["backendConfig", "varFiles", "watch", "shareOutputsWith"] as const)
    : (["shareOutputsWith"] as const)) {
    const old: unknown = node.get(key, true);
    if (entry[key].length === 0 || isRepeated(old)) continue;
    const list = isSeq(old) ? old : inPlaceOf(old, document.createNode([], { flow: true }) as YAMLSeq);
    const present = list.items.map(String);
    for (const item of entry[key]) if (!present.includes(item)) list.add(document.createNode(item));
    node.set(key, list);
  }
}

/** Through an anchor, a reader that is added to one entry would be added to others too. */
function isRepeated(node: unknown): boolean {
  return isNode(node) && (isAlias(node) || node.anchor !== undefined);
}

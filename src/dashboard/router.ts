import { useEffect, useState } from "preact/hooks";

const runTabs = ["plan", "review", "why", "graph", "tests", "log", "console", "details"] as const;
export type RunTab = (typeof runTabs)[number];

export const workspaceTabs = ["runs", "resources", "outputs", "history", "variables", "rules", "console"] as const;
export type WorkspaceTab = (typeof workspaceTabs)[number];

export const objectTabs = ["attributes", "history", "dependencies", "dependents"] as const;
export type ObjectTab = (typeof objectTabs)[number];

export const settingsTabs = [
  "tokens",
  "teams",
  "people",
  "trusts",
  "rules",
  "variable-sets",
  "pools",
  "webhooks",
  "audit",
] as const;
export type SettingsTab = (typeof settingsTabs)[number];

const lists = ["workspaces", "runs", "changesets", "waiting", "resources"] as const;

/** One state: a workspace's, or that of a deployment of its stack. */
export interface Place {
  readonly name: string;
  readonly deployment: string | undefined;
}

/** One object of one state. */
export interface Subject {
  readonly place: Place;
  readonly address: string;
  readonly deposed: string | undefined;
}

export type Route =
  | { readonly page: (typeof lists)[number] | "unknown" }
  | { readonly page: "settings"; readonly tab: SettingsTab | undefined; readonly id: string | undefined }
  | { readonly page: "run"; readonly id: string; readonly tab: RunTab | undefined }
  | { readonly page: "changeset"; readonly id: string }
  | { readonly page: "workspace"; readonly place: Place; readonly tab: WorkspaceTab }
  | { readonly page: "object"; readonly subject: Subject; readonly tab: ObjectTab }
  | { readonly page: "version"; readonly place: Place; readonly version: number };

/** What can stand in a request's path as it is. A link with `..` must not steer a request to another route. */
const identifier = /^[A-Za-z0-9][\w.-]*$/;

function parseRoute(hash: string): Route {
  const [path = "", query] = hash.replace(/^#\/?/, "").split("?");
  const [section, id, tab, version] = path.split("/").filter((part) => part !== "");
  if (section === undefined) return { page: "workspaces" };
  if (section === "settings") return parseSettings(id, tab);
  if (id === undefined) return { page: lists.find((name) => name === section) ?? "unknown" };
  if (!identifier.test(id)) return { page: "unknown" };
  if (section === "runs") return { page: "run", id, tab: runTabs.find((name) => name === tab) };
  if (section === "changesets") return { page: "changeset", id };
  if (section !== "workspaces") return { page: "unknown" };
  const place = { name: id, deployment: new URLSearchParams(query).get("deployment") ?? undefined };
  if (tab === "object") return parseObject(place, version, new URLSearchParams(query));
  if (tab === "history" && /^[1-9]\d*$/.test(version ?? ""))
    return { page: "version", place, version: Number(version) };
  return { page: "workspace", place, tab: workspaceTabs.find((name) => name === tab) ?? "runs" };
}

function parseObject(place: Place, tab: string | undefined, query: URLSearchParams): Route {
  const address = query.get("address");
  if (!address) return { page: "unknown" };
  const subject = { place, address, deposed: query.get("deposed") || undefined };
  return { page: "object", subject, tab: objectTabs.find((name) => name === tab) ?? "attributes" };
}

function parseSettings(name: string | undefined, id: string | undefined): Route {
  const tab = settingsTabs.find((each) => each === name);
  const isKnown = tab === name && (id === undefined || identifier.test(id));
  return isKnown ? { page: "settings", tab, id } : { page: "unknown" };
}

export function useRoute(): Route {
  return parseRoute(useHash());
}

export function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash;
}

export function runLink(id: string, tab?: RunTab): string {
  return `#/runs/${id}${tab ? `/${tab}` : ""}`;
}

export function changesetLink(id: string): string {
  return `#/changesets/${id}`;
}

export function workspaceLink(name: string, deployment?: string | null, tab?: string): string {
  const query = deployment ? `?${new URLSearchParams({ deployment })}` : "";
  return `#/workspaces/${name}${tab ? `/${tab}` : ""}${query}`;
}

export function versionLink(name: string, deployment: string | null | undefined, version: number): string {
  return workspaceLink(name, deployment, `history/${version}`);
}

export function objectLink(
  { name, deployment }: Place,
  { address, deposed }: { readonly address: string; readonly deposed?: string | null | undefined },
  tab?: ObjectTab,
): string {
  const query = new URLSearchParams({ ...(deployment && { deployment }), address, ...(deposed && { deposed }) });
  return `#/workspaces/${name}/object${tab ? `/${tab}` : ""}?${query}`;
}

export function settingsLink(tab: SettingsTab, id?: string): string {
  return `#/settings/${tab}${id ? `/${id}` : ""}`;
}

export interface Link {
  readonly label: string;
  readonly href: string;
}

/** The way from the list of workspaces down to a place. */
export function crumbsTo({ name, deployment }: Place): Link[] {
  return [
    { label: "Workspaces", href: "#/workspaces" },
    { label: name, href: workspaceLink(name) },
    ...(deployment ? [{ label: deployment, href: workspaceLink(name, deployment) }] : []),
  ];
}

import { routes } from "../../src/client/schema.js";
import { Client } from "../support/client.js";
import { items } from "./harness.js";

/** The queries that show more of a route than its defaults do. */
const QUERIES: Readonly<Record<string, readonly string[]>> = {
  getPlan: ["format=json", "format=text", "format=markdown", "format=config", "format=query"],
  listChanges: ["diff=true"],
  listStateChanges: ["diff=true", "diff=true&from=0"],
  getStateDiff: ["", "from=0"],
};

/**
 * The replies that a `read` token gets about a workspace, by address: of every GET route of the API, so that a new
 * one is searched too, for each run, each version of the state and each object.
 */
export async function readEverything(
  admin: Client,
  workspace: string,
  deployment?: string,
): Promise<Map<string, string>> {
  const request = { name: `reader-${crypto.randomUUID()}`, actions: ["read"], workspaces: [workspace] };
  const { token } = (await admin.expectOk<{ token: string }>("POST", "/v1/tokens", request)).body;
  const reader = new Client(admin.url, token);
  const base = `/v1/workspaces/${workspace}`;
  const place = deployment === undefined ? "" : `deployment=${deployment}`;
  const versions = (await items<{ version: number }>(reader, `${base}/states?${place}`)).map(({ version }) => version);
  const objects = new Set<string>();
  for (const version of versions) {
    const path = `${base}/states/${version}/changes?diff=false&${place}`;
    for (const { address, action, deposed } of await items<Record<string, string>>(reader, path)) {
      if (action !== "output") objects.add(String(new URLSearchParams({ address, ...(deposed && { deposed }) })));
    }
  }
  const choices: Record<string, readonly unknown[]> = {
    name: [workspace],
    version: versions,
    runId: (await items(reader, `${base}/runs`)).map(({ id }) => id),
    key: (await items(reader, `${base}/variables`)).map(({ key }) => key),
  };

  const replies = new Map<string, string>();
  for (const [operation, [method, template]] of Object.entries(routes)) {
    if (method !== "GET") continue;
    let paths: string[] = [template];
    for (const [parameter, name = ""] of template.matchAll(/\{(\w+)\}/g)) {
      paths = paths.flatMap((path) => (choices[name] ?? []).map((choice) => path.replace(parameter, String(choice))));
    }
    const ofVersions = ["getSnapshot", "getOutputs"].includes(operation) && versions.map((each) => `version=${each}`);
    const ofObjects = /\/object(\/|$)/.test(template) && objects;
    const ofState = /\/(snapshot|outputs|states|resources|doubts|object\b)/.test(template) ? place : "";
    for (const path of paths) {
      for (const query of ofVersions || ofObjects || (QUERIES[operation] ?? [""])) {
        const address = `${path}?${[query, ofState].filter((part) => part !== "").join("&")}`;
        const { status, text } = await reader.request("GET", address);
        // A route may be out of the token's reach, or have nothing for this run. Any other refusal is a slip here.
        if (![200, 403, 404].includes(status)) throw new Error(`${address}: ${status} ${text}`);
        replies.set(address, text);
      }
    }
  }
  return replies;
}

/** Each place where a `read` token finds `secret`, with the text around it. */
export async function leaksOf(
  secret: RegExp,
  admin: Client,
  workspace: string,
  deployment?: string,
): Promise<string[]> {
  return [...(await readEverything(admin, workspace, deployment))].flatMap(([address, text]) => {
    const at = text.search(secret);
    return at < 0 ? [] : `${address}: ${text.slice(Math.max(0, at - 150), at + 40)}`;
  });
}

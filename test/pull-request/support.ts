import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import type { Changeset } from "../../src/client/schema.js";
import { archive, type Client } from "../support/client.js";
import type { Files } from "../support/temporary.js";

export interface Relay {
  readonly url: string;
  /** The headers and bodies of all requests so far, with their bundles unpacked. */
  readonly sent: () => string;
}

/**
 * Stands in front of a service until the test ends. `around` gets each request for a new changeset, counted from 1,
 * and the function that hands it on. The command waits for it.
 */
export async function startRelay(
  target: string,
  around: (count: number, handOn: () => Promise<Changeset>) => Promise<unknown>,
): Promise<Relay> {
  let [count, sent] = [0, ""];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { host, connection, ...headers } = request.headers as Record<string, string>;
    sent += `${request.url} ${JSON.stringify(headers)} ${body}`;
    let reply: Promise<Response> | undefined;
    const handOn = (): Promise<Response> => {
      reply ??= fetch(target + request.url, {
        method: request.method,
        headers,
        body: body.length > 0 ? body : undefined,
      });
      return reply;
    };
    if (request.method === "POST" && request.url === "/v1/changesets") {
      const bundle = (await new Response(body, { headers }).formData()).get("bundle") as Blob;
      sent += gunzipSync(await bundle.arrayBuffer());
      await around(++count, async () => (await (await handOn()).clone().json()) as Changeset);
    }
    const answer = await handOn();
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" });
    response.end(await answer.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, sent: () => sent };
}

/** As anybody who may plan can, with any claim of a pull request. */
export async function postChangeset(client: Client, files: Files, options: object): Promise<Changeset> {
  const form = new FormData();
  form.set("options", JSON.stringify(options));
  form.set("bundle", new Blob([await archive(files)]));
  return (await client.expectOk<Changeset>("POST", "/v1/changesets", form)).body;
}

export function settledChangeset(client: Client, id: string): Promise<Changeset> {
  return client.get(`/v1/changesets/${id}?wait=50`);
}

/** The previews that a comment has shown, oldest first. */
export function previewsIn(body = ""): string[] {
  return /previews=(\S+) -->/.exec(body)?.[1]?.split(",") ?? [];
}

/** A repository with one root, in which one object holds `value`. */
export function oneRoot(workspace: string, value: string): Files {
  return {
    "plinth.yaml": `workspaces:\n  ${workspace}:\n    directory: root\n`,
    "root/main.tf": `resource "terraform_data" "a" { input = "${value}" }\noutput "a" { value = terraform_data.a.input }\n`,
  };
}

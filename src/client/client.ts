// The typed client. It imports nothing of Node, so that it runs in a browser too.
import { ApiError } from "./errors.js";
import { type FollowOptions, followRun, type RunUpdate } from "./follow.js";
import { readJson } from "./json.js";
import type { Arguments, Input, Item, ListId, OperationId, Reply } from "./operations.js";
import { type AnyInput, type ClientOptions, Transport } from "./transport.js";

export interface Tagged<Value> {
  readonly value: Value;
  readonly etag: string | undefined;
}

/** Each method takes an `operationId` of the OpenAPI document, and throws `ApiError` or `ConnectionError`. */
export interface Client {
  /** Without a slash at the end. */
  readonly url: string;
  call<Id extends OperationId>(id: Id, ...input: Arguments<Id>): Promise<Reply<Id>>;
  /** The reply as the service wrote it. */
  text<Id extends OperationId>(id: Id, ...input: Arguments<Id>): Promise<string>;
  /** For a document too large to hold. The stream fails if the connection drops. */
  stream<Id extends OperationId>(id: Id, ...input: Arguments<Id>): Promise<ReadableStream<Uint8Array>>;
  /** Every item of a list. Each page is fetched when it is needed. */
  items<Id extends ListId>(id: Id, ...input: Arguments<Id>): AsyncGenerator<Item<Id>>;
  /** Reads again what `known` holds, and returns `known` itself if the service says that it has not changed. */
  refresh<Id extends OperationId>(id: Id, input: Input<Id>, known?: Tagged<Reply<Id>>): Promise<Tagged<Reply<Id>>>;
  /** Gives each event of a run once, however often the connection drops, and then the settled run. */
  follow(runId: string, options?: FollowOptions): AsyncGenerator<RunUpdate>;
}

export function createClient(options: ClientOptions): Client {
  const transport = new Transport(options);

  async function read(id: OperationId, input: AnyInput, known?: Tagged<unknown>): Promise<Tagged<unknown>> {
    const request = { ...input, headers: { ...input.headers, "if-none-match": known?.etag } };
    const [{ status, headers }, text] = await transport.send(
      id,
      request,
      async (response) => [response, await response.text()] as const,
    );
    if (status === 304 && known) return known;
    const etag = headers.get("etag") ?? undefined;
    if (status === 204) return { value: undefined, etag };
    const type = headers.get("content-type") ?? "";
    if (type.startsWith("application/json")) return { value: readJson(text), etag };
    if (id === "getMetrics" || id === "getProviderLog" || input.query?.format !== undefined)
      return { value: text, etag };
    throw new ApiError(`${transport.url} did not answer with JSON. Is it a Plinth service?`, status);
  }

  async function* items(id: ListId, input: AnyInput = {}): AsyncGenerator<unknown> {
    for (let query = input.query; ; ) {
      const page = (await read(id, { ...input, query })).value as { items: unknown[]; next: string | null };
      yield* page.items;
      if (page.next === null) return;
      query = { ...query, after: page.next };
    }
  }

  const client = {
    url: transport.url,
    call: async (id: OperationId, input: AnyInput = {}) => (await read(id, input)).value,
    text: (id: OperationId, input: AnyInput = {}) => transport.send(id, input, (response) => response.text()),
    stream: (id: OperationId, input: AnyInput = {}) => transport.send(id, input, async ({ body }) => body),
    items,
    refresh: read,
    follow: (runId: string, from: FollowOptions = {}) => followRun(transport, runId, from),
  } satisfies Record<keyof Client, unknown>;
  // The generated types say what each operation takes and gives. The code is the same for all.
  return client as Client;
}

import { Readable } from "node:stream";
import { toHttpHeadersLike } from "@azure/core-http-compat";
import { createHttpHeaders, type HttpClient as PipelineClient } from "@azure/core-rest-pipeline";
import type { IHttpClient } from "@azure/storage-blob";
import { type HttpClient, type HttpRequest, type HttpResponse, readAll } from "../../../base/http-client.js";
import { HttpError, StatusError } from "../../../base/http-error.js";
import { withRetries } from "../../../base/http-retry.js";
import { CLOUD_RETRIES, unreadableState } from "./backend.js";

const LARGEST_REPLY = 4 * 1024 * 1024;

/**
 * Our client chooses the proxy and never looks at this one. Without it the libraries would read this process's
 * variables, and fail on a proxy that is written without a scheme.
 */
export const UNUSED_PROXY = { host: "http://unused.invalid", port: 80 };

/** Our HTTP client, in the shapes that Azure's libraries take. */
export class AzureHttp {
  constructor(
    private readonly http: HttpClient,
    private readonly signal: AbortSignal,
  ) {}

  readonly forIdentity: PipelineClient = {
    sendRequest: async (request) => {
      const body = typeof request.body === "string" ? request.body : undefined;
      const { url, method } = request;
      const response = await this.send({ url: new URL(url), method, headers: request.headers.toJSON(), body });
      return { request, status: response.status, headers: headersOf(response), bodyAsText: await textOf(response) };
    },
  };

  readonly forStorage: IHttpClient = {
    sendRequest: async (request) => {
      const { url, method } = request;
      const sent = request.body instanceof Uint8Array ? request.body : undefined;
      const response = await this.send({ url: new URL(url), method, headers: request.headers.toJson(), body: sent });
      const body = request.streamResponseStatusCodes?.has(response.status)
        ? { readableStreamBody: Readable.from(response.body, { objectMode: false }) }
        : { bodyAsText: await textOf(response) };
      return { request, status: response.status, headers: toHttpHeadersLike(headersOf(response)), ...body };
    },
  };

  /** For the Resource Manager. Throws Refusal. */
  async json<Reply>(subject: string, request: HttpRequest): Promise<Partial<Reply>> {
    try {
      const response = await this.send(request);
      const text = await textOf(response);
      if (response.status !== 200) throw new StatusError(response);
      return { ...JSON.parse(text) };
    } catch (error) {
      // The parser's message could quote a key.
      if (error instanceof SyntaxError) throw unreadableState(`The reply with ${subject} is not JSON.`);
      throw error instanceof HttpError
        ? unreadableState(`The request for ${subject} failed: ${error.message}.`)
        : error;
    }
  }

  private send(request: HttpRequest): Promise<HttpResponse> {
    const { signal } = this;
    return withRetries(CLOUD_RETRIES, signal, async () => {
      const response = await this.http.send({ ...request, signal });
      const failure = new StatusError(response);
      if (failure.kind !== "transient") return response;
      response.discard();
      throw failure;
    });
  }
}

function headersOf({ headers }: HttpResponse): ReturnType<typeof createHttpHeaders> {
  return createHttpHeaders(Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])));
}

async function textOf({ body }: HttpResponse): Promise<string> {
  async function* limited(): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > LARGEST_REPLY) throw new HttpError("the reply is larger than 4 MiB", "refused");
      yield chunk;
    }
  }
  return (await readAll(limited())).toString();
}

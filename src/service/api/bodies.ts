import type { FastifyInstance, FastifyRequest } from "fastify";
import { isJsonObject, type JsonObject, JsonSyntaxError, parseJson } from "../../language/values/json.js";
import { Refusal } from "../refusal.js";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The body is a file, under the limit for uploads. */
    upload?: boolean;
  }
  interface FastifyRequest {
    /** The body again, with every digit of its numbers. Users' values are taken from here. */
    exactBody: JsonObject | undefined;
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Sets both forms of the request's body. `label` names the text in an error. */
export function readJsonBody(request: FastifyRequest, content: Buffer | string, label: string): unknown {
  try {
    const text = typeof content === "string" ? content : utf8.decode(content);
    if (text.trim() === "") return undefined;
    const exact = parseJson(text);
    request.exactBody = isJsonObject(exact) ? exact : undefined;
    return JSON.parse(text);
  } catch (error) {
    const cause = error instanceof JsonSyntaxError ? error.message : "it is not UTF-8 text";
    throw new Refusal("invalid_json", `${label} is not valid JSON: ${cause.replace(/\.$/, "")}.`);
  }
}

export function acceptJson(app: FastifyInstance): void {
  app.decorateRequest("exactBody");
  app.removeAllContentTypeParsers();
  // `curl -d` and `fetch` label JSON with the other two unless they are told better.
  app.addContentTypeParser(
    ["application/json", "application/x-www-form-urlencoded", "text/plain"],
    { parseAs: "buffer" },
    async (request: FastifyRequest, content: Buffer) => readJsonBody(request, content, "The body"),
  );
  app.addHook("preValidation", (request, _reply, done) => {
    if (request.body === undefined && request.routeOptions.schema?.body !== undefined) request.body = {};
    done();
  });
}

/** For a group of routes whose body is a file, whatever type it claims. */
export function acceptFiles(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, content, done) => done(null, content));
}

export function fileOf(request: FastifyRequest): Buffer {
  return Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
}

import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { FastifyReply, FastifyRequest } from "fastify";

export const jsonType = "application/json; charset=utf-8";
const pieceLength = 64 * 1024;

/** Sets the ETag. True if the client has this version, in which case the reply is ready to send as a 304. */
export function isUnchanged(request: FastifyRequest, reply: FastifyReply, version: string): boolean {
  const etag = `"${version}"`;
  reply.header("etag", etag);
  const known = request.headers["if-none-match"]?.split(",").map((tag) => tag.trim().replace(/^W\//, ""));
  const unchanged = known !== undefined && (known.includes(etag) || known.includes("*"));
  if (unchanged) reply.code(304);
  return unchanged;
}

/** The body for a document that is written in chunks: a string if it is short, and otherwise a stream. */
export function documentBody(reply: FastifyReply, chunks: Iterable<string>, type = jsonType): string | Readable {
  const iterator = chunks[Symbol.iterator]();
  function nextPiece(): string {
    let piece = "";
    while (piece.length < pieceLength) {
      const { done, value } = iterator.next();
      if (done) break;
      piece += value;
    }
    return piece;
  }
  async function* from(first: string): AsyncGenerator<string> {
    for (let piece = first; piece !== ""; piece = nextPiece()) {
      yield piece;
      await nextTurn();
    }
  }
  const first = nextPiece();
  reply.type(type);
  return first.length < pieceLength ? first : Readable.from(from(first), { objectMode: false });
}

/** Aborts when the client goes away or the service stops. */
export function waitSignal(reply: FastifyReply, stopping: AbortSignal): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort("ended");
  if (stopping.aborted || reply.raw.destroyed) abort();
  stopping.addEventListener("abort", abort, { signal: controller.signal });
  reply.raw.once("close", abort);
  return controller.signal;
}

/** The one of `offered` that the Accept header ranks highest, if it names any. */
export function preferredType(request: FastifyRequest, offered: readonly string[]): string | undefined {
  const ranked = (request.headers.accept ?? "").split(",").map((range) => ({
    type: range.split(";")[0]?.trim().toLowerCase() ?? "",
    weight: Number(/;\s*q=([\d.]+)/.exec(range)?.[1] ?? 1),
  }));
  return ranked.sort((a, b) => b.weight - a.weight).find(({ type, weight }) => weight > 0 && offered.includes(type))
    ?.type;
}

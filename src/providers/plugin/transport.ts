import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from "node:http2";
import type { Socket } from "node:net";

export interface Transport {
  /** One unary gRPC call, such as `/tfplugin6.Provider/ReadResource`. */
  call(path: string, request: Buffer): Promise<Buffer>;
}

/** A call ended without a reply. `status` is gRPC's code, or undefined when the connection broke first. */
export class CallError extends Error {
  override readonly name = "CallError";

  constructor(
    readonly status: number | undefined,
    message: string,
  ) {
    super(message);
  }
}

export const STATUS_UNIMPLEMENTED = 12;

const PREFIX_SIZE = 5;
const WINDOW_SIZE = 64 * 1024 * 1024;
const LARGEST_REPLY = 256 * 1024 * 1024;
const SESSION_MEGABYTES = 4096;

/** gRPC over cleartext HTTP/2. It lives as long as the socket. */
export class Http2Transport implements Transport {
  private readonly session: ClientHttp2Session;

  constructor(socket: Socket) {
    this.session = connect("http://localhost", {
      createConnection: () => socket,
      maxSessionMemory: SESSION_MEGABYTES,
      settings: { enablePush: false, initialWindowSize: WINDOW_SIZE },
    });
    // Each open call reports the broken connection for itself.
    this.session.on("error", () => {});
    this.session.once("connect", () => {
      if (!this.session.destroyed) this.session.setLocalWindowSize(WINDOW_SIZE);
    });
    this.discardPrintedOutput();
  }

  call(path: string, request: Buffer): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (this.session.closed || this.session.destroyed) throw new CallError(undefined, "the connection is closed");
      const stream = this.session.request(requestHeaders(path));
      const chunks: Buffer[] = [];
      let size = 0;
      let outcome: IncomingHttpHeaders = {};
      let breakage = "the connection closed";
      const keepOutcome = (headers: IncomingHttpHeaders): void => {
        outcome = headers;
      };
      stream.on("response", keepOutcome).on("trailers", keepOutcome);
      stream.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > LARGEST_REPLY) stream.destroy(new Error("the reply is larger than 256 MiB"));
      });
      stream.on("error", (error: Error) => {
        breakage = error.message;
      });
      stream.on("close", () => {
        const status = outcome["grpc-status"];
        const body = Buffer.concat(chunks, size);
        if (status === undefined) reject(new CallError(undefined, breakage));
        else if (status !== "0") reject(new CallError(Number(status), statusMessage(outcome)));
        else if (!isOneMessage(body)) reject(new CallError(0, "the reply is not one uncompressed message"));
        else resolve(body.subarray(PREFIX_SIZE));
      });
      stream.end(frameMessage(request));
    });
  }

  /** What a plugin prints goes to this stream, and blocks the plugin once nobody reads it. */
  private discardPrintedOutput(): void {
    const stream = this.session.request(requestHeaders("/plugin.GRPCStdio/StreamStdio"));
    stream.on("error", () => {}).resume();
    stream.end(frameMessage(Buffer.alloc(0)));
  }
}

export function frameMessage(message: Buffer): Buffer {
  const framed = Buffer.allocUnsafe(PREFIX_SIZE + message.length);
  framed[0] = 0;
  framed.writeUInt32BE(message.length, 1);
  framed.set(message, PREFIX_SIZE);
  return framed;
}

function requestHeaders(path: string): Record<string, string> {
  return { ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" };
}

function isOneMessage(body: Buffer): boolean {
  return body.length >= PREFIX_SIZE && body[0] === 0 && body.readUInt32BE(1) === body.length - PREFIX_SIZE;
}

function statusMessage(headers: IncomingHttpHeaders): string {
  const encoded = String(headers["grpc-message"] ?? `gRPC status ${headers["grpc-status"]}`);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

// The HTTP/2 client for providers is ours for speed. A plan makes two to four tiny calls for each resource instance.
// With ten at once, a call takes about 30 µs of processor time here, and 130 µs with `node:http2`, which makes a Node
// stream for each. That would add 0.2 s to a plan of 1,000 instances, which takes 1 s.

import type { Socket } from "node:net";
import { WireError } from "../protobuf.js";
import { CallError, failureOf, frameMessage, MessageSplitter, replyOf } from "../transport.js";
import {
  FLAG,
  FRAME,
  type Frame,
  FrameReader,
  FrameWriter,
  INITIAL_WINDOW,
  LARGEST_FRAME,
  readUint31,
  SETTING,
  SETTING_SIZE,
} from "./frames.js";
import { encodeHeaders, HeaderDecoder } from "./hpack.js";

const LARGEST_REPLY = 256 * 1024 * 1024;
const LARGEST_HEADERS = 16 * 1024 * 1024;
/** Replies are read as they come, so nothing needs holding back. Only a stream of replies can use up its own window. */
const RECEIVE_WINDOW = 2 ** 30;
const CANCEL = 8;

/** Takes one message of a streamed reply, and returns whether it wants more. It must not throw. */
export type Receiver = (message: Buffer) => boolean;

interface Call {
  readonly path: string;
  readonly resolve: (reply: Buffer) => void;
  readonly reject: (error: CallError) => void;
  /** Undefined if the reply is streamed or thrown away. */
  readonly chunks: Buffer[] | undefined;
  readonly streamed: { readonly splitter: MessageSplitter; readonly receive: Receiver } | undefined;
  received: number;
  unsent: Buffer;
  /** What has been granted less what has been sent, which is added to the peer's initial window. */
  credit: number;
}

/** gRPC over cleartext HTTP/2, for as long as the socket lives. */
export class Http2Transport {
  private readonly writer: FrameWriter;
  private readonly decoder = new HeaderDecoder();
  private readonly requestHeaders = new Map<string, Buffer>();
  private readonly waiting: Call[] = [];
  /** By stream id, as is `sending`, which has those whose request is not yet all sent. */
  private readonly open = new Map<number, Call>();
  private readonly sending = new Map<number, Call>();
  private nextStream = 1;
  /** None until the peer's settings are known. */
  private mostStreams: number | undefined;
  private streamWindow = INITIAL_WINDOW;
  private connectionWindow = INITIAL_WINDOW;
  private unacknowledged = 0;
  private partialHeaders: { readonly flags: number; readonly block: Buffer } | undefined;
  /** Why no more calls can be made. */
  private ending: string | undefined;

  constructor(socket: Socket) {
    this.writer = new FrameWriter(socket);
    this.writer.writeSettings([
      [SETTING.enablePush, 0],
      [SETTING.initialWindow, RECEIVE_WINDOW],
    ]);
    this.writer.writeNumber(FRAME.windowUpdate, 0, RECEIVE_WINDOW - INITIAL_WINDOW);
    const reader = new FrameReader((frame) => this.receive(frame));
    socket.on("data", (chunk: Buffer) => {
      try {
        reader.read(chunk);
        this.send();
      } catch (error) {
        socket.destroy(error as Error);
      }
    });
    socket.on("error", (error) => this.end(0, error.message));
    socket.on("close", () => this.end(0, "the connection closed"));
  }

  /** One unary gRPC call, such as `/tfplugin6.Provider/ReadResource`. Rejects with CallError. */
  call(path: string, request: Buffer): Promise<Buffer> {
    return this.begin(path, request, []);
  }

  /** A call with any number of replies. Resolves after the last, or once `receive` wants no more. Rejects with CallError. */
  async stream(path: string, request: Buffer, receive: Receiver): Promise<void> {
    await this.begin(path, request, undefined, { splitter: new MessageSplitter(), receive });
  }

  /** Opens a stream of replies, and throws them away for as long as they come. */
  drain(path: string): void {
    this.begin(path, Buffer.alloc(0), undefined).catch(() => {});
  }

  private begin(path: string, request: Buffer, chunks: Call["chunks"], streamed?: Call["streamed"]): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (this.ending !== undefined) throw new CallError(undefined, this.ending);
      this.waiting.push({
        path,
        resolve,
        reject,
        chunks,
        streamed,
        received: 0,
        unsent: frameMessage(request),
        credit: 0,
      });
      this.send();
    });
  }

  /** Sends all that the peer's limits allow. */
  private send(): void {
    while (this.open.size < (this.mostStreams ?? 0)) {
      const call = this.waiting.shift();
      if (call === undefined) break;
      this.writer.write(FRAME.headers, FLAG.endHeaders, this.nextStream, this.headersFor(call.path));
      this.open.set(this.nextStream, call);
      if (!this.sendBody(this.nextStream, call)) this.sending.set(this.nextStream, call);
      this.nextStream += 2;
    }
    if (this.sending.size === 0) return;
    for (const [stream, call] of this.sending) if (this.sendBody(stream, call)) this.sending.delete(stream);
  }

  /** Whether that was the last of it. */
  private sendBody(stream: number, call: Call): boolean {
    for (;;) {
      const { unsent } = call;
      const length = Math.min(unsent.length, LARGEST_FRAME, this.connectionWindow, this.streamWindow + call.credit);
      if (length <= 0) return false;
      this.connectionWindow -= length;
      call.credit -= length;
      if (length === unsent.length) {
        this.writer.write(FRAME.data, FLAG.endStream, stream, unsent);
        return true;
      }
      this.writer.write(FRAME.data, 0, stream, unsent.subarray(0, length));
      call.unsent = unsent.subarray(length);
    }
  }

  private headersFor(path: string): Buffer {
    const block =
      this.requestHeaders.get(path) ??
      encodeHeaders([
        [":method", "POST"],
        [":scheme", "http"],
        [":path", path],
        [":authority", "localhost"],
        ["content-type", "application/grpc"],
        ["te", "trailers"],
      ]);
    this.requestHeaders.set(path, block);
    return block;
  }

  private receive(frame: Frame): void {
    const { type, flags, stream, payload } = frame;
    if ((type === FRAME.continuation) !== (this.partialHeaders !== undefined)) {
      throw new WireError("HTTP/2 frames are out of order");
    }
    switch (type) {
      case FRAME.data:
        this.receiveData(frame);
        return;
      case FRAME.headers:
      case FRAME.continuation:
        this.receiveHeaders(flags, stream, payload);
        return;
      case FRAME.reset:
        this.forget(stream)?.reject(new CallError(undefined, `it reset the stream (${payload.readUInt32BE(0)})`));
        return;
      case FRAME.settings:
        if (!(flags & FLAG.ack)) this.receiveSettings(payload);
        return;
      case FRAME.ping:
        if (!(flags & FLAG.ack)) this.writer.write(FRAME.ping, FLAG.ack, 0, payload);
        return;
      case FRAME.goAway:
        this.end(readUint31(payload, 0), `it is closing the connection (${payload.readUInt32BE(4)})`);
        return;
      case FRAME.windowUpdate:
        this.receiveCredit(stream, readUint31(payload, 0));
        return;
      case FRAME.pushPromise:
        throw new WireError("it pushes HTTP/2 streams");
    }
  }

  private receiveData({ flags, stream, payload, length }: Frame): void {
    const call = this.open.get(stream);
    this.unacknowledged += length;
    if (this.unacknowledged > RECEIVE_WINDOW / 2) {
      this.writer.writeNumber(FRAME.windowUpdate, 0, this.unacknowledged);
      this.unacknowledged = 0;
    }
    if (call === undefined) return;
    call.received += length;
    call.chunks?.push(payload);
    if (call.streamed && !this.deliver(stream, call.streamed, payload)) return;
    if (flags & FLAG.endStream) this.finish(stream, undefined, undefined);
    else if (call.received > LARGEST_REPLY) this.overflow(stream, call);
  }

  /** Hands on the messages that `payload` completes. Returns whether the call goes on. */
  private deliver(stream: number, { splitter, receive }: NonNullable<Call["streamed"]>, payload: Buffer): boolean {
    const messages = splitter.add(payload);
    if (messages?.every(receive) && splitter.size <= LARGEST_REPLY) return true;
    this.writer.writeNumber(FRAME.reset, stream, CANCEL);
    const call = this.forget(stream);
    if (!messages) call?.reject(new CallError(0, "a reply is compressed"));
    else if (splitter.size > LARGEST_REPLY) call?.reject(new CallError(undefined, "a reply is larger than 256 MiB"));
    else call?.resolve(Buffer.alloc(0));
    return false;
  }

  private overflow(stream: number, call: Call): void {
    if (call.chunks === undefined) {
      this.writer.writeNumber(FRAME.windowUpdate, stream, call.received);
      call.received = 0;
    } else {
      this.writer.writeNumber(FRAME.reset, stream, CANCEL);
      this.forget(stream)?.reject(new CallError(undefined, "the reply is larger than 256 MiB"));
    }
  }

  private receiveHeaders(lastFlags: number, stream: number, fragment: Buffer): void {
    const earlier = this.partialHeaders;
    const flags = lastFlags | (earlier?.flags ?? 0);
    const block = earlier ? Buffer.concat([earlier.block, fragment]) : fragment;
    if (block.length > LARGEST_HEADERS) throw new WireError("a reply's headers are too long");
    this.partialHeaders = flags & FLAG.endHeaders ? undefined : { flags, block };
    if (this.partialHeaders) return;
    let status: string | undefined;
    let message: string | undefined;
    for (const header of this.decoder.decode(block)) {
      if (header[0] === "grpc-status") status = header[1];
      else if (header[0] === "grpc-message") message = header[1];
    }
    if (flags & FLAG.endStream) this.finish(stream, status, message);
  }

  private receiveSettings(payload: Buffer): void {
    this.mostStreams ??= Number.POSITIVE_INFINITY;
    for (let at = 0; at < payload.length; at += SETTING_SIZE) {
      const id = payload.readUInt16BE(at);
      if (id === SETTING.maxStreams) this.mostStreams = payload.readUInt32BE(at + 2);
      else if (id === SETTING.initialWindow) this.streamWindow = payload.readUInt32BE(at + 2);
    }
    this.writer.write(FRAME.settings, FLAG.ack, 0);
  }

  private receiveCredit(stream: number, bytes: number): void {
    const call = this.open.get(stream);
    if (call) call.credit += bytes;
    else if (stream === 0) this.connectionWindow += bytes;
  }

  private finish(stream: number, status: string | undefined, message: string | undefined): void {
    // A request can be refused before its end, and its stream stays open until we give it up.
    if (this.sending.has(stream)) this.writer.writeNumber(FRAME.reset, stream, CANCEL);
    const call = this.forget(stream);
    if (call === undefined) return;
    if (call.streamed) {
      const isCutShort = call.streamed.splitter.size > 0;
      const failure = failureOf(status, message) ?? (isCutShort && new CallError(0, "its last reply is cut short"));
      if (failure) call.reject(failure);
      else call.resolve(Buffer.alloc(0));
      return;
    }
    const { chunks = [] } = call;
    const reply = replyOf(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks), status, message);
    if (reply instanceof CallError) call.reject(reply);
    else call.resolve(reply);
  }

  private forget(stream: number): Call | undefined {
    const call = this.open.get(stream);
    this.open.delete(stream);
    this.sending.delete(stream);
    return call;
  }

  /** Calls up to `lastStream` may still be answered. */
  private end(lastStream: number, reason: string): void {
    this.ending ??= reason;
    const error = new CallError(undefined, reason);
    for (const call of this.waiting.splice(0)) call.reject(error);
    for (const stream of this.open.keys()) if (stream > lastStream) this.forget(stream)?.reject(error);
  }
}

import type { Socket } from "node:net";
import { WireError } from "../protobuf.js";

// The framing of HTTP/2 (RFC 9113).

export const FRAME = {
  data: 0,
  headers: 1,
  reset: 3,
  settings: 4,
  pushPromise: 5,
  ping: 6,
  goAway: 7,
  windowUpdate: 8,
  continuation: 9,
} as const;

export const FLAG = { endStream: 1, ack: 1, endHeaders: 4, padded: 8, priority: 32 } as const;
export const SETTING = { enablePush: 2, maxStreams: 3, initialWindow: 4 } as const;

/** What every peer accepts, and may send unless it is told otherwise. */
export const LARGEST_FRAME = 16_384;
export const INITIAL_WINDOW = 65_535;
export const SETTING_SIZE = 6;

const PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const HEADER_SIZE = 9;
const PRIORITY_SIZE = 5;
const OUTPUT_SIZE = 4 * LARGEST_FRAME;
const NO_BYTES: Buffer = Buffer.alloc(0);

export interface Frame {
  readonly type: number;
  readonly flags: number;
  readonly stream: number;
  readonly payload: Buffer;
  /** With its padding, which flow control counts too. */
  readonly length: number;
}

/** Cuts a connection's bytes into frames, and takes off their padding and priority. */
export class FrameReader {
  private unread = NO_BYTES;

  constructor(private readonly handle: (frame: Frame) => void) {}

  read(chunk: Buffer): void {
    const bytes = this.unread.length === 0 ? chunk : Buffer.concat([this.unread, chunk]);
    let at = 0;
    while (at + HEADER_SIZE <= bytes.length) {
      const lengthAndType = bytes.readUInt32BE(at);
      const length = lengthAndType >>> 8;
      if (length > LARGEST_FRAME) throw new WireError("an HTTP/2 frame is too long");
      const next = at + HEADER_SIZE + length;
      if (next > bytes.length) break;
      const type = lengthAndType & 0xff;
      const flags = bytes.readUInt8(at + 4);
      let start = at + HEADER_SIZE;
      let end = next;
      if ((type === FRAME.data || type === FRAME.headers) && flags & FLAG.padded) end -= bytes.readUInt8(start++);
      if (type === FRAME.headers && flags & FLAG.priority) start += PRIORITY_SIZE;
      if (start > end) throw new WireError("an HTTP/2 frame is shorter than its padding");
      this.handle({ type, flags, stream: readUint31(bytes, at + 5), payload: bytes.subarray(start, end), length });
      at = next;
    }
    this.unread = at === bytes.length ? NO_BYTES : bytes.subarray(at);
  }
}

/** Gathers frames, so that the calls of one turn of the event loop cost one system call between them. */
export class FrameWriter {
  private output = NO_BYTES;
  private start = 0;
  private end = 0;
  private isScheduled = false;

  constructor(private readonly socket: Socket) {
    socket.write(PREFACE);
  }

  write(type: number, flags: number, stream: number, payload = NO_BYTES): void {
    if (this.end + HEADER_SIZE + payload.length > this.output.length) {
      this.flush();
      this.output = Buffer.allocUnsafeSlow(OUTPUT_SIZE);
      this.start = 0;
      this.end = 0;
    }
    const { output, end } = this;
    output.writeUInt32BE((payload.length << 8) | type, end);
    output[end + 4] = flags;
    output.writeUInt32BE(stream, end + 5);
    output.set(payload, end + HEADER_SIZE);
    this.end += HEADER_SIZE + payload.length;
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      this.flush();
    });
  }

  writeNumber(type: number, stream: number, number: number): void {
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(number);
    this.write(type, 0, stream, payload);
  }

  writeSettings(settings: readonly (readonly [id: number, value: number])[]): void {
    const payload = Buffer.alloc(settings.length * SETTING_SIZE);
    for (const [index, [id, value]] of settings.entries()) {
      payload.writeUInt32BE(value, payload.writeUInt16BE(id, index * SETTING_SIZE));
    }
    this.write(FRAME.settings, 0, 0, payload);
  }

  flush(): void {
    if (this.start < this.end && this.socket.writable) this.socket.write(this.output.subarray(this.start, this.end));
    this.start = this.end;
  }
}

/** Stream ids and window increments follow a reserved bit. */
export function readUint31(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) & 0x7fff_ffff;
}

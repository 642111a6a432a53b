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

export function frameMessage(message: Buffer): Buffer {
  const framed = Buffer.allocUnsafe(PREFIX_SIZE + message.length);
  framed[0] = 0;
  framed.writeUInt32BE(message.length, 1);
  framed.set(message, PREFIX_SIZE);
  return framed;
}

/** Why a finished call failed, if it did, given its last `grpc-status` and `grpc-message`. */
export function failureOf(status: string | undefined, message: string | undefined): CallError | undefined {
  if (status === undefined) return new CallError(undefined, "the reply has no gRPC status");
  if (status !== "0") return new CallError(Number(status), decodeMessage(message ?? `gRPC status ${status}`));
  return undefined;
}

/** The message in a finished call's body. */
export function replyOf(body: Buffer, status: string | undefined, message: string | undefined): Buffer | CallError {
  const failure = failureOf(status, message);
  if (failure) return failure;
  const isOneMessage =
    body.length >= PREFIX_SIZE && body[0] === 0 && body.readUInt32BE(1) === body.length - PREFIX_SIZE;
  return isOneMessage ? body.subarray(PREFIX_SIZE) : new CallError(0, "the reply is not one uncompressed message");
}

/** Cuts the body of a streamed reply into its messages, which may begin and end anywhere in a chunk. */
export class MessageSplitter {
  /** How many bytes wait for the rest of their message. */
  size = 0;
  private chunks: Buffer[] = [];
  private needed = PREFIX_SIZE;

  /** The messages that this chunk completes. Undefined if one is compressed, which no request of ours allows. */
  add(chunk: Buffer): Buffer[] | undefined {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size < this.needed) return [];
    const messages: Buffer[] = [];
    let rest = Buffer.concat(this.chunks);
    for (;;) {
      this.needed = PREFIX_SIZE + (rest.length < PREFIX_SIZE ? 0 : rest.readUInt32BE(1));
      if (rest.length < this.needed) break;
      if (rest[0] !== 0) return undefined;
      messages.push(rest.subarray(PREFIX_SIZE, this.needed));
      rest = rest.subarray(this.needed);
    }
    this.chunks = [rest];
    this.size = rest.length;
    return messages;
  }
}

function decodeMessage(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

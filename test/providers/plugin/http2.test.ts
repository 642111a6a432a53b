import { once } from "node:events";
import { createServer, type ServerHttp2Stream, type Settings } from "node:http2";
import { connect, createServer as createRawServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Http2Transport } from "../../../src/providers/plugin/http2/client.js";
import { type Frame, FrameReader } from "../../../src/providers/plugin/http2/frames.js";
import { HeaderDecoder } from "../../../src/providers/plugin/http2/hpack.js";
import { frameMessage } from "../../../src/providers/plugin/transport.js";
import { temporaryDirectory } from "../../support/temporary.js";

type Handler = (stream: ServerHttp2Stream, path: string) => void;

async function clientOf(server: Server): Promise<{ transport: Http2Transport; socket: Socket }> {
  const path = join(temporaryDirectory(), "socket");
  await once(server.listen(path), "listening");
  const socket = connect(path);
  onTestFinished(() => {
    socket.destroy();
    server.close();
  });
  return { transport: new Http2Transport(socket), socket };
}

function serving(handle: Handler, settings: Settings = {}): ReturnType<typeof clientOf> {
  const server = createServer({ settings, maxSendHeaderBlockLength: 1e6 });
  server.on("stream", (stream: ServerHttp2Stream, headers) =>
    handle(
      stream.on("error", () => {}),
      String(headers[":path"]),
    ),
  );
  return clientOf(server);
}

async function echo(stream: ServerHttp2Stream): Promise<void> {
  const body = await buffer(stream.iterator({ destroyOnReturn: false }));
  stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(body);
}

function refuse(stream: ServerHttp2Stream, message: string): void {
  stream.respond({ "grpc-status": "12", "grpc-message": message }, { endStream: true });
}

test.each([
  { name: "the default limits", settings: {}, size: 300_000 },
  { name: "a tiny window", settings: { initialWindowSize: 100 }, size: 3000 },
  { name: "two streams at a time", settings: { maxConcurrentStreams: 2 }, size: 10 },
  { name: "empty messages", settings: {}, size: 0 },
])("calls made at once get their own replies, with $name", async ({ settings, size }) => {
  const { transport } = await serving(echo, settings);
  const requests = Array.from({ length: 20 }, (_, index) => Buffer.alloc(size, index));
  const replies = await Promise.all(requests.map((request) => transport.call("/echo", request)));
  expect(replies.map((reply, index) => requests[index]?.equals(reply))).toEqual(requests.map(() => true));
});

test.each([10, 100])("%i calls made at once are sent in one write", async (count) => {
  const { transport, socket } = await serving(echo);
  await transport.call("/echo", Buffer.alloc(0));
  const write = vi.spyOn(socket, "write");
  await Promise.all(Array.from({ length: count }, () => transport.call("/echo", Buffer.from("a"))));
  expect(write).toHaveBeenCalledTimes(1);
});

test("refusals keep their text, in any printable character, at any length and however many came before", async () => {
  const printable = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index));
  // The repeated letter makes Huffman coding the shorter form.
  const texts = [...printable.map((character) => `eeeeeeeeeeee${character}e`), "e".repeat(40_000)];
  const { transport } = await serving((stream, path) => refuse(stream, texts[Number(path.slice(1))] ?? ""));
  for (const index of [...texts.keys(), ...[...texts.keys()].reverse()]) {
    await expect(transport.call(`/${index}`, Buffer.alloc(0))).rejects.toMatchObject({
      status: 12,
      message: texts[index],
    });
  }
});

test.each<{ name: string; handle: Handler; want: string }>([
  { name: "is refused before its end", handle: (stream) => refuse(stream, "too%20long"), want: "too long" },
  { name: "is reset", handle: (stream) => stream.close(2), want: "reset the stream" },
  {
    name: "gets no status",
    handle: (stream) => stream.respond({ ":status": 404 }, { endStream: true }),
    want: "no gRPC status",
  },
])("a call that $name fails alone", async ({ handle, want }) => {
  const { transport } = await serving((stream, path) => (path === "/echo" ? echo(stream) : handle(stream, path)), {
    maxConcurrentStreams: 1,
  });
  await expect(transport.call("/other", Buffer.alloc(200_000))).rejects.toThrow(want);
  expect(String(await transport.call("/echo", Buffer.from("next")))).toBe("next");
});

test("a server that goes away answers the calls that it took, and later ones fail", async () => {
  const { transport } = await serving((stream) => {
    stream.session?.goaway();
    echo(stream);
  });
  expect(String(await transport.call("/echo", Buffer.from("taken")))).toBe("taken");
  await expect(transport.call("/echo", Buffer.alloc(0))).rejects.toThrow("closing the connection");
});

test.each([
  { name: "speaks another protocol", answer: "HTTP/1.1 400 Bad Request\r\n\r\n", want: "frame is too long" },
  { name: "hangs up", answer: "", want: /closed|ECONNRESET|EPIPE/ },
])("calls to a server that $name fail", async ({ answer, want }) => {
  const { transport } = await clientOf(
    createRawServer((socket) =>
      socket
        .on("error", () => {})
        .resume()
        .end(answer),
    ),
  );
  await expect(transport.call("/echo", Buffer.alloc(0))).rejects.toThrow(want);
});

test("frames are read a byte at a time, without their padding and priority", () => {
  const frames: Frame[] = [];
  const reader = new FrameReader((frame) => frames.push(frame));
  const [data, headers] = ["000004000800000001" + "02aa0000", "000008012800000003" + "010000000010bb00"];
  for (const byte of Buffer.from(data + headers, "hex")) reader.read(Buffer.of(byte));
  expect(frames.map(({ stream, length, payload }) => [stream, length, payload.toString("hex")])).toEqual([
    [1, 4, "aa"],
    [3, 8, "bb"],
  ]);
});

test.each([
  { name: "refers to nothing", hex: "be", want: "never sent" },
  { name: "is cut short", hex: "000561", want: "cut short" },
])("a header that $name is refused", ({ hex, want }) => {
  expect(() => new HeaderDecoder().decode(Buffer.from(hex, "hex"))).toThrow(want);
});

/** Answers with these bytes, three in each frame, and then with the status, if there is one. */
async function streaming(body: Buffer, status: string | undefined): Promise<Http2Transport> {
  const { transport } = await serving(async (stream) => {
    stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": status }));
    for (let at = 0; at < body.length; at += 3)
      await new Promise((sent) => stream.write(body.subarray(at, at + 3), sent));
    if (status !== undefined) stream.end();
  });
  return transport;
}

test.each([
  { name: "ends", cut: 0, status: "0", want: ["first", "", "last"], outcome: "done" },
  {
    name: "stays open after the last that is wanted",
    cut: 0,
    status: undefined,
    want: ["first", "", "last"],
    outcome: "done",
  },
  { name: "fails", cut: 0, status: "13", want: ["first", "", "last"], outcome: "gRPC status 13" },
  { name: "is cut short", cut: 1, status: "0", want: ["first", ""], outcome: "its last reply is cut short" },
])("a stream that $name hands on each whole reply", async ({ cut, status, want, outcome }) => {
  const body = Buffer.concat(["first", "", "last"].map((text) => frameMessage(Buffer.from(text))));
  const transport = await streaming(body.subarray(0, body.length - cut), status);
  const got: string[] = [];
  const ended = transport.stream("/s", Buffer.alloc(0), (reply) => got.push(String(reply)) < 3 || status !== undefined);
  expect([
    await ended.then(
      () => "done",
      (error: Error) => error.message,
    ),
    got,
  ]).toEqual([outcome, want]);
});

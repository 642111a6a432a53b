import type { Readable } from "node:stream";

const LONGEST_LINE = 64 * 1024;

/** Reports a stream's text line by line. An overlong line is reported in pieces, so that memory stays bounded. */
export function readLines(stream: Readable, onLine: (line: string) => void): void {
  let pending = "";
  const flush = (): void => {
    if (pending !== "") onLine(pending);
    pending = "";
  };
  stream.setEncoding("utf8");
  stream.on("data", (chunk: string) => {
    const lines = (pending + chunk).split("\n");
    pending = lines.pop() ?? "";
    for (const line of lines) onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
    if (pending.length > LONGEST_LINE) flush();
  });
  stream.on("end", flush);
}

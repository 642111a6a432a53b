const CHUNK_LENGTH = 64 * 1024;

/** Joins small pieces of text into chunks that are worth a write to a socket. */
export function* inChunks(pieces: Iterable<string>): Generator<string> {
  let chunk = "";
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = "";
  }
  if (chunk !== "") yield chunk;
}

/** A JSON array, one piece for each item. `write` gives an item's JSON text. */
export function* jsonArray<T>(items: Iterable<T>, write: (item: T) => string): Generator<string> {
  let separator = "";
  yield "[";
  for (const item of items) {
    yield separator + write(item);
    separator = ",";
  }
  yield "]";
}

/** `,"name":json`, or nothing when there is no JSON text. The name needs no escapes. */
export function member(name: string, json: string | undefined): string {
  return json === undefined ? "" : `,"${name}":${json}`;
}

/** A JSON object from names that users choose and the JSON text of their values. */
export function jsonObject(members: Iterable<readonly [string, string]>): string {
  return `{${Array.from(members, ([name, json]) => `${JSON.stringify(name)}:${json}`).join(",")}}`;
}

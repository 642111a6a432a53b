/** A byte as it is (`distance` is then 0), or `value` bytes copied from `distance` bytes back. */
export interface Token {
  readonly value: number;
  readonly distance: number;
}

export interface Block {
  readonly tokens: readonly Token[];
  /** The bytes that the tokens stand for, where they may be stored uncompressed instead. */
  readonly raw: Buffer | undefined;
}

// Each of these shows in the output, so none can be tuned.
const WINDOW = 32768;
const SHORTEST_COPY = 4;
const LONGEST_COPY = 258;
const SHORTEST_COPY_REACH = 4096;
const TAKEN_AT_ONCE = 16;
const GOOD_ENOUGH = 128;
const CANDIDATES = 128;
const TOKENS_PER_BLOCK = 16384;
const LONGEST_STORED = 65535;
const HASH_BITS = 17;
const HASH_FACTOR = 0x1e35a7bd;

/** For each position, the nearest earlier one whose four bytes hash alike; -1 for none. */
function chainPositions(input: Buffer): Int32Array {
  const latest = new Int32Array(1 << HASH_BITS).fill(-1);
  const earlier = new Int32Array(input.length).fill(-1);
  for (let position = 0; position + SHORTEST_COPY <= input.length; position++) {
    const hash = Math.imul(input.readUInt32BE(position), HASH_FACTOR) >>> (32 - HASH_BITS);
    earlier[position] = latest[hash] ?? -1;
    latest[hash] = position;
  }
  return earlier;
}

/** The references hold two windows of input at a time, and drop the older when the next copy might not fit. */
function oldestHeld(input: Buffer, position: number): number {
  const end = Math.min(position + SHORTEST_COPY + LONGEST_COPY, input.length);
  return Math.max(0, Math.ceil(end / WINDOW) - 2) * WINDOW;
}

function longestCopy(input: Buffer, earlier: Int32Array, position: number): Token | undefined {
  const limit = Math.min(LONGEST_COPY, input.length - position);
  const oldest = Math.max(position - WINDOW, oldestHeld(input, position));
  let best: Token | undefined;
  let candidate = earlier[position] ?? -1;
  for (let tried = 0; tried < CANDIDATES && candidate >= oldest; tried++) {
    let length = 0;
    while (length < limit && input[candidate + length] === input[position + length]) length++;
    const distance = position - candidate;
    const worthwhile = length > SHORTEST_COPY || (length === SHORTEST_COPY && distance <= SHORTEST_COPY_REACH);
    if (worthwhile && length > (best?.value ?? 0)) best = { value: length, distance };
    if (length >= Math.min(GOOD_ENOUGH, limit)) break;
    candidate = earlier[candidate] ?? -1;
  }
  return best;
}

/** LZ77 with lazy matching (RFC 1951, section 4): a copy gives way to a longer one that starts a byte later. */
export function* tokenize(input: Buffer): Generator<Block> {
  const earlier = chainPositions(input);
  let tokens: Token[] = [];
  let blockStart = 0;
  let copy: Token | undefined;
  for (let position = 0; position < input.length; ) {
    const next = position + 1;
    const rival = copy !== undefined && copy.value >= TAKEN_AT_ONCE ? undefined : longestCopy(input, earlier, next);
    if (copy !== undefined && copy.value >= (rival?.value ?? 0)) {
      tokens.push(copy);
      position += copy.value;
      copy = longestCopy(input, earlier, position);
    } else {
      tokens.push({ value: input.readUInt8(position), distance: 0 });
      position = next;
      copy = rival;
    }
    if (tokens.length === TOKENS_PER_BLOCK || position === input.length) {
      const storable = blockStart >= oldestHeld(input, next) && position - blockStart <= LONGEST_STORED;
      yield { tokens, raw: storable ? input.subarray(blockStart, position) : undefined };
      tokens = [];
      blockStart = position;
    }
  }
}

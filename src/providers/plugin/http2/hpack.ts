import { WireError } from "../protobuf.js";

// Header compression (RFC 7541), as far as a gRPC client needs it.

export type Header = readonly [name: string, value: string];

/** None of the predefined headers says anything of a gRPC call's outcome. */
const PREDEFINED: Header = ["", ""];
const PREDEFINED_COUNT = 61;
/** The most that the peer's table of 4,096 bytes can hold. Keeping some that it has dropped moves no index. */
const MOST_REMEMBERED = 128;

/** The Huffman code is canonical, so each character's length gives its code. Longer ones are not printable ASCII. */
const CHARACTERS_BY_CODE_LENGTH: Readonly<Record<number, string>> = {
  5: "012aceiost",
  6: " %-./3456789=A_bdfghlmnpru",
  7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
  8: "&*,;XZ",
  10: '!"()?',
  11: "'+|",
  12: "#>",
  13: "\0$@[]~",
  14: "^}",
  15: "<`{",
  19: "\\",
};
const LONGEST_CODE = 19;

/** Each header in full, which needs no table. Names and values must be ASCII, and shorter than 127 characters. */
export function encodeHeaders(headers: readonly Header[]): Buffer {
  const literal = (text: string): string => String.fromCharCode(text.length) + text;
  return Buffer.from(headers.map(([name, value]) => `\0${literal(name)}${literal(value)}`).join(""), "latin1");
}

/** Must be given every block of headers on a connection, in order, since each can add to its table. */
export class HeaderDecoder {
  /** Newest first. */
  private readonly remembered: Header[] = [];
  private block: Buffer = Buffer.alloc(0);
  private at = 0;

  decode(block: Buffer): Header[] {
    this.block = block;
    this.at = 0;
    const headers: Header[] = [];
    while (this.at < block.length) {
      const first = block[this.at] ?? 0;
      if (first & 0x80) headers.push(this.lookUp(this.readInteger(0x7f)));
      else if (first & 0x40) headers.push(this.remember(this.readLiteral(0x3f)));
      // A new size of the table, which can only be smaller than the one allowed for.
      else if (first & 0x20) this.readInteger(0x1f);
      else headers.push(this.readLiteral(0x0f));
    }
    return headers;
  }

  private lookUp(index: number): Header {
    const header = index <= PREDEFINED_COUNT ? PREDEFINED : this.remembered[index - PREDEFINED_COUNT - 1];
    if (header === undefined) throw new WireError("a header refers to one that was never sent");
    return header;
  }

  private remember(header: Header): Header {
    if (this.remembered.unshift(header) > MOST_REMEMBERED) this.remembered.pop();
    return header;
  }

  private readLiteral(mask: number): Header {
    const index = this.readInteger(mask);
    return [index === 0 ? this.readString() : this.lookUp(index)[0], this.readString()];
  }

  private readString(): string {
    const isCoded = ((this.block[this.at] ?? 0) & 0x80) !== 0;
    const length = this.readInteger(0x7f);
    const bytes = this.block.subarray(this.at, this.at + length);
    if (bytes.length !== length) throw new WireError("a header is cut short");
    this.at += length;
    return isCoded ? decodeHuffman(bytes) : bytes.toString("latin1");
  }

  private readInteger(mask: number): number {
    let value = this.readByte() & mask;
    for (let scale = 1, continues = value === mask; continues; scale *= 128) {
      const byte = this.readByte();
      value += (byte & 0x7f) * scale;
      continues = byte >= 0x80;
    }
    return value;
  }

  private readByte(): number {
    const byte = this.block[this.at++];
    if (byte === undefined) throw new WireError("a header is cut short");
    return byte;
  }
}

/** gRPC allows only printable ASCII in a header. The text ends where anything else begins. */
function decodeHuffman(bytes: Buffer): string {
  let text = "";
  // How far the bits read lie beyond the first code of their length.
  let rank = 0;
  let length = 0;
  for (const byte of bytes) {
    for (let bit = 7; bit >= 0; bit--) {
      if (++length > LONGEST_CODE) return text;
      rank = rank * 2 + ((byte >> bit) & 1);
      const characters = CHARACTERS_BY_CODE_LENGTH[length] ?? "";
      if (rank < characters.length) {
        text += characters[rank];
        rank = 0;
        length = 0;
      } else {
        rank -= characters.length;
      }
    }
  }
  return text;
}

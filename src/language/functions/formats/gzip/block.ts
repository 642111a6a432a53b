import type { BitWriter } from "./bit-writer.js";
import { codeLengths, HuffmanCode, tally } from "./huffman.js";
import type { Block, Token } from "./tokenize.js";

/** A symbol to be Huffman-coded, and the plain bits that follow it. The numbers here are those of RFC 1951. */
interface Field {
  readonly symbol: number;
  readonly extra: number;
  readonly extraBits: number;
}

const END_OF_BLOCK = 256;
const LENGTH_CODE_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
const FIXED_LITERAL_LENGTHS = Array.from({ length: 288 }, (_, n) => (n < 144 || n >= 280 ? 8 : n < 256 ? 9 : 7));
const FIXED_DISTANCE_LENGTHS = new Array<number>(30).fill(5);

function bare(symbol: number): Field {
  return { symbol, extra: 0, extraBits: 0 };
}

/** Lengths and distances are both coded like floating-point numbers, with a mantissa of one or two bits. */
function scaled(amount: number, mantissaBits: number, firstSymbol: number): Field {
  const extraBits = Math.max(0, 31 - Math.clz32(amount) - mantissaBits);
  const symbol = firstSymbol + (extraBits << mantissaBits) + (amount >> extraBits);
  return { symbol, extra: amount & ((1 << extraBits) - 1), extraBits };
}

function literalField({ value, distance }: Token): Field {
  if (distance === 0) return bare(value);
  return value === 258 ? bare(285) : scaled(value - 3, 2, 257);
}

function distanceField({ distance }: Token): Field {
  return scaled(distance - 1, 1, 0);
}

function countSymbols(fields: readonly Field[], alphabetSize: number): number[] {
  return tally(
    fields.map(({ symbol }) => symbol),
    alphabetSize,
  );
}

function countExtraBits(fields: readonly Field[]): number {
  return fields.reduce((sum, { extraBits }) => sum + extraBits, 0);
}

function withoutTrailingZeros(numbers: readonly number[], least: number): number[] {
  return numbers.slice(0, Math.max(least, numbers.findLastIndex((number) => number > 0) + 1));
}

function runLengthFields(lengths: readonly number[]): Field[] {
  const fields: Field[] = [];
  for (let at = 0; at < lengths.length; ) {
    const length = lengths[at] ?? 0;
    const longestRun = length === 0 ? 138 : lengths[at - 1] === length ? 6 : 1;
    let run = 1;
    while (run < longestRun && lengths[at + run] === length) run++;
    if (run < 3) fields.push(bare(length));
    else if (length > 0) fields.push({ symbol: 16, extra: run - 3, extraBits: 2 });
    else if (run < 11) fields.push({ symbol: 17, extra: run - 3, extraBits: 3 });
    else fields.push({ symbol: 18, extra: run - 11, extraBits: 7 });
    at += run < 3 ? 1 : run;
  }
  return fields;
}

function writeField(writer: BitWriter, code: HuffmanCode, field: Field): void {
  code.write(writer, field.symbol);
  writer.write(field.extra, field.extraBits);
}

/** A pair of codes, and the block header that announces them. */
interface Coding {
  readonly literals: HuffmanCode;
  readonly distances: HuffmanCode;
  readonly headerBits: number;
  writeHeader(writer: BitWriter): void;
}

function fixedCoding(): Coding {
  return {
    literals: new HuffmanCode(FIXED_LITERAL_LENGTHS),
    distances: new HuffmanCode(FIXED_DISTANCE_LENGTHS),
    headerBits: 3,
    writeHeader: (writer) => writer.write(0b010, 3),
  };
}

function fittedCoding(literalCounts: readonly number[], distanceCounts: readonly number[]): Coding {
  const literalLengths = withoutTrailingZeros(codeLengths(literalCounts, 15), 257);
  const distanceLengths = withoutTrailingZeros(codeLengths(distanceCounts, 15), 1);
  const fields = runLengthFields(literalLengths.concat(distanceLengths));
  const counts = countSymbols(fields, LENGTH_CODE_ORDER.length);
  const code = new HuffmanCode(codeLengths(counts, 7));
  const ordered = LENGTH_CODE_ORDER.map((symbol) => code.lengths[symbol] ?? 0);
  const announced = withoutTrailingZeros(ordered, 4);
  return {
    literals: new HuffmanCode(literalLengths),
    distances: new HuffmanCode(distanceLengths),
    headerBits: 17 + 3 * announced.length + code.cost(counts) + countExtraBits(fields),
    writeHeader(writer) {
      writer.write(0b100, 3);
      writer.write(literalLengths.length - 257, 5);
      writer.write(distanceLengths.length - 1, 5);
      writer.write(announced.length - 4, 4);
      for (const length of announced) writer.write(length, 3);
      for (const field of fields) writeField(writer, code, field);
    },
  };
}

/** Writes the block in whichever of the three forms is the shortest. */
export function writeBlock(writer: BitWriter, { tokens, raw }: Block): void {
  const literalFields = [...tokens.map(literalField), bare(END_OF_BLOCK)];
  const distanceFields = tokens.filter(({ distance }) => distance > 0).map(distanceField);
  const literalCounts = countSymbols(literalFields, 286);
  // A block without copies still declares one distance code, and is costed as if it used it.
  const distanceCounts = countSymbols(distanceFields.length > 0 ? distanceFields : [bare(0)], 30);
  const cost = ({ headerBits, literals, distances }: Coding): number =>
    headerBits + literals.cost(literalCounts) + distances.cost(distanceCounts);

  const fixed = fixedCoding();
  const fitted = fittedCoding(literalCounts, distanceCounts);
  const coding = cost(fitted) < cost(fixed) ? fitted : fixed;
  const codedBits = cost(coding) + countExtraBits(literalFields) + countExtraBits(distanceFields);
  if (raw !== undefined && (raw.length + 5) * 8 < codedBits) {
    writeStoredBlock(writer, raw, false);
    return;
  }
  coding.writeHeader(writer);
  for (const token of tokens) {
    writeField(writer, coding.literals, literalField(token));
    if (token.distance > 0) writeField(writer, coding.distances, distanceField(token));
  }
  coding.literals.write(writer, END_OF_BLOCK);
}

export function writeStoredBlock(writer: BitWriter, bytes: Buffer, isLast: boolean): void {
  writer.write(isLast ? 1 : 0, 3);
  writer.alignToByte();
  writer.write(bytes.length, 16);
  writer.write(bytes.length ^ 0xffff, 16);
  for (const byte of bytes) writer.write(byte, 8);
}

import type { Value } from "../../language/values/value.js";
import { TokenReader, TokenWriter } from "./codec-stream.js";
import { TypeTableReader, TypeTableWriter } from "./codec-types.js";
import { ValueReader, ValueWriter } from "./codec-values.js";

/** For values on their way to another thread or process, with their unknowns and marks. It is never stored. */
export function encodeValues(values: readonly Value[]): string {
  const [out, table] = [new TokenWriter(), new TypeTableWriter()];
  out.list(values, new ValueWriter(out, table).write);
  return `${table.toJson()}\n${Buffer.concat(out.finish())}`;
}

export function decodeValues(text: string): Value[] {
  const tableEnd = text.indexOf("\n");
  const input = new TokenReader(Buffer.from(text.slice(tableEnd + 1)), 0);
  return input.list(new ValueReader(input, new TypeTableReader(text.slice(0, tableEnd))).read);
}

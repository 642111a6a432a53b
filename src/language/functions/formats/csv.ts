import { FunctionError } from "../function-error.js";

/** RFC 4180 records, all of one length. Empty lines are skipped. */
export function parseCsv(source: string): string[][] {
  const text = source.replace(/\r\n|\r$/g, "\n");
  const records: string[][] = [];
  const bareField = /[^,\n"]*/y;
  let at = 0;

  const refuse = (reason: string): FunctionError =>
    new FunctionError(`line ${text.slice(0, at).split("\n").length} of the CSV text ${reason}`, { argument: 0 });

  const readField = (): string => {
    const start = at;
    if (text[start] !== '"') {
      bareField.lastIndex = start;
      bareField.test(text);
      at = bareField.lastIndex;
      return text.slice(start, at);
    }
    do {
      const close = text.indexOf('"', at + 1);
      if (close < 0) throw refuse("opens a quoted field that never closes");
      at = close + 1;
    } while (text[at] === '"');
    return text.slice(start + 1, at - 1).replaceAll('""', '"');
  };

  for (; at < text.length; at++) {
    if (text[at] === "\n") continue;
    const record = [readField()];
    while (text[at] === ",") {
      at++;
      record.push(readField());
    }
    if (at < text.length && text[at] !== "\n") throw refuse("has a quotation mark inside a field");
    const wanted = (records[0] ?? record).length;
    if (record.length !== wanted) throw refuse(`has ${record.length} fields where the header has ${wanted}`);
    records.push(record);
  }
  return records;
}

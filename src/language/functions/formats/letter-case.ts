// The language maps case one code point to one code point, whatever stands beside it. JavaScript does neither.

const NOT_ASCII = /[\u0080-\uffff]/;

function isOneCodePoint(text: string): boolean {
  return Array.from(text).length === 1;
}

function upperOf(character: string): string {
  const upper = character.toUpperCase();
  if (isOneCodePoint(upper)) return upper;
  // Greek letters with a subscript iota have a capital that keeps it.
  const [base = "", ...accents] = character.normalize("NFD");
  const composed = (base.toUpperCase() + accents.join("")).normalize("NFC");
  return accents.includes("\u0345") && isOneCodePoint(composed) ? composed : character;
}

export function upperCase(text: string): string {
  return NOT_ASCII.test(text) ? Array.from(text, upperOf).join("") : text.toUpperCase();
}

export function lowerCase(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  return Array.from(text, (character) => (character === "\u0130" ? "i" : character.toLowerCase())).join("");
}

const TITLE_DIGRAPHS = ["\u01c5", "\u01c8", "\u01cb", "\u01f2"];
const GEORGIAN = /[\u10d0-\u10ff]/;
const WORD_START = /(?<=^|\p{White_Space}|[^\w\u0080-\u{10ffff}])./gsu;

export function titleCase(text: string): string {
  return text.replace(WORD_START, (character) => {
    if (GEORGIAN.test(character)) return character;
    return TITLE_DIGRAPHS.find((digraph) => digraph.toLowerCase() === character.toLowerCase()) ?? upperOf(character);
  });
}

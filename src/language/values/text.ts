const mayNeedNormalizing = /[\u0300-\uffff]/;

/** The NFC form, in which every string value and every key is held. */
export function normalizeText(text: string): string {
  return mayNeedNormalizing.test(text) ? text.normalize("NFC") : text;
}

/** Orders strings by their UTF-8 bytes, which `<` does not do for characters beyond U+FFFF. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    const left = a.charCodeAt(i);
    const right = b.charCodeAt(i);
    if (left !== right) return unitRank(left) - unitRank(right);
  }
  return a.length - b.length;
}

function unitRank(unit: number): number {
  return unit >= 0xd800 && unit <= 0xdfff ? unit + 0x10000 : unit;
}

/** A new map with normalized keys in UTF-8 order. Of two equal keys the later wins. */
export function sortedByKey<T>(entries: Iterable<readonly [string, T]>): Map<string, T> {
  const map = new Map<string, T>();
  let previous = "";
  let ordered = true;
  for (const [rawKey, value] of entries) {
    const key = normalizeText(rawKey);
    if (ordered && compareText(previous, key) > 0) ordered = false;
    previous = key;
    map.set(key, value);
  }
  return ordered ? map : new Map([...map].sort((a, b) => compareText(a[0], b[0])));
}

const needsEscape = /["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu;
const shortEscapes: ReadonlyMap<string, string> = new Map([
  ['"', '\\"'],
  ["\\", "\\\\"],
  ["\x07", "\\a"],
  ["\b", "\\b"],
  ["\f", "\\f"],
  ["\n", "\\n"],
  ["\r", "\\r"],
  ["\t", "\\t"],
  ["\v", "\\v"],
]);

/** Double-quotes text and escapes whatever is not printable, as Go's `%q` does. */
export function quoteText(text: string): string {
  return `"${text.replace(needsEscape, escapeCharacter)}"`;
}

function escapeCharacter(character: string): string {
  const short = shortEscapes.get(character);
  if (short !== undefined) return short;
  const code = character.codePointAt(0) ?? 0;
  const hex = code.toString(16);
  if (code < 0x80) return `\\x${hex.padStart(2, "0")}`;
  return code < 0x10000 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
}

let segmenter: Intl.Segmenter | undefined;
const onlySingleUnitClusters = /^[\n\t\x20-\x7e]*$/;
// Segmenting takes time in proportion to the whole text for each segment, so long texts go piece by piece.
const segmentWindow = 256;

/** The characters as a reader sees them, which is how the language counts. */
export function graphemes(text: string): string[] {
  if (onlySingleUnitClusters.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter("en", { granularity: "grapheme" });
  const clusters: string[] = [];
  let start = 0;
  let size = segmentWindow;
  while (start < text.length) {
    const end = start + size + ((text.codePointAt(start + size - 1) ?? 0) > 0xffff ? 1 : 0);
    const found = Array.from(segmenter.segment(text.slice(start, end)), ({ segment }) => segment);
    // The last cluster of a piece may go on in the next.
    if (end < text.length) found.pop();
    size = found.length === 0 ? size * 2 : segmentWindow;
    for (const cluster of found) {
      clusters.push(cluster);
      start += cluster.length;
    }
  }
  return clusters;
}

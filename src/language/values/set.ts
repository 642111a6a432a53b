import { deepMarks, noMarks, unionAllMarks, unmarkDeep, withMarks } from "./marks.js";
import { compareNumbers, formatNumber, formatSignificant } from "./number.js";
import { compareText, quoteText } from "./text.js";
import { isPrimitiveType, type Type } from "./type.js";
import { containsMarks, isWhollyKnown, orderedSetValue, type SetValue, type Value } from "./value.js";

/**
 * Every element must have the given type. Marks move from the elements to the set. Equal elements become one, but
 * those with unknown parts all stay, since they may yet differ.
 */
export function setValue(elementType: Type, elements: readonly Value[]): SetValue {
  const marks = elements.some(containsMarks) ? unionAllMarks(elements.map(deepMarks)) : noMarks;
  const bare = marks === noMarks ? elements : elements.map(unmarkDeep);
  return withMarks(orderedSetValue(elementType, bare.length < 2 ? bare : arrange(elementType, bare)), marks);
}

function arrange(elementType: Type, elements: readonly Value[]): Value[] {
  const seen = new Set<string>();
  const distinct = elements.filter((element) => {
    if (!isWhollyKnown(element)) return true;
    const before = seen.size;
    return seen.add(valueKey(element)).size > before;
  });
  if (isPrimitiveType(elementType)) return distinct.sort((a, b) => rank(a) - rank(b) || comparePrimitives(a, b));
  return distinct
    .map((element) => ({ element, key: describe(element, orderingStyle) }))
    .sort((a, b) => rank(a.element) - rank(b.element) || compareText(a.key, b.key) || breakTie(a.element, b.element))
    .map(({ element }) => element);
}

/** Makes the order total, so that equal sets have their elements in the same order. */
function breakTie(a: Value, b: Value): number {
  return compareText(valueKey(a), valueKey(b));
}

function rank(value: Value): number {
  if (value.kind === "null") return 2;
  return value.kind === "unknown" ? 1 : 0;
}

function comparePrimitives(a: Value, b: Value): number {
  if (a.kind === "string" && b.kind === "string") return compareText(a.value, b.value);
  if (a.kind === "number" && b.kind === "number") return compareNumbers(a.value, b.value) || breakTie(a, b);
  return a.kind === "bool" && b.kind === "bool" ? Number(a.value) - Number(b.value) : 0;
}

/** A key for Maps and Sets: two wholly known values of one type have the same key exactly when a set holds them once. */
export function valueKey(value: Value): string {
  return describe(value, identityStyle);
}

/** As `valueKey`, for the language's `==`, which unlike a set takes 0 and -0 for the same. */
export function equalityKey(value: Value): string {
  return describe(value, equalityStyle);
}

interface Style {
  readonly string: (text: string) => string;
  readonly number: typeof formatNumber;
}

const identityStyle: Style = {
  string: (text) => `${text.length}"${text}`,
  number: formatNumber,
};

const equalityStyle: Style = { ...identityStyle, number: (number) => (number === 0 ? "0" : formatNumber(number)) };

// Users see the order of a set of structures (`tolist`, `for`, dynamic blocks), and the reference implementations
// order it by the bytes of this description, in which numbers have ten significant digits.
const orderingStyle: Style = { string: quoteText, number: (number) => formatSignificant(number, 10) };

function describe(value: Value, style: Style): string {
  switch (value.kind) {
    case "null":
      return "~";
    case "unknown":
      return "?";
    case "bool":
      return value.value ? "T" : "F";
    case "string":
      return style.string(value.value);
    case "number":
      return style.number(value.value);
    case "list":
    case "set":
      return `[${describeAll(value.elements, style)}]`;
    case "tuple":
      return `<${describeAll(value.elements, style)}>`;
    case "object":
      return `<${describeAll(value.entries.values(), style)}>`;
    case "map": {
      let text = "{";
      for (const [key, element] of value.entries) text += `${style.string(key)}:${describe(element, style)};`;
      return `${text}}`;
    }
  }
}

function describeAll(values: Iterable<Value>, style: Style): string {
  let text = "";
  for (const value of values) text += `${describe(value, style)};`;
  return text;
}

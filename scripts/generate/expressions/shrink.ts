import { parseExpression } from "../../../src/language/syntax/parse.js";

/** The text of everything inside an expression that could stand alone, the shortest first. */
export function partsOf(text: string): string[] {
  const parts = new Set<string>();
  const visit = (node: unknown): void => {
    if (typeof node !== "object" || node === null) return;
    for (const [name, child] of Object.entries(node)) {
      if (name === "range") parts.add(text.slice(child.start, child.end));
      else if (name !== "file") visit(child);
    }
  };
  visit(parseExpression({ name: "generated.tf", text }).expression);
  return [...parts]
    .filter(
      (part) =>
        /[([]/.test(part) &&
        !part.includes("plantimestamp") &&
        parseExpression({ name: "part.tf", text: part }).diagnostics.length === 0,
    )
    .sort((a, b) => a.length - b.length);
}

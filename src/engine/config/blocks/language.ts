import type { Block } from "../../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { staticKeyword } from "../../../language/syntax/static.js";
import { onlyBlock, readList, unsupportedFeature } from "./arguments.js";
import { checkRequiredVersion } from "./required-version.js";

const LANGUAGE = bodyShape({ optional: ["edition", "experiments"], blocks: { compatible_with: 0 } });
const COMPATIBLE_WITH = bodyShape({ optional: ["opentofu"] });
const EDITION = "tofu2024";

/** A `language` block only says what a module needs. It has no effect once that is met. */
export function checkLanguageBlock({ body }: Block, diagnostics: Diagnostic[]): void {
  const content = readBody(body, LANGUAGE, diagnostics);
  const edition = content.attributes.get("edition");
  const keyword = edition && staticKeyword(edition.expression);
  if (edition && keyword === undefined) {
    const detail = `An edition is a keyword without quotes, such as ${EDITION}.`;
    diagnostics.push(errorAt(edition.range, "invalid_language_edition", "Invalid language edition", detail));
  } else if (edition && keyword !== EDITION) {
    diagnostics.push(unsupportedFeature(edition.range, `the edition ${keyword}`, `It has only ${EDITION}.`));
  }
  for (const { range } of readList(content.attributes.get("experiments"), diagnostics)) {
    diagnostics.push(unsupportedFeature(range, "language experiments", "Remove this argument."));
  }
  // Whatever else the block holds is meant for other software.
  const compatible = onlyBlock(content, "compatible_with", diagnostics);
  const required = compatible && readBody(compatible.body, COMPATIBLE_WITH, diagnostics, { partial: true });
  const constraint = required?.attributes.get("opentofu");
  if (constraint) checkRequiredVersion(constraint, diagnostics, true);
}

import type { Attribute } from "../../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { LANGUAGE_VERSIONS } from "../../../language/version.js";
import { isSatisfiable, parseVersionConstraint } from "../version-constraint.js";
import { readVersion } from "./arguments.js";

/** The language has stayed compatible since this release. */
const OLDEST = "1.0.0";

/**
 * A constraint on the CLI's version is met if any release that Plinth stands in for meets it, so a pin such as "1.5.7"
 * needs no edit. Terraform reads no `.tofu` file, so a constraint in one is about OpenTofu alone.
 */
export function checkRequiredVersion(
  argument: Attribute,
  diagnostics: Diagnostic[],
  openTofuOnly = /\.tofu(\.json)?$/.test(argument.range.file.name),
): void {
  const required = readVersion(argument, diagnostics);
  if (!required) return;
  const isMet = (...more: string[]): boolean =>
    isSatisfiable(parseVersionConstraint([required.text, ...more].join(","), "module") ?? []);
  const { opentofu, terraform } = LANGUAGE_VERSIONS;
  // Terraform's numbers are ahead of OpenTofu's, so its range holds both.
  if (isMet(`>= ${OLDEST}`, `<= ${openTofuOnly ? opentofu : terraform}`)) return;
  if (!isMet()) {
    const detail = `No version can meet "${required.text}".`;
    diagnostics.push(errorAt(argument.range, "invalid_version_constraint", "Invalid version constraint", detail));
    return;
  }
  const newest = `OpenTofu ${opentofu}${openTofuOnly ? "" : ` and Terraform ${terraform}`}`;
  const needed = isMet(`>= ${OLDEST}`) ? "a later" : "an earlier";
  const detail = `Plinth runs the language of the releases from ${OLDEST} up to ${newest}, but "${required.text}" needs ${needed} one.`;
  diagnostics.push(errorAt(argument.range, "unsupported_language_version", "Unsupported language version", detail));
}

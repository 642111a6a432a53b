// Plinth accepts what either CLI accepts. A dialect decides only where both accept a configuration, and it means
// something else to each. Code never compares dialects: it asks for the row of this table that it needs.

import type { Dialect } from "../base/dialects.js";

export { type Dialect, defaultDialect, dialects } from "../base/dialects.js";

/** docs/compatibility.md has a row for each. */
export const conflicts = {
  /** Whether `x.tofu` and `x.tofutest.hcl` are read, in place of `x.tf` and `x.tftest.hcl`. */
  readsTofuFiles: { opentofu: true, terraform: false },
  /** What a `removed` block does if it does not set `destroy`. */
  bareRemovedDestroys: { opentofu: false, terraform: true },
  /** Whether `log(0, 10)` and `pow(10, 999)` are errors, which `try` then catches, or infinities. */
  refusesInfiniteResults: { opentofu: false, terraform: true },
  /** Whether a plan knows that `issensitive` is true of a sensitive value that is itself unknown. */
  knowsSensitiveUnknowns: { opentofu: false, terraform: true },
  /** Whether a backslash before the first wildcard of a `fileset` pattern escapes any character, or only a special one. */
  escapesAnyCharacter: { opentofu: false, terraform: true },
  /** Whose entry gives the version, where a lock file has a provider under both public registries. */
  decidingLockEntry: { opentofu: "registry.opentofu.org", terraform: "registry.terraform.io" },
  /** Whether a plan knows the computed values of a mocked resource, where `override_during` does not say. */
  mocksAreKnownInPlan: { opentofu: true, terraform: false },
  /** Whether each mocked object gets strings of its own and keeps them, or its values follow from its type in each run. */
  mockedObjectsDiffer: { opentofu: false, terraform: true },
  /** Whether a mock's value or an override that can have no effect is an error. */
  mocksAreStrict: { opentofu: true, terraform: false },
  /** Whether `var.NAME` in a test's `variables` block reads the file's value before one from outside it. */
  testFileVariablesComeFirst: { opentofu: false, terraform: true },
} as const satisfies Readonly<Record<string, Readonly<Record<Dialect, unknown>>>>;

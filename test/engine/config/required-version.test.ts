import { expect, test } from "vitest";
import { LANGUAGE_VERSIONS } from "../../../src/language/version.js";
import { load, report } from "./helpers.js";

const { opentofu, terraform } = LANGUAGE_VERSIONS;
const requiring = (constraint: string): string => `terraform { required_version = "${constraint}" }`;

test.each([
  "1.0.0",
  "1.5.7",
  "= 1.6.0-beta1",
  "~> 1.9.0",
  "~> 1.14.0",
  ">= 1.16",
  ">= 1.3, < 1.6",
  "> 1.5.7, != 1.5.8, < 1.6",
  "< 1.0.1",
  terraform,
])("%s is met", async (constraint) => {
  expect((await load({ "main.tf": requiring(constraint) })).diagnostics).toEqual([]);
});

test.each([
  { constraint: `> ${terraform}`, code: "unsupported_language_version", says: "needs a later one" },
  { constraint: "~> 2.0", code: "unsupported_language_version", says: "needs a later one" },
  { constraint: `> ${opentofu}`, file: "main.tofu", code: "unsupported_language_version", says: "needs a later one" },
  { constraint: "~> 0.15.0", code: "unsupported_language_version", says: "needs an earlier one" },
  { constraint: "> 1.5, < 1.4", code: "invalid_version_constraint", says: "No version can meet" },
])("$constraint is refused", async ({ constraint, file = "main.tf", code, says }) => {
  const result = await load({ [file]: requiring(constraint) });
  expect(result.diagnostics).toMatchObject([{ severity: "error", code }]);
  expect(report(result)).toContain(says);
});

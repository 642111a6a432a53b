import { expect, test } from "vitest";
import { load, report } from "./helpers.js";

const DISK = "object({ encrypted = optional(bool) })";
const TYPO = "{ encrpyted = true }";

function calling(type: string, value: string, more = ""): ReturnType<typeof load> {
  return load({
    "main.tf": `module "m" {\nsource = "./m"\nv = ${value}\n}`,
    "m/main.tf": `variable "v" {\ntype = ${type}\n${more}\n}`,
  });
}

// OpenTofu 1.11.5 warns of these, and not of those in the next table.
test.each([
  [DISK, TYPO],
  [DISK, '{ ("encrpyted") = true }'],
  [`list(${DISK})`, `[${TYPO}]`],
  [`set(${DISK})`, `[for x in [1] : ${TYPO}]`],
  [`map(${DISK})`, `{ a = ${TYPO} }`],
  [`map(${DISK})`, `{ for x in [1] : x => ${TYPO} }`],
  [`tuple([number, ${DISK}])`, `[1, ${TYPO}]`],
  [`object({ disk = optional(${DISK}) })`, `{ disk = ${TYPO} }`],
])("%s drops a part of %s, with a warning", async (type, value) => {
  const result = await calling(type, value);
  expect(result.diagnostics).toMatchObject([{ severity: "warning", code: "attribute_ignored" }]);
  expect(report(result)).toContain('Did you mean "encrypted"?');
});

test.each([
  [DISK, "{ encrypted = true }"],
  [DISK, `merge(${TYPO})`],
  [DISK, "{ (path.module) = true }"],
  ["map(bool)", TYPO],
  ["any", TYPO],
])("%s takes %s without one", async (type, value) => {
  expect((await calling(type, value)).diagnostics).toEqual([]);
});

test("a default gets the warning too", async () => {
  const result = await load({ "main.tf": `variable "v" {\ntype = ${DISK}\ndefault = ${TYPO}\n}` });
  expect(result.diagnostics).toMatchObject([{ code: "attribute_ignored" }]);
});

test("the warning does not quote the value of a sensitive variable", async () => {
  const text = report(await calling(DISK, '{ pasword = "hush" }', "sensitive = true"));
  expect(text).toContain("pasword");
  expect(text).not.toContain("hush");
});

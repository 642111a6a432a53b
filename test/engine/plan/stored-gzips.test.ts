import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Project } from "../providers/project.js";

/** `base64gzip("test")` in OpenTofu 1.11, and in 1.13. */
const OLD = "H4sIAAAAAAAA/ypJLS4BAAAA//8BAAD//wx+f9gEAAAA";
const NEW = "H4sIAAAAAAAA/wAEAPv/dGVzdAAAAP//AwAMfn/YBAAAAA==";
const CALL = 'base64gzip("test")';

const server = (name: string, userData: string): string =>
  `resource "terraform_data" "${name}" { triggers_replace = ${userData} }\n`;

const uses = {
  "as it is": (gzip: string) => server("a", gzip),
  "in a template": (gzip: string) => server("a", `"files:\\n\${${gzip}}\\nmore"`),
  "in encoded JSON": (gzip: string) => server("a", `base64encode(jsonencode({ content = "x\\n\${${gzip}}" }))`),
  "in compressed text": (gzip: string) => server("a", `base64gzip("content: \${${gzip}}")`),
  "beside its hash": (gzip: string) => server("a", gzip) + server("b", `sha1(${gzip})`),
  "in an output, and hashed": (gzip: string) => `output "o" { value = ${gzip} }\n${server("a", `md5(${gzip})`)}`,
};

for (const [release, form] of Object.entries({ "1.11": OLD, "1.13": NEW })) {
  test.each(Object.entries(uses))(`a result of ${release} that is stored %s plans no change`, async (_, use) => {
    const project = new Project();
    await project.apply(use(`"${form}"`));
    for (const refresh of [true, false, "minimal"] as const) {
      const { actions, plan } = await project.apply(use(CALL), { refresh });
      expect(actions).toEqual({});
      expect(plan?.outputChanges.filter(({ action }) => action !== "no-op")).toEqual([]);
    }
  });
}

test("each object keeps its own form, also when it is updated", async () => {
  const project = new Project();
  const source = (a: string, b: string, input: number): string =>
    `${server("a", a)}resource "terraform_data" "b" {\ntriggers_replace = ${b}\ninput = ${input}\n}`;
  await project.apply(source(`"${OLD}"`, `"${NEW}"`, 1));
  expect((await project.apply(source(CALL, CALL, 1))).actions).toEqual({});
  expect((await project.apply(source(CALL, CALL, 2))).actions).toEqual({ "terraform_data.b": "update" });
});

test("the apply gives a new object the form that was planned", async () => {
  const project = new Project();
  await project.apply(server("a", `"${NEW}"`));
  await project.apply(server("b", CALL));
  expect(project.attributes("terraform_data.b").triggers_replace).toMatchObject({ value: NEW });
});

test("another text is a change, and so are other bytes that the configuration spells out", async () => {
  const project = new Project();
  const replaced = { "terraform_data.a": "delete-then-create" };
  await project.apply(server("a", `"${gzipSync("best").toString("base64")}"`));
  expect((await project.apply(server("a", CALL))).actions).toEqual(replaced);
  expect(project.attributes("terraform_data.a").triggers_replace).toMatchObject({ value: OLD });
  expect((await project.apply(server("a", `"${NEW}"`))).actions).toEqual(replaced);
});

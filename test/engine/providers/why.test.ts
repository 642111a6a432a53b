import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Lab } from "../../support/provider/lab.js";
import { planned } from "../why.js";
import { labProject, thing } from "./lab-project.js";

function changeOutside(lab: Lab, name: string, changes: object): void {
  const file = join(lab.directory, `${name}.object`);
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), ...changes }));
}

test("drift is the cause of what sets it back, what reads it and what is created again", async () => {
  const { lab, project } = await labProject();
  const source = [
    lab.header(),
    thing("edited", 'value = "mine"'),
    thing("grown"),
    thing("gone"),
    'data "lab_thing" "seen" { name = "edited" }\nlocals { size = lab_thing.grown.size }\n',
    thing("reader", "size = local.size"),
  ].join("");
  const between = () => {
    changeOutside(lab, "edited", { value: "theirs" });
    changeOutside(lab, "grown", { size: 9 });
    rmSync(join(lab.directory, "gone.object"));
  };
  const ask = await planned(
    source.replace(/data .*/, ""),
    `${source}output "seen" { value = data.lab_thing.seen.value }`,
    { project, between },
  );
  const { steps, outline } = await ask("lab_thing.edited");
  expect(outline.slice(1)).toEqual([" attribute lab_thing.edited.value", "  drift lab_thing.edited.value"]);
  expect(steps.slice(1)).toMatchObject([
    { before: '"theirs"', after: '"mine"', text: "The plan sets it back." },
    { before: '"mine"', after: '"theirs"' },
  ]);
  expect((await ask("lab_thing.reader.size")).outline.slice(1)).toEqual([
    " local local.size",
    "  drift lab_thing.grown.size",
  ]);
  expect((await ask("lab_thing.gone")).steps[1]).toMatchObject({
    kind: "drift",
    text: "It was deleted outside of Plinth.",
  });
  expect((await ask("output.seen")).outline[1]).toBe(" data data.lab_thing.seen.value");
});

test("a value is followed into nested and dynamic blocks", async () => {
  const { lab, project } = await labProject();
  const source = (n: number) => `${lab.header()}
variable "team" { default = "team${n}" }
locals {
  rules = { a = { name = "a", note = ${n} }, b = { name = "b${n}", note = ${n} } }
}
resource "lab_nested" "it" {
  name = "it"
  rule { name = "first" }
  dynamic "rule" {
    for_each = local.rules
    content { name = rule.value.name }
  }
  member { name = "fixed" }
  member { name = var.team }
  settings {
    name   = "settings"
    ${n === 1 ? 'key = "k"' : ""}
  }
}`;
  const ask = await planned(source(1), source(2), { project });
  expect((await ask("lab_nested.it")).outline.slice(1)).toEqual([
    " attribute lab_nested.it.member",
    "  attribute lab_nested.it.member.name",
    "   variable var.team",
    " attribute lab_nested.it.rule[2].name",
    "  configuration local.rules.b.name",
    " configuration lab_nested.it.settings.key",
  ]);
});

test("what feeds a sensitive or write-only argument is hidden, though it has no mark", async () => {
  const { lab, project } = await labProject();
  const source = `${lab.header()}locals { word = "hush" }
${thing("it", 'secret = "${local.word}-1"', 'password = "${local.word}-hush"')}
resource "lab_nested" "it" {
  name = "nested"
  rule {
    name     = "rule"
    password = "hush"
  }
}`;
  const ask = await planned(undefined, source, { project });
  for (const address of ["lab_thing.it.secret", "lab_thing.it.password", "lab_nested.it.rule[0].password"]) {
    expect(JSON.stringify(await ask(address))).not.toContain("hush");
    expect(JSON.stringify(await ask(address, { reveal: true }))).toContain("hush");
  }
});

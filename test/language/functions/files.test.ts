import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runChecked } from "../../support/process.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { evaluateText, show } from "../expressions/support.js";
import { complaintAbout, scopeIn } from "./support.js";

const root = temporaryDirectory({
  "bundle/in/a.txt": "inside",
  "bundle/twice.tftpl": '${templatefile("twice.tftpl", {})}${templatefile("twice.tftpl", {})}',
  "bundle/bad.tftpl": "fine\n${upper([])}",
  "bundle-sibling/b.txt": "outside",
});
const bundle = join(root, "bundle");
const links = {
  "in/same.txt": "a.txt",
  "in/again": ".",
  "to-file": "../bundle-sibling/b.txt",
  "to-directory": "../bundle-sibling",
  "to-nothing": "../bundle-sibling/none",
  loop: "loop",
};
for (const [name, target] of Object.entries(links)) symlinkSync(target, join(bundle, name));
const scope = scopeIn(bundle);

test.each([
  { name: "a link inside", text: 'file("in/same.txt")', want: '"inside"' },
  { name: "a path that leaves and returns", text: 'file("../bundle/in/a.txt")', want: '"inside"' },
  { name: "the home directory", text: 'file("~/in/a.txt")', want: '"inside"' },
  { name: "a glob over a circular link", text: 'fileset("in", "**")', want: 'set["a.txt","same.txt"]' },
])("reads through $name", ({ text, want }) => {
  expect(show(evaluateText(text, scope))).toBe(want);
});

test("reads in a directory that is itself named through a link", () => {
  symlinkSync(bundle, join(root, "alias"));
  expect(show(evaluateText('file("in/a.txt")', scopeIn(join(root, "alias"))))).toBe('"inside"');
});

const outside = ["../bundle-sibling/b.txt", "../bundle-sibling/none", "to-file", "to-directory/b.txt", "to-nothing"];

test.each(["file(P)", "filebase64(P)", "filesha256(P)", "fileexists(P)", "templatefile(P, {})", 'fileset(".", P)'])(
  "%s refuses every way out alike, whether or not something is there",
  (call) => {
    for (const path of [...outside, join(root, "bundle-sibling/b.txt"), "~/../bundle-sibling/b.txt"]) {
      if (call.startsWith("fileset") && !outside.includes(path)) continue;
      expect(complaintAbout(call.replace("P", JSON.stringify(path)), scope)).toContain("leads outside");
    }
  },
);

test.each([
  { name: "a listing outside", text: 'fileset("..", "*/*")', says: "leads outside" },
  { name: "a link to itself", text: 'file("loop")', says: "too many symbolic links" },
  { name: "a missing file", text: 'file("in/b.txt")', says: 'The path is "in/b.txt"' },
  { name: "endless templates", text: 'templatefile("twice.tftpl", {})', says: "more than 128 deep" },
  { name: "a faulty template", text: 'templatefile("bad.tftpl", {})', says: "bad.tftpl:2" },
])("refuses $name", ({ text, says }) => {
  expect(complaintAbout(text, scope)).toContain(says);
});

test("refuses a named pipe instead of waiting for it", async () => {
  await runChecked("mkfifo", [join(bundle, "pipe")]);
  expect(complaintAbout('file("pipe")', scope)).toContain("not a regular file");
});

import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { baseEnvironment, projectDirectory, startPlinth } from "../support/plinth.js";
import { runChecked } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";

const readme = readFileSync(join(projectDirectory, "README.md"), "utf8");

test("the README's client commands work", async () => {
  const plinth = await startPlinth({ mode: "embedded" });
  onTestFinished(() => plinth.stop());
  const cwd = temporaryDirectory({ ".plinth/admin-token": plinth.token });
  for (const name of ["dist", "examples"]) symlinkSync(join(projectDirectory, name), join(cwd, name));
  const blocks = [...readme.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block = ""]) => block);
  const script = blocks.filter((block) => !block.startsWith("npm ")).join("");

  const env = { ...baseEnvironment(), PLINTH_URL: plinth.url };
  const output = await runChecked("sh", ["-ec", script.replaceAll("http://127.0.0.1:8080", plinth.url)], { cwd, env });
  expect(output).toMatch(/3 to add.*3 added.*"status":"planned"/s);
});

test("the README's links lead to files", () => {
  const targets = [...readme.matchAll(/\]\((?!http)([^)#]+)/g)].map(([, target = ""]) => target);
  expect(targets.filter((target) => !existsSync(join(projectDirectory, target)))).toEqual([]);
});

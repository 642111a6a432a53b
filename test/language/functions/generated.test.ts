import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { anyShape, byShape } from "../../../scripts/generate/expressions/forms.js";
import { isAssumption } from "../../../src/language/functions/assumptions.js";
import { builtinFunctions } from "../../../src/language/functions/table.js";
import { run } from "../../support/process.js";
import { tool } from "../../support/toolchain.js";

test("the generator's grammar calls every function that the reference has", () => {
  const grammar = [...anyShape, ...Object.values(byShape).flat()].join("\n");
  const names = [...builtinFunctions.keys()].filter((name) => !isAssumption(name));
  expect(names.filter((name) => !new RegExp(`\\b${name}\\(`).test(grammar))).toEqual([]);
});

test("generated expressions agree with OpenTofu", { timeout: 600_000 }, async () => {
  tool("tofu");
  const script = fileURLToPath(new URL("../../../scripts/generate/expressions/main.ts", import.meta.url));
  const { stdout } = await run(process.execPath, ["--import", "tsx", script, "--count", "1000"]);
  expect(stdout).toMatch(/^\d{3,} passed, 0 failed$/m);
});

import { expect, test } from "vitest";
import { dialects } from "../../src/engine/dialect.js";
import { temporaryDirectory } from "../support/temporary.js";
import { runDirectory } from "./harness.js";

test.each(dialects)("a terraform_data with a store block can be overridden in the dialect %s", async (dialect) => {
  const run = (name: string): string =>
    `run "${name}" {\nassert {\ncondition = terraform_data.a.store.output == "fake"\nerror_message = "No."\n}\n}\n`;
  const root = temporaryDirectory({
    "main.tf": 'resource "terraform_data" "a" {\nstore { input = "real" }\n}',
    "a.tftest.hcl": `override_resource {\ntarget = terraform_data.a\nvalues = { store = { output = "fake" } }\n}\n${run("a")}${run("b")}`,
  });
  const { runs, errors } = await runDirectory({ root, dialect });
  expect(runs, errors.join()).toEqual(["a: pass", "b: pass"]);
});

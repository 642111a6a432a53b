import { expect, test } from "vitest";
import { call, on, thing } from "../engine/providers/lab-project.js";
import { LAB_REQUIREMENT, Lab } from "../support/provider/lab.js";
import { temporaryDirectory } from "../support/temporary.js";
import { runDirectory } from "./harness.js";

const OVERRIDE = "override_resource {\ntarget = lab_thing.a\n}\n";

test.each([
  { name: "a real provider runs them, in the clean-up too", tests: OVERRIDE, invoked: 2 },
  { name: "a mocked provider runs none", tests: 'mock_provider "lab" {}', refused: true, invoked: 0 },
  {
    name: "an overridden module has none",
    tests: "override_module {\ntarget = module.m\n}",
    inModule: true,
    invoked: 0,
  },
  {
    name: "they count as real changes",
    tests: OVERRIDE,
    refused: true,
    invoked: 0,
    error: "whose provider is not mocked",
  },
])("actions in a test: $name", async ({ tests, refused, inModule, invoked, error }) => {
  const lab = new Lab();
  const blocks =
    call("c", inModule ? "value = lab_thing.a.name" : "") + thing("a", on("after_create, before_destroy", "c"));
  const root = temporaryDirectory({
    "main.tf": lab.header() + (inModule ? 'module "m" { source = "./m" }' : blocks),
    "m/main.tf": LAB_REQUIREMENT + blocks,
    "a.tftest.hcl": `${tests}\nrun "apply" {}`,
  });
  const { errors } = await runDirectory({ root }, refused ? { realChangesRefused: "Not here." } : {});
  expect(errors).toEqual(error ? [expect.stringContaining(error)] : []);
  expect(lab.calls("invoke")).toHaveLength(invoked);
});

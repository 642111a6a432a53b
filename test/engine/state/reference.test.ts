import { expect, test } from "vitest";
import { readStateDocument } from "../../../src/engine/state/document-reader.js";
import { writeStateDocument } from "../../../src/engine/state/document-writer.js";
import { writeSnapshot } from "../../../src/engine/state/snapshot.js";
import { runChecked } from "../../support/process.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { referenceEnvironment, tool } from "../../support/toolchain.js";
import { joined } from "./fixtures.js";

const files = {
  "main.tf": `
    provider "random" { alias = "other" }
    resource "random_password" "p" {
      provider = random.other
      length   = 8
    }
    resource "terraform_data" "keyed" {
      for_each = toset(["a\\"b", "$\${x}"])
      input    = { big = 12345678901234567890123, list = ["\\u0000", random_password.p.result] }
    }
    module "child" {
      source = "./child"
      count  = 11
    }
    output "secret" {
      value     = random_password.p.result
      sensitive = true
    }`,
  "child/main.tf": `
    resource "terraform_data" "x" {
      lifecycle {
        postcondition {
          condition     = self.id != ""
          error_message = "No id."
        }
      }
    }`,
};

async function initialized(cli: "tofu" | "terraform", more = {}): Promise<(...args: string[]) => Promise<string>> {
  const options = {
    cwd: temporaryDirectory({ ...files, ...more }),
    env: { ...process.env, ...referenceEnvironment() },
  };
  await runChecked(tool(cli), ["init"], options);
  return (...args) => runChecked(tool(cli), args, options);
}

test.each([
  { from: "tofu", to: "terraform" },
  { from: "terraform", to: "tofu" },
] as const)("a state from $from, read and written again, leaves $to nothing to do", async ({ from, to }) => {
  const source = await initialized(from);
  await source("apply", "-auto-approve");
  const exported = joined(writeStateDocument(readStateDocument(Buffer.from(await source("state", "pull")))));
  const target = await initialized(to, { "terraform.tfstate": exported });
  expect(await target("plan", "-no-color")).toContain("No changes.");
});

test("a revealed snapshot is what OpenTofu shows", async () => {
  const tofu = await initialized("tofu");
  await tofu("apply", "-auto-approve");
  const { state } = readStateDocument(Buffer.from(await tofu("state", "pull")));
  expect(JSON.parse(joined(writeSnapshot(state, { reveal: true })))).toEqual(JSON.parse(await tofu("show", "-json")));
});

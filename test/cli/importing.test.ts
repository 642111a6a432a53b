import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addresses, useService } from "../service/harness.js";
import { leaksOf } from "../service/read-everything.js";
import { installPickyProvider, pickyHeader } from "../support/provider/picky.js";
import { temporaryDirectory } from "../support/temporary.js";
import { Checkout, jsonLines } from "./checkout.js";

const mirror = temporaryDirectory();
installPickyProvider(mirror);
const service = useService({ mode: "embedded", onAgent: true, workers: 0, env: { PLINTH_PROVIDER_MIRROR: mirror } });

const IMPORT = 'import {\n  to = picky_server.a\n  id = "a"\n}\n';
const LIST = 'list "picky_server" "all" {\n  provider = picky\n  include_resource = true\n}\n';

async function checkoutOf(files: Record<string, string>): Promise<Checkout & { read(name: string): string }> {
  const checkout = new Checkout(service.plinth, files);
  await service.client.expectOk("PUT", `/v1/workspaces/${checkout.workspace}`, service.client.workspaceDefaults);
  return Object.assign(checkout, { read: (name: string) => readFileSync(join(checkout.directory, name), "utf8") });
}

function storeSecret({ workspace }: Checkout, key: string, value: string): Promise<unknown> {
  return service.client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/${key}`, { value, sensitive: true });
}

test("plan writes a new file without secrets, and only a plan with that file can be applied", async () => {
  const server = { note: "stored-secret", kind: "key-from-the-env", tags: { a: "flagged-later" } };
  const checkout = await checkoutOf({ "main.tf": `${pickyHeader({ a: server })}${IMPORT}variable "v" {}` });
  await storeSecret(checkout, "v", "stored-secret");
  const flags = ["-env", "API_KEY=key-from-the-env", "-generate-config-out"];
  expect(await checkout.ok("plan", ...flags, "new.tf")).toContain("1 to import, 0 to add, 0 to change");
  const file = checkout.read("new.tf");
  expect(file).toContain("ignore_changes = [kind, note]");
  expect(file).not.toMatch(/stored-secret|key-from/);

  symlinkSync("nowhere", join(checkout.directory, "link.txt"));
  for (const name of ["new.tf", "link.txt"])
    expect(await checkout.refused("plan", ...flags, name)).toContain("only a new file");
  expect(await checkout.refused("plan", "-save", ...flags, "other.tf")).toContain("would delete what it imports");
  expect(await checkout.refused("apply", ...flags, "other.tf")).toContain("Only `plinth plan` and `plinth query`");
  const [run, ...others] = await checkout.runs();
  expect([checkout.read("new.tf"), others]).toEqual([file, []]);
  expect((await service.client.request("POST", `/v1/runs/${run?.id}/apply`)).text).toContain("speculative_plan");

  await storeSecret(checkout, "later", "flagged-later");
  const { text } = await service.client.request("GET", `/v1/runs/${run?.id}/plan?format=config`);
  expect(text).toContain('ignore_changes = [kind, note, tags["a"]]');
  expect(await leaksOf(/stored-secret|flagged-later/, service.client, checkout.workspace)).toEqual([]);
});

test("query finds what is not managed, and its file imports that", async () => {
  const main = pickyHeader({ a: { note: "first" }, b: { note: "stored-secret", token: "correct-horse" } });
  const checkout = await checkoutOf({ "main.tf": main, "find.tfquery.hcl": LIST });
  await storeSecret(checkout, "undeclared", "stored-secret");
  const lines = jsonLines(await checkout.ok("query", "-json", "-generate-config-out", "new.tf"));
  expect(lines.flatMap((line) => line.list_resource_found ?? [])).toMatchObject([
    { address: "list.picky_server.all", display_name: "first", identity: { name: "a" }, managed_as: null },
    { display_name: null, resource_object: { token: null }, import_config: expect.stringContaining("all_1") },
  ]);
  expect(await checkout.runs()).toMatchObject([{ query: true, speculative: true, hasChanges: false, gates: [] }]);
  expect(await checkout.ok("runs", "list")).toMatch(/ query +planned/);
  expect(await leaksOf(/stored-secret|horse/, service.client, checkout.workspace)).toEqual([]);

  expect(await checkout.ok("apply", "-auto-approve")).toMatch(
    /2 to import, 0 to add, 0 to change, 0 to destroy.*Resources: 2 imported, 0 added/s,
  );
  expect(await addresses(service.client, checkout.workspace)).toEqual(["picky_server.all_0", "picky_server.all_1"]);
  expect(await checkout.ok("query", "-generate-config-out", "more.tf")).toContain(
    "name=a   first   (managed as picky_server.all_0)",
  );
  expect(existsSync(join(checkout.directory, "more.tf"))).toBe(false);
});

test.each([
  { options: { generateConfig: true, autoApply: true }, want: "cannot be saved or applied" },
  { options: { generateConfig: true, mode: "destroy" }, want: "needs the mode" },
  { options: { query: true, speculative: false }, want: "cannot be saved or applied" },
  { options: { query: true, targets: ["a.b"] }, want: "A query takes no" },
  { options: { query: true, operation: "validate" }, want: "needs" },
])("refuses a run with $options", async ({ options, want }) => {
  const { workspace } = await checkoutOf({});
  const { status, text } = await service.client.request("POST", `/v1/workspaces/${workspace}/runs`, options);
  expect([status, text]).toEqual([400, expect.stringContaining(want)]);
});

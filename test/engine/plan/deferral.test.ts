import { expect, test } from "vitest";
import { formatInstance } from "../../../src/engine/state/address.js";
import { labProject, thing } from "../providers/lab-project.js";
import { type Outcome, Project } from "../providers/project.js";

const DEFER = { deferral: "allowed" } as const;

function deferred({ plan }: Outcome): Record<string, string> {
  const entries = plan?.deferred.map(({ reason, change }) => [
    formatInstance(change.address),
    `${change.action} ${reason}`,
  ]);
  return Object.fromEntries(entries ?? []);
}

const names = (list: string[]): string => `
resource "terraform_data" "names" { input = tolist(${JSON.stringify(list)}) }
locals { names = toset(terraform_data.names.output) }
`;
const workers = `
resource "terraform_data" "worker" { for_each = local.names }
resource "terraform_data" "roster" { input = keys(terraform_data.worker) }
resource "terraform_data" "free" {}
output "first" { value = keys(terraform_data.worker)[0] }
`;

test("without deferral, the error names the unknown's source and the option", async () => {
  const { failed, messages } = await new Project().run(names(["a"]) + workers);
  expect(failed).toBe("plan");
  expect(messages).toMatch(/values of terraform_data\.names .* defer: true/);
});

test("unknown instances and their dependents wait for the next round, which leaves nothing", async () => {
  const project = new Project();
  const first = await project.apply(names(["a", "b"]) + workers, DEFER);
  expect(deferred(first)).toEqual({
    "terraform_data.worker[*]": "create instance_count_unknown",
    "terraform_data.roster": "create deferred_prereq",
  });
  expect(project.objects()).toEqual(["terraform_data.free", "terraform_data.names"]);
  expect(project.state.outputs).toEqual([]);

  const second = await project.apply(names(["a", "b"]) + workers, DEFER);
  expect(deferred(second)).toEqual({});
  expect(project.objects()).toHaveLength(5);
  expect(project.state.outputs).toMatchObject([{ valueJson: '"a"' }]);
});

test("stored instances are left alone while the keys are unknown, and the surplus goes a round later", async () => {
  const project = new Project();
  for (let round = 0; round < 2; round++) await project.apply(names(["a", "b"]) + workers, DEFER);
  const first = await project.apply(names(["b", "c"]) + workers, DEFER);
  expect(first.actions).toEqual({ "terraform_data.names": "update" });
  expect(deferred(first)["terraform_data.roster"]).toBe("update deferred_prereq");
  const second = await project.apply(names(["b", "c"]) + workers, DEFER);
  expect(second.actions).toEqual({
    'terraform_data.worker["a"]': "delete",
    'terraform_data.worker["c"]': "create",
    "terraform_data.roster": "update",
  });
});

test("under an unknown module every level is written [*], and its stored objects stay", async () => {
  const call = `module "m" {\n source = "./m"\n for_each = local.names\n}`;
  const files = {
    "m/main.tf": 'resource "terraform_data" "x" {}\nmodule "n" { source = "./n" }',
    "m/n/main.tf": 'resource "terraform_data" "y" { count = 2 }',
  };
  const project = new Project();
  for (let round = 0; round < 2; round++) await project.apply(names(["a"]) + call, { ...DEFER, files });
  const outcome = await project.apply(names(["b"]) + call, { ...DEFER, files });
  expect(deferred(outcome)).toEqual({
    "module.m[*].terraform_data.x[*]": "create instance_count_unknown",
    "module.m[*].module.n[*].terraform_data.y[*]": "create instance_count_unknown",
  });
  expect(project.objects()).toHaveLength(4);
});

test("an import whose id is unknown creates nothing", async () => {
  const source = `${names(["id-1"])}resource "terraform_data" "x" {}
import {\n to = terraform_data.x\n id = terraform_data.names.output[0]\n}`;
  const project = new Project();
  expect(deferred(await project.apply(source, DEFER))).toEqual({
    "terraform_data.x": "create resource_config_unknown",
  });
  await project.apply(source, DEFER);
  expect(project.attributes("terraform_data.x").id).toBe("id-1");
});

test("a provider whose configuration is unknown is not started until it is known", async () => {
  const { lab, project } = await labProject();
  const header = lab.header().replace(`"${lab.directory}"`, "terraform_data.where.output");
  const source = `${header}resource "terraform_data" "where" { input = "${lab.directory}" }\n${thing("a")}`;
  expect(deferred(await project.apply(source, DEFER))).toEqual({ "lab_thing.a": "create provider_config_unknown" });
  expect(lab.calls()).toEqual([]);
  await project.apply(source, DEFER);
  expect(lab.objects()).toEqual(["a"]);
});

test("a provider's own deferral postpones the resource and its dependents", async () => {
  const { lab, project } = await labProject();
  const source =
    lab.header() + thing("a", 'fault = "deferred"') + thing("b", "depends_on = [lab_thing.a]") + thing("c");
  expect(deferred(await project.apply(source, DEFER))).toEqual({
    "lab_thing.a": "create absent_prereq",
    "lab_thing.b": "create deferred_prereq",
  });
  expect(lab.objects()).toEqual(["c"]);
});

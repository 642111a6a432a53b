import { expect, test } from "vitest";
import { Lab } from "../support/provider/lab.js";
import type { Files } from "../support/temporary.js";
import { echo, stack, TestDeployment, typed } from "./support.js";

const requirement = (localName: string): string => `${localName} = { source = "plinth/lab", version = "1.0.0" }`;

function labStack(main: string, more: Files = {}): Files {
  return stack(main, {
    "providers.tfcomponent.hcl": `required_providers {
  terraform = { source = "terraform.io/builtin/terraform" }
  ${requirement("lab")}
}
provider "terraform" "main" {}`,
    "thing/main.tf": `terraform {
  required_providers {
    lab = { source = "plinth/lab" }
  }
}
variable "name" {}
variable "fault" { default = null }
resource "lab_thing" "t" {
  name  = var.name
  fault = var.fault
}`,
    ...more,
  });
}

function provider(name: string, directory: string, more = ""): string {
  return `provider "lab" "${name}" {\nconfig {\ndirectory = "${directory}"\n${more}\n}\n}\n`;
}

function thing(name: string, reference: string, more = "", source = "./thing"): string {
  return `component "${name}" {\nsource = "${source}"\ninputs = { name = "${name}", ${more} }\nproviders = { lab = ${reference} }\n}\n`;
}

test("slots with aliases take their own configurations, and extra entries are ignored", async () => {
  const [east, west] = [new Lab(), new Lab()];
  const module = `terraform {
  required_providers {
    lab = { source = "plinth/lab", configuration_aliases = [lab.west] }
  }
}
resource "lab_thing" "here" { name = "here" }
module "there" {
  source    = "../thing"
  name      = "there"
  providers = { lab = lab.west }
}`;
  const main = `${provider("east", east.directory)}${provider("west", west.directory)}
locals { far = provider.lab.west }
component "a" {
  source    = "./both"
  providers = { lab = provider.lab.east, lab.west = local.far, unused = "anything" }
}`;
  const files = labStack(main, { "both/main.tf": module });
  const deployment = new TestDeployment();
  await deployment.succeed(files);
  expect([east.objects(), west.objects()]).toEqual([["here"], ["there"]]);
  await deployment.succeed(files, { mode: "destroy" });
  expect([east.objects(), west.objects()]).toEqual([[], []]);
});

test("references pass through variables and outputs at any depth, under any local name", async () => {
  const [east, west] = [new Lab(), new Lab()];
  const child = `required_providers {\n${requirement("other")}\n}
${typed("variable", "sites", 'map(object({ at = providerconfig(other), note = optional(string, "") }))')}
${thing("inside", 'var.sites["e"].at', "", "../thing")}
${typed("output", "all", "list(providerconfig(other))", "value = [for site in var.sites : site.at]")}`;
  const main = `${provider("east", east.directory)}${provider("west", west.directory)}
stack "s" {
  source   = "./child"
  for_each = { k = provider.lab.east }
  inputs   = { sites = { e = { at = each.value }, w = { at = true ? provider.lab.west : provider.lab.east } } }
}
${thing("outside", 'stack.s["k"].all[1]')}`;
  await new TestDeployment().succeed(labStack(main, { "child/main.tfcomponent.hcl": child }));
  expect([east.objects(), west.objects()]).toEqual([["inside"], ["outside"]]);
});

test("a reference to another provider does not fill a slot", async () => {
  const { errors } = await new TestDeployment().round(labStack(thing("a", "provider.terraform.main")));
  expect(errors).toEqual([expect.stringMatching(/^main.tfcomponent.hcl:4 .*one configuration of .*plinth\/lab/)]);
});

test("one process serves all components, configured from an upstream output that outlasts them", async () => {
  const lab = new Lab();
  const main =
    echo("z") +
    provider("main", lab.directory, "token = component.z.text") +
    thing("a", "provider.lab.main") +
    thing("b", "provider.lab.main");
  const deployment = new TestDeployment();
  expect(await deployment.succeed(labStack(main))).toMatchObject({ complete: true, deferred: [] });
  expect(new Set(lab.calls("create").map(({ pid }) => pid)).size).toBe(1);
  const { operations } = await deployment.succeed(labStack(main), { mode: "destroy" });
  expect([operations.at(-2), lab.objects()]).toEqual(["start delete component.z", []]);
});

test("a provider may defer, which holds up what is downstream", async () => {
  const lab = new Lab();
  const main =
    provider("main", lab.directory) +
    thing("a", "provider.lab.main", 'fault = "deferred"') +
    echo("b", "depends_on = [component.a]");
  const { deferred, complete } = await new TestDeployment().succeed(labStack(main));
  expect(deferred).toEqual([
    expect.stringMatching(/^create component.a.lab_thing.t /),
    "create component.b deferred_prereq",
  ]);
  expect([complete, lab.objects()]).toEqual([false, []]);
});

test("a provider's crash leaves an intent without a result, under the component's address", async () => {
  const main = provider("main", new Lab().directory) + thing("a", "provider.lab.main", 'fault = "crash_apply"');
  const { failed, journal } = await new TestDeployment().round(labStack(main));
  expect([failed, journal]).toMatchObject(["apply", [{ kind: "intent", address: "component.a.lab_thing.t" }]]);
});

import { expect, test } from "vitest";
import { Lab } from "../support/provider/lab.js";
import type { Files } from "../support/temporary.js";
import { labStack, provider, requirement, thing } from "./lab-stack.js";
import { echo, inTurn, TestDeployment, typed } from "./support.js";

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
  expect(failed).toBe("apply");
  expect(journal).toMatchObject([
    { kind: "intent", address: "component.a.lab_thing.t" },
    { kind: "edit", edits: [], progress: [{ from: "sent", to: "in_doubt" }] },
  ]);
});

test("a provider is configured with an unknown, and may defer in the plan alone", async () => {
  const lab = new Lab();
  const files = (token: string): Files =>
    labStack(echo("z") + provider("main", lab.directory, `token = ${token}`) + thing("a", "provider.lab.main"));
  await new TestDeployment().succeed(files("component.z.text"));
  expect(lab.calls("configure")).toMatchObject([{ config: { token: "?" } }, { config: { token: "plain" } }]);
  expect(await new TestDeployment().round(files('"defers"'))).toMatchObject({
    failed: "apply",
    errors: [expect.stringContaining("It may not defer")],
  });
});

test("the users of a reference depend on all that its configuration reads", async () => {
  const lab = new Lab();
  const child = `required_providers {\n${requirement("lab")}\n}
${typed("variable", "p", "providerconfig(lab)")}${thing("a", "var.p", "", "../thing")}`;
  const main = `${echo("z")}${provider("main", lab.directory, "token = component.z.given")}
stack "s" {\nsource = "./child"\ninputs = { p = provider.lab.main }\n}`;
  const files = labStack(main, { "child/main.tfcomponent.hcl": child });
  const deployment = new TestDeployment();
  const user = "stack.s.component.a.lab_thing.t";
  expect((await deployment.succeed(files)).operations).toEqual(inTurn("create component.z", `create ${user}`));
  expect((await deployment.succeed(files, { mode: "destroy" })).operations).toEqual(
    inTurn(`delete ${user}`, "delete component.z"),
  );
});

test("a removed stack gets its provider through its inputs", async () => {
  const lab = new Lab();
  const child = `required_providers {\n${requirement("lab")}\n}
${typed("variable", "p", "set(providerconfig(lab))")}${thing("a", "one(var.p)", "", "../thing")}`;
  const files = (header: string): Files =>
    labStack(
      `${provider("main", lab.directory)}${header}\nsource = "./child"\ninputs = { p = [provider.lab.main] }\n}`,
      {
        "child/main.tfcomponent.hcl": child,
      },
    );
  const deployment = new TestDeployment();
  await deployment.succeed(files('stack "s" {'));
  expect(lab.objects()).toEqual(["a"]);
  await deployment.succeed(files("removed {\nfrom = stack.s"));
  expect(lab.objects()).toEqual([]);
});

test("a removed component whose module needs inputs is destroyed with its provider instance", async () => {
  const [east, west] = [new Lab(), new Lab()];
  const providers = `provider "lab" "at" {
for_each = { east = "${east.directory}", west = "${west.directory}" }\nconfig { directory = each.value }\n}\n`;
  const common = (key: string): string =>
    `for_each = toset(${key})\nsource = "./thing"\nproviders = { lab = provider.lab.at[each.key] }`;
  const component = (keys: string): string => `component "a" {\n${common(keys)}\ninputs = { name = each.key }\n}\n`;
  const deployment = new TestDeployment();
  await deployment.succeed(labStack(providers + component('["east", "west"]')));
  await deployment.succeed(
    labStack(`${providers}${component('["east"]')}removed {\nfrom = component.a[each.key]\n${common('["west"]')}\n}`),
  );
  expect([east.objects(), west.objects()]).toEqual([["east"], []]);
});

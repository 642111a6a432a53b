import { expect, test } from "vitest";
import type { Files } from "../support/temporary.js";
import { BUILTIN, echo, PROVIDERS, removed, stack, TestDeployment, typed } from "./support.js";

interface Row {
  readonly name: string;
  readonly main: string;
  readonly files?: Files;
  readonly inputs?: Readonly<Record<string, unknown>>;
  /** The line of main.tfcomponent.hcl, or the whole place. */
  readonly at: number | string;
  readonly says: string;
}

const module = (text: string): Files => ({ "m/main.tf": text });
const child = (text: string): Files => ({ "child/main.tfcomponent.hcl": text });
const requiring = (entry: string): Files => ({ "providers.tfcomponent.hcl": `required_providers {\n  ${entry}\n}\n` });
const call = (more = ""): string => `stack "s" {\n  source = "./child"\n  ${more}\n}\n`;
const PROVIDER_FILE = "providers.tfcomponent.hcl:2";

function rejects(phase: "load" | "plan", rows: readonly Row[]): void {
  test.each(rows)(`the ${phase} refuses $name`, async ({ main, files, inputs, at, says }) => {
    const { failed, errors } = await new TestDeployment().round(stack(main, files), { inputs });
    const place = typeof at === "number" ? `main.tfcomponent.hcl:${at}` : at;
    expect(errors.map((error) => error.split(" ")[0])).toEqual([place]);
    expect(errors[0]).toContain(says);
    expect(failed).toBe(phase);
  });
}

// biome-ignore format: one row a line
rejects("load", [
  { name: "a resource block", main: 'resource "a" "b" {}', at: 1, says: "Unsupported block type" },
  { name: "another language", main: "language = TFStack1999", at: 1, says: "TFStack2023" },
  { name: "a name in two files", main: echo("a"), files: { "z.tfcomponent.hcl": echo("a") }, at: "z.tfcomponent.hcl:1", says: "already declared" },
  { name: "a second required_providers", main: "", files: { "z.tfcomponent.hcl": "required_providers {}" }, at: "z.tfcomponent.hcl:1", says: "Only one" },
  { name: "a provider without a version", main: "", files: requiring('aws = { source = "hashicorp/aws" }'), at: PROVIDER_FILE, says: "needs a version" },
  { name: "a version of the built-in provider", main: "", files: requiring('terraform = { source = "terraform.io/builtin/terraform", version = "1.0.0" }'), at: PROVIDER_FILE, says: "no versions" },
  { name: "a provider that is not required", main: 'provider "aws" "main" {}', at: 1, says: "required_providers" },
  { name: "a provider that only the parent requires", main: call(), files: child('provider "terraform" "x" {}'), at: "child/main.tfcomponent.hcl:1", says: "required_providers" },
  { name: "count on a component", main: echo("a", "count = 1"), at: 4, says: 'no argument "count"' },
  { name: "providers on a stack", main: call(PROVIDERS), files: child(""), at: 3, says: 'no argument "providers"' },
  { name: "a variable without a type", main: 'variable "v" {}', at: 1, says: '"type"' },
  { name: "an output without a type", main: 'output "o" { value = 1 }', at: 1, says: '"type"' },
  { name: "nullable", main: typed("variable", "v", "string", "nullable = false"), at: 3, says: '"nullable"' },
  { name: "a default of the wrong type", main: typed("variable", "v", "number", 'default = "x"'), at: 3, says: "does not fit" },
  { name: "any", main: typed("variable", "v", "any"), at: 2, says: '"any"' },
  { name: "any inside a type", main: typed("variable", "v", "list(object({ a = optional(any) }))"), at: 2, says: '"any"' },
  { name: "a reference type of an unknown provider", main: typed("variable", "v", "map(providerconfig(aws))"), at: 2, says: "required_providers" },
  { name: "an ephemeral root output", main: typed("output", "o", "string", 'value = ""\nephemeral = true'), at: 1, says: "cannot be ephemeral" },
  { name: "a provider reference in a root output", main: typed("output", "o", "list(providerconfig(terraform))", "value = []"), at: 1, says: "provider reference" },
  { name: "a bare word as a source", main: echo("a", "", "m"), at: 2, says: "Invalid source address" },
  { name: "a computed source", main: echo("a", "", "${local.m}"), at: 2, says: "constant" },
  { name: "a source outside the bundle", main: echo("a", "", "../m"), at: 2, says: "outside the bundle" },
  { name: "a registry source without a version", main: echo("a", "", "acme/net/aws"), at: 2, says: '"version"' },
  { name: "a stack from a registry without a version", main: 'stack "s" { source = "acme/net" }', at: 1, says: '"version"' },
  { name: "a module's address of two parts", main: echo("a", 'version = "1.0.0"', "acme/net"), at: 2, says: "three parts" },
  { name: "a component without a source", main: 'component "a" {}', at: 1, says: '"source"' },
  { name: "a stack without a source", main: 'stack "s" {}', at: 1, says: '"source"' },
  { name: "an output without a value", main: typed("output", "o", "string"), at: 1, says: '"value"' },
  { name: "a provider's argument outside config", main: 'provider "terraform" "p" { region = "x" }', at: 1, says: '"region"' },
  { name: "required_providers inside a terraform block", main: "terraform {\nrequired_providers {}\n}", at: 1, says: "Unsupported block type" },
  { name: "a local in two files", main: "locals { l = 1 }", files: { "z.tfcomponent.hcl": "locals { l = 2 }" }, at: "z.tfcomponent.hcl:1", says: "already" },
  { name: "removing a declared stack", main: `removed {\nfrom = stack.s\nsource = "./child"\n}\n${call()}`, files: child(""), at: 1, says: "still declared" },
  { name: "a version of a local source", main: echo("a", 'version = "1.0.0"'), at: 4, says: "Only a source in a registry" },
  { name: "a version of a git source", main: echo("a", 'version = "1.0.0"', "git::https://example.test/m.git"), at: 4, says: "Only a source in a registry" },
  { name: "a missing stack directory", main: call(), at: 2, says: "does not exist" },
  { name: "a directory without a module", main: echo("a", "", "./m"), files: { "m/README": "" }, at: 2, says: "no .tf" },
  { name: "a provider block in a module", main: echo("a", "", "./m"), files: module('provider "terraform" {}'), at: "m/main.tf:1", says: "from the stack" },
  { name: "an action in a module", main: echo("a", "", "./m"), files: module('action "terraform_a" "b" {}'), at: "m/main.tf:1", says: "not support actions in a stack" },
  { name: "removing a declared component", main: removed("component.a") + echo("a", "for_each = {}"), at: 1, says: "still declared" },
  { name: "removing from an undeclared stack", main: removed("stack.s.component.a"), at: 1, says: 'no stack "s"' },
  { name: "removing a resource", main: removed("component.a.terraform_data.x"), at: 2, says: "Invalid removed address" },
  { name: "inputs of a removed component", main: removed("component.a", "inputs = {}"), at: 5, says: 'no "inputs"' },
]);

const secretSet = typed("variable", "v", "set(string)", 'default = ["a"]\nsensitive = true');
const ephemeral = typed("variable", "v", "string", 'default = "a"\nephemeral = true');
const checked = 'validation {\ncondition = var.v > 1\nerror_message = "Too small."\n}';
const local = (expression: string): string => `locals { l = ${expression} }\n`;
const assigning = (entries: string): string =>
  `component "a" {\n  source = "./echo"\n  providers = { ${entries} }\n}\n`;

// biome-ignore format: one row a line
rejects("plan", [
  { name: "an unassigned slot", main: assigning(""), at: 1, says: '"terraform"' },
  { name: "a slot that only a child module uses", main: 'component "a" { source = "./m" }', files: module('module "e" { source = "../echo" }'), at: 1, says: '"terraform"' },
  { name: "an undeclared provider", main: assigning("terraform = provider.terraform.mian"), at: 3, says: 'Did you mean "provider.terraform.main"' },
  { name: "a string for a provider", main: assigning('terraform = "provider.terraform.main"'), at: 3, says: '"string"' },
  { name: "null for a provider", main: assigning("terraform = null"), at: 3, says: "is null" },
  { name: "a look-alike of a provider reference", main: assigning('terraform = { address = "provider.terraform.main" }'), at: 3, says: '"object"' },
  { name: "a rebuilt provider reference", main: assigning("terraform = { for k, v in provider.terraform.main : k => v }"), at: 3, says: '"object"' },
  { name: "a look-alike for a reference variable", main: call('inputs = { p = { address = "provider.terraform.main" } }'), files: child(BUILTIN + typed("variable", "p", "providerconfig(terraform)")), at: 3, says: "configuration of terraform.io/builtin/terraform required" },
  { name: "a provider reference for a map", main: call("inputs = { p = provider.terraform.main }"), files: child(typed("variable", "p", "map(string)")), at: 3, says: "does not fit" },
  { name: "a provider reference for a module", main: echo("a", "inputs = { v = [provider.terraform.main] }", "./m"), files: module('variable "v" {}'), at: 4, says: "provider reference" },
  { name: "a missing provider key", main: `${assigning('terraform = provider.terraform.many["b"]')}provider "terraform" "many" { for_each = { a = 1 } }`, at: 3, says: "Invalid index" },
  { name: "a bad configuration of an unused provider", main: 'provider "terraform" "idle" {\nconfig { region = "x" }\n}', at: 2, says: '"region"' },
  { name: "a missing input", main: echo("a", "inputs = {}", "./m"), files: module('variable "v" {}'), at: 4, says: '"v"' },
  { name: "missing inputs", main: echo("a", "", "./m"), files: module('variable "v" {}'), at: 1, says: '"v"' },
  { name: "a missing input of a stack", main: call(), files: child(typed("variable", "v", "string")), at: 1, says: '"v"' },
  { name: "a stack's input of the wrong type", main: call("inputs = { v = [] }"), files: child(typed("variable", "v", "string")), at: 3, says: "string required" },
  { name: "an ephemeral value for a stack's plain variable", main: call("inputs = { v = var.v }") + ephemeral, files: child(typed("variable", "v", "string")), at: 3, says: "is ephemeral" },
  { name: "a failed validation in a child", main: call("inputs = { v = 1 }"), files: child(typed("variable", "v", "number", checked)), at: "child/main.tfcomponent.hcl:1", says: "Too small." },
  { name: "a failed validation in a module", main: echo("a", "inputs = { v = 1 }", "./m"), files: module(typed("variable", "v", "number", checked)), at: "m/main.tf:1", says: "Too small." },
  { name: "an unassigned alias", main: echo("a", "", "./m"), files: module('terraform {\nrequired_providers {\nterraform = { source = "terraform.io/builtin/terraform", configuration_aliases = [terraform.east] }\n}\n}'), at: 1, says: '"terraform.east"' },
  { name: "all instances of a provider for one slot", main: `${assigning("terraform = provider.terraform.many")}provider "terraform" "many" { for_each = { a = 1 } }`, at: 3, says: "needs one configuration" },
  { name: "a component that reads itself", main: echo("a", "inputs = { text = component.a.given }"), at: 1, says: "Cycle" },
  { name: "a provider that reads its own user", main: `${assigning('terraform = provider.terraform.p["plain"]')}provider "terraform" "p" { for_each = toset([component.a.given]) }`, at: 5, says: "Cycle" },
  { name: "a key that the component lacks", main: local('component.a["b"]') + echo("a", "for_each = { a = 1 }"), at: 1, says: "Invalid index" },
  { name: "an output that the stack lacks", main: local("stack.s.nothing") + call(), files: child(""), at: 1, says: '"nothing"' },
  { name: "a provider's for_each over a list", main: 'provider "terraform" "p" { for_each = ["a"] }', at: 1, says: "toset" },
  { name: "for_each over an ephemeral value", main: echo("a", "for_each = toset([var.v])") + ephemeral, at: 4, says: "ephemeral" },
  { name: "an input of the wrong type", main: echo("a", "inputs = { text = [] }"), at: 4, says: "string required" },
  { name: "inputs that are no object", main: echo("a", 'inputs = "text"'), at: 4, says: "must be an object" },
  { name: "an ephemeral value for a plain variable", main: echo("a", "inputs = { text = var.v }") + ephemeral, at: 4, says: "is ephemeral" },
  { name: "an ephemeral value in an output", main: typed("output", "o", "bool", "value = terraform.applying"), at: 3, says: "ephemeral" },
  { name: "terraform.workspace in a module", main: echo("a", "", "./m"), files: module('output "o" { value = terraform.workspace }'), at: "m/main.tf:1", says: "no workspace" },
  ...["path.module", "module.m", "count.index", "self.id", "terraform.workspace", "each.key", "var.nothing", "provider.terraform"].map((name) => ({ name, main: local(name), at: 1, says: "Invalid reference" })),
  { name: "a child that reads its parent", main: call() + local("1"), files: child('locals { x = local.l }'), at: "child/main.tfcomponent.hcl:1", says: "no local.l" },
  { name: "reading inside a child", main: local("stack.s.component.a") + call(), files: child(BUILTIN + echo("a", "", "../echo")), at: 1, says: "Unsupported attribute" },
  { name: "an unknown provider function", main: local("provider::terraform::nothing()"), at: 1, says: 'no function "nothing"' },
  { name: "a variable in depends_on", main: echo("a", "depends_on = [var.v]") + ephemeral, at: 4, says: "depends_on" },
  { name: "an output of the wrong type", main: typed("output", "o", "number", 'value = "x"'), at: 3, says: "number is required" },
  { name: "a cycle of locals", main: "locals {\na = local.b\nb = local.a\n}", at: 2, says: "Cycle" },
  { name: "a cycle through depends_on", main: echo("a", "depends_on = [component.b]") + echo("b", "depends_on = [component.a]"), at: 1, says: "Cycle" },
  { name: "a cycle through constant outputs", main: echo("a", "inputs = { text = component.b.given }") + echo("b", "inputs = { other = component.a.given }"), at: 1, says: "Cycle" },
  { name: "a stack that waits for its own reader", main: echo("a", "inputs = { text = stack.s.o }") + call("depends_on = [component.a]"), files: child(typed("output", "o", "string", 'value = ""')), at: 1, says: "Cycle" },
  { name: "a root variable without a value", main: typed("variable", "v", "string"), at: 1, says: "no default" },
  { name: "null for a required root variable", main: typed("variable", "v", "string"), inputs: { v: null }, at: 1, says: "no default" },
  { name: "a root input of the wrong type", main: typed("variable", "v", "number"), inputs: { v: [] }, at: "-", says: "number required" },
  { name: "a failed validation", main: typed("variable", "v", "number", checked), inputs: { v: 1 }, at: 1, says: "Too small." },
  { name: "for_each over a list", main: echo("a", 'for_each = ["a"]'), at: 4, says: "toset" },
  { name: "for_each over numbers", main: echo("a", "for_each = toset([1])"), at: 4, says: "must hold strings" },
  { name: "for_each over null", main: call("for_each = null"), files: child(""), at: 3, says: "is null" },
  { name: "for_each over a secret", main: echo("a", "for_each = var.v") + secretSet, at: 4, says: "sensitive" },
  { name: "an output that the component lacks", main: local("component.a.nothing") + echo("a"), at: 1, says: '"nothing"' },
  { name: "removing a key that is still produced", main: removed('component.a["k"]') + echo("a", "for_each = { k = 1 }"), at: 1, says: "also claims" },
  { name: "removing an instance twice", main: removed("component.a") + removed("component.a"), at: 7, says: "also claims" },
]);

test("a pass reports all of its errors, and stops the later ones", async () => {
  const main = local("var.nothing") + echo("a", "inputs = { text = [] }") + typed("variable", "unset", "string");
  const { errors } = await new TestDeployment().round(stack(main));
  expect(errors.map((error) => error.split(":")[1])).toEqual(["1 Invalid reference", "5 Invalid input"]);
});

test.each([
  { depth: 20, failed: undefined },
  { depth: 21, failed: "load" },
])("$depth levels of stacks: $failed", async ({ depth, failed }) => {
  const levels = Array.from({ length: depth + 1 }, (_, level) => [
    `${"s/".repeat(level)}main.tfcomponent.hcl`,
    level < depth ? 'stack "s" { source = "./s" }' : "",
  ]);
  expect((await new TestDeployment().round(Object.fromEntries(levels))).failed).toBe(failed);
});

test("every stack block of the twentieth level is an error", async () => {
  const { errors } = await new TestDeployment().round(
    stack('stack "a" { source = "./" }\nstack "b" { source = "./" }'),
  );
  expect(errors).toEqual([1, 2].map((line) => expect.stringMatching(`^main.tfcomponent.hcl:${line} .*nest 20 deep`)));
});

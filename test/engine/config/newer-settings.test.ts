// No CLI that the tests can install has these, so the answers come from OpenTofu 1.12's manual and Terraform's changelogs.
import { expect, test } from "vitest";
import { providerRequirements } from "../../../src/engine/config/requirements.js";
import { load, loaded } from "./helpers.js";

const language = (content: string): string => `language {\n${content}\n}\n`;
const compatible = (content: string): string => language(`compatible_with {\n${content}\n}`);
const requires = (entry: string): string => `terraform {\nrequired_providers {\ncloud = ${entry}\n}\n}\n`;
const variable = (content: string): string => `variable "v" {\n${content}\n}\n`;
const call = (name: string, value: string): string => `module "${name}" {\nsource = "./m"\nv = ${value}\n}\n`;

// biome-ignore format: one row a line
test.each<[string, ...string[]]>([
  [compatible('opentofu = ">= 1.12"\nother = anything.at.all') + language("edition = tofu2024\nexperiments = []")],
  [compatible('opentofu = "~> 1.13.0"')],
  [compatible('opentofu = ">= 1.15"'), "unsupported_language_version"],
  [compatible('opentofu = "soon"'), "invalid_version_constraint"],
  [language("edition = tofu2030"), "unsupported_feature"],
  [language('edition = "tofu2024"'), "invalid_language_edition"],
  [language("experiments = [new_thing]"), "unsupported_feature"],
  [language("editon = tofu2024"), "unexpected_argument"],
  [requires('{ source = "app.terraform.io/my_org/cloud" }')],
  [variable('default = "1.0"') + requires("var.v")],
  [variable('default = "1.0"\nconst = false') + requires("{ version = var.v }"), "invalid_const_variable", "invalid_static_value"],
  [variable('default = "1.0"\nsensitive = true') + requires("{ version = var.v }"), "invalid_required_provider"],
  [variable('default = "soon"') + requires("{ version = var.v }"), "invalid_version_constraint"],
  [variable('default = "a/b/c/d"') + requires("{ source = var.v }"), "invalid_provider_source"],
  [variable("") + requires("{ source = var.v }"), "missing_variable_value", "unknown_provider_source"],
  [requires("{ version = terraform_data.a.id }"), "dynamic_value_too_early"],
  [call("m", 'upper("a")')],
  [call("m", "terraform_data.a.id"), "dynamic_value_too_early"],
])("%s", async (source, ...codes) => {
  const { diagnostics } = await load({ "main.tf": source, "m/main.tf": variable("const = true") });
  expect(diagnostics.map(({ code }) => code)).toEqual(codes);
});

test("each call of a module has its own provider requirements", async () => {
  const module = `${variable("const = true")}locals { version = "~> \${length(var.v)}.0" }
${requires(`{ source = "\${var.v}/cloud", version = local.version }`)}resource "cloud_thing" "a" {}
provider "cloud" {}`;
  const configuration = await loaded({ "main.tf": call("a", '"one"') + call("b", '"three"'), "m/main.tf": module });
  const requirements = Array.from(providerRequirements(configuration), ([source, { constraints }]) => [
    source,
    constraints.map(({ text }) => text),
  ]);
  expect(requirements).toEqual([
    ["registry.opentofu.org/one/cloud", ["~> 3.0"]],
    ["registry.opentofu.org/three/cloud", ["~> 5.0"]],
  ]);
  const { resources } = configuration.root.children.get("b")?.module ?? {};
  expect(resources?.get("cloud_thing.a")?.providerSource).toBe("registry.opentofu.org/three/cloud");
});

test("both can be written in JSON", async () => {
  const file = {
    language: { compatible_with: { opentofu: ">= 1.12" }, edition: "tofu2024" },
    variable: { v: { default: "2.0" } },
    terraform: { required_providers: { cloud: { source: "one/cloud", version: `\${var.v}` } } },
  };
  const { root } = await loaded({ "main.tf.json": JSON.stringify(file) });
  expect(root.module.requiredProviders.get("cloud")?.version?.text).toBe("2.0");
});

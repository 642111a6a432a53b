import { expect, test } from "vitest";
import { checkDirectory } from "../../src/check/check.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";

interface Row {
  readonly name: string;
  /** Text is `main.tf`. */
  readonly files: string | Files;
  /** Each as `KIND FILE:LINE SUMMARY`. */
  readonly want: readonly string[];
}

const terraform = (body: string): string => `terraform {\n${body}\n}`;
const call = (source: string): string => `module "m" {\n source = "${source}"\n}`;
const resource = (body: string): string => `resource "acme_host" "a" {\n${body}\n}`;
const output = (value: string): string => `output "o" {\n value = ${value}\n}`;
const remoteState = (backend: string, config: string): string =>
  `data "terraform_remote_state" "r" {\n backend = "${backend}"\n config = ${config}\n}\nvariable "v" {}`;
const connecting = (settings: string, type = "remote-exec"): string =>
  resource(`connection {\n${settings}\nhost = self.ip\n}\nprovisioner "${type}" {}`);
const keyVariable = '\nvariable "key" { default = "~/.ssh/id.pub" }';

async function check({ files, want }: Row): Promise<void> {
  const { roots } = await checkDirectory(temporaryDirectory(typeof files === "string" ? { "main.tf": files } : files));
  const found = roots.map(({ findings }) => findings.map((f) => `${f.kind} ${f.file}:${f.line} ${f.summary}`));
  expect(found).toEqual([want]);
}

const feature = (line: number, what: string): string[] => [`refused main.tf:${line} Unsupported feature: ${what}`];
const refused = (line: number, summary: string): string[] => [`refused main.tf:${line} ${summary}`];

test.each<Row>([
  { name: "encryption", files: terraform("encryption {}"), want: ["note main.tf:2 The encryption block is ignored"] },
  { name: "a state store", files: terraform('state_store "s" {}'), want: feature(2, '"state_store" blocks') },
  { name: "experiments", files: terraform("experiments = [x]"), want: feature(2, "language experiments") },
  {
    name: "a later version",
    files: terraform('required_version = ">= 2.0"'),
    want: refused(2, "Unsupported language version"),
  },
  {
    name: "a legacy provider",
    files: terraform('required_providers {\na = { source = "-/a" }\n}'),
    want: feature(3, 'the provider namespace "-"'),
  },
  {
    name: "a move from a data source",
    files: "moved {\nfrom = data.a_b.c\nto = a_b.c\n}",
    want: ["note main.tf:1 Unsupported feature: moves between a data source and a resource"],
  },
  {
    name: "a withdrawn provisioner",
    files: resource('provisioner "chef" {}'),
    want: feature(2, 'the "chef" provisioner'),
  },
  {
    name: "a provisioner plugin",
    files: resource('provisioner "ansible" {}'),
    want: refused(2, 'Unsupported provisioner "ansible"'),
  },
  { name: "WinRM", files: connecting('type = "winrm"'), want: feature(3, "WinRM connections") },
  {
    name: "WinRM by a default",
    files: `${connecting("type = var.t")}\nvariable "t" { default = "winrm" }`,
    want: refused(3, "WinRM is not supported"),
  },
  {
    name: "each unsupported argument of a connection",
    files: connecting('target_platform = "windows"\nproxy_host = acme_proxy.p.ip', "file"),
    want: [...refused(3, "Unsupported connection"), ...refused(4, "Unsupported connection")],
  },
  {
    name: "a remote state backend",
    files: remoteState("consul", "{ bucket = var.v }"),
    want: refused(2, "Unsupported backend"),
  },
  {
    name: "an s3 argument beside unknown ones",
    files: remoteState("s3", "{ bucket = var.v, allowed_account_ids = [var.v] }"),
    want: refused(3, "Invalid backend configuration"),
  },
  {
    name: "an azurerm argument beside unknown ones",
    files: remoteState("azurerm", "{ key = var.v, use_msi = true }"),
    want: refused(3, "Invalid backend configuration"),
  },
  {
    name: "two shared files for s3",
    files: remoteState("s3", '{ bucket = var.v, shared_config_files = ["a", "b"] }'),
    want: refused(3, "Invalid backend configuration"),
  },
  {
    name: "a local state elsewhere",
    files: remoteState("local", '{ path = "/srv/a.tfstate" }'),
    want: refused(3, "Cannot read the remote state"),
  },
  ...[
    "s3::https://a.test/b/folder",
    "gcs::https://a.test/m.zip",
    "git::file:///m",
    "/srv/m",
    "https://a.test/m.tar.xz",
  ].map((source) => ({
    name: `the source ${source}`,
    files: call(source),
    want: refused(1, "Unsupported module source"),
  })),
  {
    name: "a file by a default",
    files: resource("key = file(var.key)") + keyVariable,
    want: refused(2, "File outside the bundle"),
  },
  {
    name: "a file in a nested block",
    files: resource('disk {\nhash = filesha256("/srv/a")\n}'),
    want: refused(3, "File outside the bundle"),
  },
  {
    name: "a template with unknown variables",
    files: output('templatefile("/srv/a", acme_host.a.tags)'),
    want: refused(2, "File outside the bundle"),
  },
  {
    name: "a file that a template reads",
    files: { "main.tf": output('templatefile("t", {})'), t: '%{ if fileexists("/srv/a") }%{ endif }' },
    want: refused(2, "File outside the bundle"),
  },
  {
    name: "a file in a branch that is taken",
    files: output('true ? fileset("/srv", "*") : []'),
    want: refused(2, "File outside the bundle"),
  },
  {
    name: "a constant file in a block without instances",
    files: resource('count = 0\nkey = file("/srv/a")'),
    want: refused(3, "File outside the bundle"),
  },
  {
    name: "an encoding",
    files: output('textencodebase64(acme_host.a.id, "IBM037")'),
    want: refused(2, "Unsupported encoding"),
  },
  {
    name: "a path that a caller passes",
    files: {
      "main.tf": 'module "m" {\nsource = "./m"\np = "/srv/a"\n}',
      "m/main.tf": `${output("file(var.p)")}\nvariable "p" {}`,
    },
    want: ["refused m/main.tf:2 File outside the bundle"],
  },
  {
    name: "a file in JSON syntax",
    files: { "main.tf.json": `{"resource": {"a_b": {"c": {"disk": [{"x": "\${file(\\"/srv/a\\")}"}]}}}}` },
    want: ["refused main.tf.json:1 File outside the bundle"],
  },
  {
    name: "what lies beside another refusal and a remote module",
    files: `${terraform('state_store "s" {}')}\n${call("acme/net/aws")}\n${remoteState("consul", "{}")}`,
    want: [
      ...feature(2, '"state_store" blocks'),
      ...refused(8, "Unsupported backend"),
      "unchecked main.tf:4 Remote module",
    ],
  },
  {
    name: "a fault in a module that is called twice, once",
    files: { "main.tf": `${call("./m")}\nmodule "n" { source = "./m" }`, "m/main.tf": output('file("/srv/a")') },
    want: ["refused m/main.tf:2 File outside the bundle"],
  },
])("refuses $name", check);

test.each<Row>([
  { name: "a syntax error", files: "locals {", want: ["invalid main.tf:1 Unclosed block"] },
  {
    name: "a syntax error in a module",
    files: { "main.tf": call("./m"), "m/a.tf": "locals {" },
    want: ["invalid m/a.tf:1 Unclosed block"],
  },
  { name: "a missing module", files: call("./gone"), want: ["invalid main.tf:1 Unavailable module"] },
  { name: "a source without ./", files: call("modules/net"), want: ["invalid main.tf:1 Invalid module source"] },
  {
    name: "an unknown function in a loop",
    files: output("[for x in acme_host.a : list(x)]"),
    want: ["invalid main.tf:2 Call to unknown function"],
  },
  {
    name: "an undeclared variable",
    files: resource("a = var.gone"),
    want: ["invalid main.tf:2 Reference to undeclared value"],
  },
  {
    name: "an undeclared variable that only an element would read",
    files: resource('dynamic "b" {\nfor_each = []\ncontent { a = var.gone }\n}'),
    want: ["note main.tf:4 Reference to undeclared value"],
  },
  { name: "a cycle", files: "locals {\na = local.b\nb = local.a\n}", want: ["invalid main.tf:2 Cycle"] },
  {
    name: "a bad lock file",
    files: { "main.tf": "", ".terraform.lock.hcl": 'provider "a.b/c/d" {\nversion = "x"\n}' },
    want: ["invalid .terraform.lock.hcl:2 Invalid lock file"],
  },
  {
    name: "an import of an instance without a resource",
    files: 'import {\nto = a_b.c[0]\nid = "1"\n}',
    want: ["invalid main.tf:1 Import target is not declared"],
  },
])("calls $name invalid", check);

test.each<Row>([
  { name: "a backend", files: terraform('backend "gcs" {}'), want: ["note main.tf:2 The backend block is ignored"] },
  {
    name: "a file in try",
    files: output('try(file("/srv/a"), "")'),
    want: ["refused main.tf:2 File outside the bundle"],
  },
  {
    name: "a file in a branch not taken",
    files: output('false ? file("/srv/a") : ""'),
    want: ["note main.tf:2 File outside the bundle"],
  },
  {
    name: "a default file without instances",
    files: resource("count = 0\nkey = file(var.key)") + keyVariable,
    want: ["note main.tf:3 File outside the bundle"],
  },
  {
    name: "a module that is switched off",
    files: {
      "main.tf": 'module "m" {\nsource = "./m"\nfor_each = {}\n}',
      "m/main.tf": output("file(var.key)") + keyVariable,
    },
    want: ["note m/main.tf:2 File outside the bundle"],
  },
  {
    name: "a source that needs a value",
    files: `${call(`./\${var.v}`)}\nvariable "v" {}`,
    want: ["unchecked main.tf:2 Unknown module"],
  },
  {
    name: "an import into a remote module",
    files: `${call("a/b/c")}\nimport {\nto = module.m.a_b.c\nid = "1"\n}`,
    want: ["unchecked main.tf:1 Remote module"],
  },
  {
    name: "what only tests use",
    files: { "main.tf": "", "a.tftest.hcl": 'run "r" {\nskip_cleanup = true\n}' },
    want: ['note a.tftest.hcl:2 Unsupported feature: "skip_cleanup" in run blocks'],
  },
])("only mentions $name", check);

test.each<Omit<Row, "want">>([
  { name: "a variable without a value", files: `${output("file(var.v)")}\nvariable "v" {}` },
  {
    name: "a default that a variable file replaces",
    files: { "main.tf": output("file(var.key)") + keyVariable, "terraform.tfvars": 'key = "id.pub"' },
  },
  { name: "a file that a build makes", files: output(`filebase64sha256("\${path.module}/build/a.zip")`) },
  { name: "an absolute path into the module", files: output('fileset(abspath(path.root), "*")') },
  {
    name: "a file that an override replaces",
    files: { "main.tf": resource('a = file("/srv/a")'), "override.tf": resource('a = "b"') },
  },
  {
    name: "an action and its trigger",
    files: `action "a_b" "c" {}\n${resource("lifecycle {\naction_trigger {\nevents = [after_create]\nactions = [action.a_b.c]\n}\n}")}`,
  },
  { name: "a file that a .tofu file hides", files: { "main.tf": 'list "a_b" "c" {}', "main.tofu": "" } },
  { name: "a provider's function", files: output("provider::aws::arn_parse(1)") },
  {
    name: "an iterator named local",
    files: resource('dynamic "local" {\nfor_each = []\ncontent { a = local.value }\n}'),
  },
  {
    name: "a connection argument that is null",
    files: `${connecting("certificate = var.c")}\nvariable "c" { default = null }`,
  },
  { name: "a connection of unknown type", files: `${connecting("type = var.c")}\nvariable "c" {}` },
  { name: "a connection that no provisioner uses", files: connecting('proxy_host = "p"', "local-exec") },
  {
    name: "an s3 state with unknown arguments",
    files: remoteState("s3", "{ bucket = var.v, key = var.v, encrypt = var.v }"),
  },
  { name: "an http state whose address is in the environment", files: remoteState("http", "{}") },
  { name: "a local state that is not there yet", files: remoteState("local", '{ path = "a.tfstate" }') },
  { name: "a version that only Terraform meets", files: terraform('required_version = ">= 1.14"') },
  { name: "a query file", files: { "main.tf": "", "a.tfquery.hcl": 'list "a_b" "c" { provider = a }' } },
  { name: "an import whose block can be generated", files: 'import {\nto = a_b.c\nid = "1"\n}' },
])("accepts $name", (row) => check({ ...row, want: [] }));

test.each<{ name: string; files: Files; want: string[] }>([
  {
    name: "a stack that embeds itself",
    files: { "a.tfcomponent.hcl": 'stack "s" { source = "./" }' },
    want: ["invalid", "mistake", "endless_recursion"],
  },
  {
    name: "deep nesting",
    files: { "main.tf": output(`${"[".repeat(600)}${"]".repeat(600)}`) },
    want: ["refused", "limit", "nesting_too_deep"],
  },
  {
    name: "an encrypted local state",
    files: { "main.tf": remoteState("local", '{ path = "a.json" }'), "a.json": '{"encrypted_data": ""}' },
    want: ["refused", "limit", "unsupported_remote_state"],
  },
  {
    name: "a source whose own text sounds like a mistake",
    files: { "main.tf": call("git::https://example.com/a?has three parts=1") },
    want: ["refused", "limit", "unsupported_module_source"],
  },
  {
    name: "a backend block",
    files: { "main.tf": terraform('backend "s3" {}') },
    want: ["note", "limit", "backend_block_ignored"],
  },
])("judges $name by its code", async ({ files, want }) => {
  const { roots } = await checkDirectory(temporaryDirectory(files));
  const findings = roots.flatMap((root) => root.findings);
  expect(findings.map(({ kind, category, code }) => [kind, category, code])).toEqual([want]);
});

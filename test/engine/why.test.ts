import { expect, test } from "vitest";
import { Project } from "./providers/project.js";
import { planned } from "./why.js";

const data = (name: string, body: string) => `resource "terraform_data" "${name}" {\n${body}\n}\n`;

test("a replacement is followed through a module and a local to the variable that changed, and to no other", async () => {
  const main = `variable "release" {}
variable "team" { default = "ops" }
locals {
  images = { a = "ami-1", b = "ami-2" }
  image  = "\${var.team}/\${local.images[var.release]}"
}
module "app" {
  source   = "./app"
  for_each = { web = { image = local.image, team = var.team } }
  settings = each.value
}`;
  const files = (release: string) => ({
    "app/main.tf": `variable "settings" {}\n${data("server", "triggers_replace = var.settings.image\ninput = var.settings.team")}`,
    "terraform.tfvars": `\nrelease = "${release}"`,
  });
  const ask = await planned(main, main, { was: { files: files("a") }, files: files("b") });
  const { steps, outline } = await ask('module.app["web"].terraform_data.server');
  expect(outline).toEqual([
    'change module.app["web"].terraform_data.server',
    ' attribute module.app["web"].terraform_data.server.triggers_replace',
    '  input module.app["web"].var.settings.image',
    "   instances module.app.for_each.web.image",
    "    local local.image",
    "     variable var.release",
  ]);
  expect(steps[0]).toMatchObject({ text: "It must be replaced.", file: "app/main.tf", line: 2 });
  expect(steps[1]).toMatchObject({
    text: "It cannot be changed in place.",
    before: '"ops/ami-1"',
    after: '"ops/ami-2"',
    line: 3,
  });
  expect(steps[4]).toMatchObject({ file: "main.tf", line: 5, source: '"${var.team}/${local.images[var.release]}"' });
  expect(steps[5]).toMatchObject({
    before: '"a"',
    after: '"b"',
    text: "It is set in the file terraform.tfvars.",
    file: "terraform.tfvars",
    line: 2,
  });
});

/** Every local changes, so the outline shows which of them an expression is said to depend on. */
test.each([
  ["true ? local.a : local.b", ["local.a"]],
  ['local.a == "a2" ? "x" : local.b', ["local.a"]],
  ["{ p = local.a, q = local.b }.q", ["local.b"]],
  ["[local.a, local.b][1 - 1]", ["local.a"]],
  ["merge({ p = local.a, q = local.c }, { p = local.b }).p", ["local.b"]],
  ['lookup({ p = local.a }, "q", local.b)', ["local.b"]],
  ['lookup({ p = local.a, q = local.c }, "p", local.b)', ["local.a"]],
  ["concat([local.a], [local.b, local.c])[2]", ["local.c"]],
  ["element([local.a, local.b], 3)", ["local.b"]],
  ["try(local.map.none, local.b, local.c)", ["local.b"]],
  ["coalesce(null, local.a, local.b)", ["local.a"]],
  ["{ for k, v in local.map : upper(k) => v.x }.Q", ["local.map.q.x"]],
  ['join("", [for k, v in local.map : v.x if k == "p"])', ["local.map.p.x"]],
  ['join("", local.list[*].x)', ["local.list[0].x", "local.list[1].x"]],
  ['"${length(local.list)}${local.a}"', ["local.a"]],
  ['"%{ for v in [local.a] }${v}%{ endfor }"', ["local.a"]],
  ['local.a == "a2" || local.b == "b"', ["local.a"]],
])("%s depends on %j", async (expression, wanted) => {
  const source = (n: number) => `locals {
    a = "a${n}"
    b = "b${n}"
    c = "c${n}"
    map = { p = { x = "px${n}", y = "py${n}" }, q = { x = "qx${n}", y = "qy${n}" } }
    list = [{ x = "0x${n}", y = "0y${n}" }, { x = "1x${n}", y = "1y${n}" }]
  }\n${data("it", `input = ${expression}`)}`;
  const { outline } = await (await planned(source(1), source(2)))("terraform_data.it.input");
  expect(outline).toEqual(["attribute terraform_data.it.input", ...wanted.map((name) => ` configuration ${name}`)]);
});

test("an edit is placed on its own line, and its neighbours are not blamed", async () => {
  const source = (size: string) => `${data("base", "")}locals {
  all = {
    id   = terraform_data.base.id
    size = "${size}"
  }
}\n${data("it", 'input = "${local.all.id}${local.all.size}"')}`;
  const { steps, outline } = await (await planned(source("s"), source("l")))("terraform_data.it");
  expect(outline).toEqual([
    "change terraform_data.it",
    " attribute terraform_data.it.input",
    "  configuration local.all.size",
  ]);
  expect(steps[2]).toMatchObject({ line: 7, before: '"s"', after: '"l"', text: "It is new or edited here." });
});

test("an unknown value leads to the object that is replaced, and on to why it is", async () => {
  const files = {
    "net/main.tf": `variable "cidr" {}\n${data("vpc", "count = 2\ntriggers_replace = count.index == 1 ? var.cidr : 0")}output "ids" { value = terraform_data.vpc[*].id }`,
  };
  const source = (cidr: string) =>
    `module "net" {\nsource = "./net"\ncidr = "${cidr}"\n}\n${data("app", 'input = join(",", module.net.ids)')}output "all" { value = terraform_data.app.output }`;
  const ask = await planned(source("a"), source("b"), { files });
  const { steps, outline } = await ask("terraform_data.app.input");
  expect(outline).toEqual([
    "attribute terraform_data.app.input",
    " output module.net.ids",
    "  computed module.net.terraform_data.vpc[1].id",
    "   change module.net.terraform_data.vpc[1]",
    "    attribute module.net.terraform_data.vpc[1].triggers_replace",
    "     configuration module.net.var.cidr",
  ]);
  expect(steps[2]).toMatchObject({
    after: "(known after apply)",
    text: "The provider computes it when the object is replaced.",
  });
  expect((await ask("output.all")).outline.slice(0, 3)).toEqual([
    "output output.all",
    " computed terraform_data.app.output",
    "  change terraform_data.app",
  ]);
});

test("with nothing to compare with, an unknown value has only its unknown causes, and a known one all", async () => {
  const ask = await planned(
    undefined,
    `variable "v" { default = 1 }\n${data("a", "")}${data("b", 'count = 1\ninput = { u = "${var.v}${terraform_data.a.id}${uuid()}", k = var.v + count.index }')}`,
  );
  expect((await ask("terraform_data.b[0].input.u")).outline).toEqual([
    "attribute terraform_data.b[0].input.u",
    " computed terraform_data.a.id",
    "  change terraform_data.a",
    "   state terraform_data.a",
    " function uuid()",
  ]);
  const known = await ask("terraform_data.b.input.k");
  expect(known.outline.slice(1)).toEqual([" variable var.v", " context count.index"]);
  expect(known.steps[1]?.text).toBe("It has its default.");
});

test("a file that changed is the cause where nothing else did", async () => {
  const source = data("it", 'input = file("a.txt")');
  const ask = await planned(source, source, { was: { files: { "a.txt": "1" } }, files: { "a.txt": "2" } });
  expect((await ask("terraform_data.it.input")).outline).toEqual(["attribute terraform_data.it.input", " file file()"]);
});

test("instances come and go with count, for_each and their blocks", async () => {
  const files = { "m/main.tf": data("in", "") };
  const source = (count: number, names: string, more: string) => `variable "n" { default = ${count} }
    locals { names = ${names} }
    ${data("counted", "count = var.n")}${data("keyed", "for_each = toset(local.names)")}
    module "m" {\nsource = "./m"\nfor_each = { for name in local.names : name => 1 }\n}\n${more}`;
  const removed = "removed {\nfrom = terraform_data.kept\nlifecycle { destroy = false }\n}\n";
  const ask = await planned(
    source(2, '["a", "b"]', data("old", "") + data("kept", "")),
    source(1, '["a", "c"]', data("new", "") + removed),
    { files },
  );
  const causes = async (address: string) => (await ask(address)).outline.slice(1);
  expect(await causes("terraform_data.counted")).toEqual([
    " configuration terraform_data.counted",
    "  instances terraform_data.counted.count",
    "   variable var.n",
  ]);
  expect(await causes('terraform_data.keyed["c"]')).toEqual([
    " instances terraform_data.keyed.for_each",
    "  configuration local.names",
  ]);
  expect(await causes('module.m["b"].terraform_data.in')).toEqual([
    " configuration module.m",
    "  instances module.m.for_each.b",
    "   configuration local.names[1]",
  ]);
  expect((await causes('module.m["c"].terraform_data.in')).at(-1)).toBe("  configuration local.names[1]");
  expect((await ask("terraform_data.old")).steps[1]?.text).toBe("The block is not in the configuration.");
  expect((await ask("terraform_data.new")).steps[1]?.text).toBe("The block is new.");
  expect((await ask("terraform_data.kept")).steps[2]).toMatchObject({
    subject: "removed",
    text: "It has destroy = false.",
  });
  expect((await ask('terraform_data.keyed["a"]')).steps).toMatchObject([{ text: "The plan does not change it." }]);
});

test("a replacement may be asked for, triggered, or due to a taint", async () => {
  const project = new Project();
  const source = (version: number) =>
    data("version", `input = ${version}`) +
    data("follower", "lifecycle { replace_triggered_by = [terraform_data.version.input] }") +
    data("asked", "") +
    data("broken", "");
  const between = () => project.rewrite("terraform_data.broken", { tainted: true });
  const ask = await planned(source(1), source(2), { project, between, replace: ["terraform_data.asked"] });
  expect((await ask("terraform_data.follower")).outline.slice(1)).toEqual([
    " trigger replace_triggered_by",
    "  configuration terraform_data.version.input",
  ]);
  expect((await ask("terraform_data.asked")).outline.slice(1)).toEqual([" request -replace"]);
  expect((await ask("terraform_data.broken")).outline.slice(1)).toEqual([" tainted terraform_data.broken"]);
  const destroyed = await planned(source(1), source(1), { mode: "destroy" });
  expect((await destroyed("terraform_data.asked")).outline.slice(1)).toEqual([" request -destroy"]);
});

test("a data source that waits for the apply leads to what it waits for", async () => {
  const read = (name: string, body: string) =>
    `data "terraform_remote_state" "${name}" {\nbackend = "local"\n${body}\n}\n`;
  const source =
    data("a", "") +
    read("unknown", "config = { path = terraform_data.a.id }") +
    read("later", "depends_on = [terraform_data.a]") +
    data("b", "input = data.terraform_remote_state.unknown.outputs");
  const ask = await planned(undefined, source);
  expect((await ask("terraform_data.b.input")).outline.slice(1, 5)).toEqual([
    " data data.terraform_remote_state.unknown.outputs",
    "  change data.terraform_remote_state.unknown",
    "   attribute data.terraform_remote_state.unknown.config",
    "    computed terraform_data.a.id",
  ]);
  expect((await ask("data.terraform_remote_state.later")).outline[1]).toBe(" change terraform_data.a");
});

test("a deferred block leads to what makes its instances unknown", async () => {
  const ask = await planned(undefined, data("a", "") + data("b", "for_each = toset([terraform_data.a.id])"), {
    deferral: "allowed",
  });
  expect((await ask("terraform_data.b[*]")).outline.slice(0, 3)).toEqual([
    "change terraform_data.b[*]",
    " instances terraform_data.b.for_each",
    "  computed terraform_data.a.id",
  ]);
});

test("nothing of a secret is told: no value, key, branch or source, and not whether it changed", async () => {
  const source = (password: string, n: number) => `
variable "password" {
  sensitive = true
  default   = "${password}"
}
variable "hosts" {
  sensitive = true
  default   = { hush-key-${n} = 1 }
}
locals {
  word    = "hush-word-${n}"
  left    = "left"
  right   = "right"
  wrapped = sensitive(local.word)
  open    = nonsensitive(var.password)
  picked  = nonsensitive(startswith(var.password, "hush-a")) ? local.left : local.right
  mixed   = [sensitive("hush-beside"), "n${n}"][1]
  unused  = true ? "n${n}" : "hush-untaken" # hush-comment
  copied  = "hush-by-its-text-${n}"
}
${data("it", "input = { w = local.wrapped, o = length(local.open) > 0 ? null : 1, p = sensitive(local.picked), h = var.hosts, m = local.mixed, u = local.unused }")}
${data("copy", `input = length(local.copied) + ${n}`)}
output "o" {\nvalue = local.word\nsensitive = true\n}`;
  const addresses = [
    "terraform_data.it",
    "terraform_data.it.input.o",
    "terraform_data.it.input.p",
    "terraform_data.it.input.h.hush-key-2",
    "terraform_data.it.input.h.other",
    "terraform_data.it.output",
    "output.o",
  ];
  const secrets = ["hush-by-its-text-1", "hush-by-its-text-2"];
  const answers = async (was: string, is: string) => {
    const ask = await planned(source(was, 1), source(is, 2));
    const all = [];
    for (const address of [...addresses, "terraform_data.copy"]) all.push(await ask(address, { secrets }));
    return { ask, all };
  };
  const { ask, all } = await answers("hush-a1", "hush-a2");
  expect(JSON.stringify(all)).not.toMatch(/hush/);
  expect(all.map(({ error }) => error).filter(Boolean)).toEqual([]);
  expect(all[0]?.outline).toContain("  variable var.hosts");
  expect(all[0]?.steps.find(({ subject }) => subject === "local.unused")?.source).toBe('true ? "n2" : …');
  expect(all[3]).toEqual(all[4]);
  expect((await answers("hush-b", "hush-b")).all).toEqual(all);
  expect((await ask("terraform_data.it.input.w", { reveal: true })).steps.at(-1)).toMatchObject({
    subject: "local.word",
    before: '"hush-word-1"',
    after: '"hush-word-2"',
  });
});

test("a chain is bounded, and names a shared cause once", async () => {
  const source = (n: number) => {
    const links = Array.from({ length: 100 }, (_, index) => `l${index + 1} = max(local.l${index}, local.l${index})`);
    return `locals {\nl0 = ${n}\n${links.join("\n")}\nwide = [for i in range(500) : i + local.l0]\n}\n${data("deep", "input = local.l100")}${data("wide", "input = local.wide")}`;
  };
  const ask = await planned(source(1), source(2));
  const [deep, wide] = [await ask("terraform_data.deep"), await ask("terraform_data.wide")];
  expect([deep.truncated, wide.truncated]).toEqual([true, true]);
  expect(deep.steps).toHaveLength(61);
  expect(wide.steps.length).toBeLessThan(100);
  expect(wide.outline.filter((line) => line.includes("configuration local.l0"))).toHaveLength(1);
});

test.each([
  ["terraform_data.wbe", 'The plan has no terraform_data.wbe. Did you mean "terraform_data.web"?'],
  ["terraform_data.web[3]", "The plan has no terraform_data.web[3]."],
  ["terraform_data.web.inptu", 'terraform_data.web has no "inptu". Did you mean "input"?'],
  ["terraform_data.web.input.b", 'terraform_data.web has no "input.b".'],
  ["output.none", 'The plan has no output "none".'],
  ["local.a", "The console gives the value of local.a."],
  ["module.m", "An address looks like"],
  ["1 +", "An address looks like"],
])("the address %s is refused", async (address, message) => {
  const ask = await planned(undefined, data("web", "input = { a = 1 }"));
  expect((await ask(address)).error).toContain(message);
});

import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { writeGeneratedFile } from "../../../src/engine/plan/generate/write.js";
import { factoryOf, mirroredExecutable } from "../../providers/support.js";
import { query, startPostgres } from "../../support/postgres.js";
import { installPickyProvider, PICKY_ADDRESS, pickyHeader } from "../../support/provider/picky.js";
import { tool } from "../../support/toolchain.js";
import { labProject, thing } from "./lab-project.js";
import { type Outcome, Project } from "./project.js";

const picky = new Map([[PICKY_ADDRESS, await factoryOf(PICKY_ADDRESS, installPickyProvider())]]);
const generating = { generateConfig: true, planOnly: true };
const SECRET = "correct-horse";

function importing(to: string, id: string, more = ""): string {
  return `import {\n  to = ${to}\n  id = "${id}"\n${more}\n}\n`;
}

function fileOf({ plan }: Outcome): string {
  return [...writeGeneratedFile(plan?.generated ?? [])].join("");
}

/** Gives the generated file, once a plan with it has imported the objects and changed nothing. */
async function roundTrip(project: Project, source: string): Promise<string> {
  const first = await project.apply(source, generating);
  const file = fileOf(first);
  expect([first.actions, first.messages], file).toEqual([{}, ""]);
  const second = await project.apply(source, { files: { "generated.tf": file }, planOnly: true });
  expect(second.actions, file).toEqual({});
  expect(second.plan?.changes.filter(({ importing }) => importing).length).toBe(first.plan?.generated?.length);
  return file;
}

function generateFor(server: object, more = ""): Promise<string> {
  return roundTrip(new Project(picky), pickyHeader({ a: server }) + importing("picky_server.a", "a") + more);
}

test("leaves out what conflicts, what is refused and what is the default, and keeps a needed false", async () => {
  expect(await generateFor({ zone: "west", zone_id: "z1", enabled: false, arn: "arn:a" })).toContain(
    'resource "picky_server" "a" {\n  enabled = false\n  name    = "a"\n  zone    = "west"\n}\n',
  );
  expect(await generateFor({ enabled: true, weight: 3 })).toContain('{\n  name   = "a"\n  weight = 3\n}\n');
});

test("starts from the provider's own suggestion", async () => {
  expect(await generateFor({ kind: "modern", zone: "west", zone_id: "z1" })).toMatch(/"a"\n {2}zone_id = "z1"/);
});

test("strings stay text, and OpenTofu finds nothing to format", async () => {
  const texts = ["${a}", "$${a}", "$$${a}", "%{ if a }", "%%{a}", 'a\n"b"\\n\r\t', "\u0000\u2028\u{1F600}", "$", ""];
  const keys = ["for", "null", "odd key", "a.b", "1", "${a}", "__proto__", ""];
  const file = await generateFor({
    note: texts.join(" "),
    count: "2",
    tags: Object.fromEntries(keys.map((key, index) => [key, texts[index]])),
    anything: { value: { a: ["x"], b: { c: -1.5 } }, type: ["object", { a: ["set", "string"], b: ["map", "number"] }] },
    alias: { "x y": { name: "x" } },
  });
  expect(file).toContain('_ {\n    count = "2"\n  }');
  expect(execFileSync(tool("tofu"), ["fmt", "-"], { input: file, encoding: "utf8" })).toBe(file);
});

test.each([
  { name: "an optional secret", server: { token: SECRET }, ignored: "token", want: "# token is left out: sensitive" },
  { name: "a needed secret", server: { kind: "vault", token: SECRET }, ignored: "token", want: "token = uuid()" },
  { name: "a copy of a short secret", server: { token: "horse", note: "horse" }, ignored: "note, token" },
  { name: "a copy of its own secret", server: { token: SECRET, note: `pw=${SECRET}` }, ignored: "note, token" },
  {
    name: "one in a list of blocks",
    server: { disk: [{ name: "a" }, { name: "b", key: SECRET }] },
    ignored: "disk[1].key",
  },
  {
    name: "one in a set of blocks",
    server: { user: [{ name: "u", key: SECRET }] },
    ignored: "user",
    want: 'name = "u"',
  },
  { name: "one in a map of blocks", server: { alias: { a: { name: "a", key: SECRET } } }, ignored: 'alias["a"].key' },
  {
    name: "a variable's in a map",
    server: { tags: { a: "open", b: "battery-staple" } },
    ignored: 'tags["b"]',
    want: "open",
  },
  { name: "a variable's in a key", server: { tags: { "battery-staple": "x" } }, ignored: "tags" },
  { name: "a variable's in base64", server: { note: btoa("battery-staple") }, ignored: "note" },
])("withholds $name, and keeps it from being cleared", async ({ server, ignored, want = "" }) => {
  const file = await generateFor(server, 'variable "v" {\ndefault = "battery-staple"\nsensitive = true\n}');
  expect(file).toContain(`ignore_changes = [${ignored}]`);
  expect(file).toContain(want);
  expect(file).not.toMatch(/horse|battery|YmF0dGVy/);
});

test("keeps a value that the provider no longer takes, instead of replacing the object", async () => {
  expect(await generateFor({ image: "old" })).toContain("ignore_changes = [image]");
});

test("still writes a block that the provider refuses, and gives its reason", async () => {
  const source = pickyHeader({ a: { kind: "broken" } }) + importing("picky_server.a", "a");
  const outcome = await new Project(picky).apply(source, generating);
  expect(outcome.messages).toContain("accepts no block that could be generated for picky_server.a:\n- It is broken");
  expect(fileOf(outcome)).toMatch(/# The provider refuses this block[^}]*kind\s+= "broken"/);
});

test("says so when no block can leave the object as it is", async () => {
  const source = pickyHeader({ a: { kind: "stuck", image: "other" } }) + importing("picky_server.a", "a");
  const outcome = await new Project(picky).apply(source, generating);
  expect(outcome.actions).toEqual({ "picky_server.a": "delete-then-create" });
  expect(outcome.messages).toContain(
    "plans a replacement of picky_server.a for any block that could be generated, because of image",
  );
  expect(fileOf(outcome)).toContain("this block REPLACES the object");
});

test("writes nested attributes, and uses the import's provider", async () => {
  const { lab, project } = await labProject();
  const header = `${lab.header()}provider "lab" {\nalias = "b"\ndirectory = "${lab.directory}"\n}\n`;
  await project.apply(`${header}${thing("a", 'value = "v"')}
    resource "lab_nested" "n" {
      name      = "n"
      endpoint  = { name = "e", number = 1 }
      port_list = [{ name = "l", key = "${SECRET}" }]
      port_set  = [{ name = "s", key = "${SECRET}" }]
      port_map  = { k = { name = "m" } }
      rule {
        name = "r"
        match { field = "f" }
      }
      settings { name = "s" }
    }`);
  project.state = new Project().state;
  const file = await roundTrip(
    project,
    header + importing("lab_thing.a", "a", "provider = lab.b") + importing("lab_nested.n", "n"),
  );
  expect(file).toContain("provider = lab.b");
  expect(file).toContain("ignore_changes = [port_list[0].key, port_set]");
  expect(file).not.toContain(SECRET);
});

test.each([
  { name: "an instance with a key", to: 'picky_server.a["x"]', more: "" },
  { name: "an import with for_each", to: "picky_server.a", more: 'for_each = ["a"]' },
])("generates nothing for $name", async ({ to, more }) => {
  const { failed, messages } = await new Project(picky).run(
    pickyHeader({ a: {} }) + importing(to, "a", more),
    generating,
  );
  expect([failed, messages]).toEqual(["plan", expect.stringContaining("none is generated in a module, or for count")]);
});

test("does not take a stored object whose block is gone for a new one", async () => {
  const project = new Project(picky);
  const source = pickyHeader({ a: { note: "kept" } }) + importing("picky_server.a", "a");
  await project.apply(source, { files: { "generated.tf": await roundTrip(project, source) } });
  expect((await project.run(source, generating)).messages).toContain("is in the state already");
  expect((await project.run(source)).messages).toContain("plan with -generate-config-out");
  expect(project.objects()).toEqual(["picky_server.a"]);
});

async function realProject(...names: readonly string[]): Promise<Project> {
  const entries = names.map(async (name) => {
    const address = `registry.opentofu.org/hashicorp/${name}`;
    return [address, await factoryOf(address, mirroredExecutable(name))] as const;
  });
  return new Project(new Map(await Promise.all(entries)));
}

test("generates for the random and time providers", async () => {
  const imports = {
    random_password: SECRET,
    random_string: "abc",
    random_id: "p-9hUg",
    random_integer: "3,0,9",
    random_uuid: "aabbccdd-eeff-0011-2233-445566778899",
    time_static: "2020-02-12T06:36:13Z",
    time_offset: "2020-02-12T06:36:13Z,0,0,7,0,0,0",
    time_sleep: "1ms,",
  };
  const source = Object.entries(imports).map(([type, id]) => importing(`${type}.a`, id));
  const file = await roundTrip(await realProject("random", "time"), source.join(""));
  expect(file).toMatch(/min\s+= 0/);
  expect(file).not.toContain(SECRET);
});

test("generates for the postgresql provider, on the legacy SDK", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const url = await postgres.createDatabase();
  const { username, password, port, pathname } = new URL(url);
  await query(url, `create role app login password '${SECRET}' connection limit 0 noinherit; create schema app`);
  const database = pathname.slice(1);
  const header = `provider "postgresql" {
    host     = "127.0.0.1"
    port     = ${port}
    username = "${username}"
    password = "${password}"
    database = "${database}"
    sslmode  = "disable"
  }\n`;
  const imports = importing("postgresql_role.app", "app") + importing("postgresql_schema.app", `${database}.app`);
  const file = await roundTrip(await realProject("postgresql"), header + imports);
  expect(file).toMatch(/connection_limit\s+= 0[^}]*inherit\s+= false[^}]*login\s+= true/);
  expect(file).not.toMatch(/SCRAM|md5|horse/);
});

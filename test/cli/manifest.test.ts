// plinth.yaml: how it is read, and what the commands take from it.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { findManifest, type Manifest } from "../../src/cli/repository/manifest.js";
import { ENTRY_KEYS, NAME_PATTERN, WORKSPACE_NAME } from "../../src/cli/repository/manifest-parser.js";
import { Name, NamePatterns } from "../../src/service/api/schemas/common.js";
import { type Plinth, projectDirectory, startPlinth } from "../support/plinth.js";
import { temporaryDirectory } from "../support/temporary.js";
import { Checkout } from "./checkout.js";

const schema = JSON.parse(readFileSync(join(projectDirectory, "openapi/plinth-yaml.schema.json"), "utf8"));
const fitsSchema = new Ajv({ allowUnionTypes: true }).compile(schema);

const FULL = `# Ours.
workspaces:
  007:
    directory: ./live/app/
    varFiles: &files [prod.tfvars, ../../common.tfvars]
    watch: ["policies/**/*.json", scripts/]
    shareOutputsWith: [web-*]
    terraformWorkspace: prod
    backendConfig: [backend.hcl, key=a/b]
  top:
    directory: .
    varFiles:
  again: { directory: live/app, varFiles: *files }
`;

function read(content: string | Buffer): Promise<Manifest | undefined> {
  const files = { "live/app/prod.tfvars": "", "common.tfvars": "", ".git/config": "", ".plinth/key": "" };
  const root = temporaryDirectory({ "plinth.yaml": content, ...files });
  symlinkSync("../../.plinth/key", join(root, "live/app/key.tfvars"));
  symlinkSync(temporaryDirectory(), join(root, "away"));
  return findManifest(join(root, "live/app"));
}

describe("the reader", () => {
  test.each([
    { name: "UTF-8", content: FULL },
    { name: "a byte order mark and CRLF", content: `\uFEFF${FULL.replaceAll("\n", "\r\n")}` },
    { name: "CR", content: FULL.replaceAll("\n", "\r") },
    { name: "UTF-16", content: Buffer.from(`\uFEFF${FULL}`, "utf16le") },
  ])("reads $name", async ({ content }) => {
    const varFiles = ["prod.tfvars", "../../common.tfvars"];
    expect((await read(content))?.workspaces).toMatchObject([
      {
        name: "007",
        line: 3,
        directory: "live/app",
        varFiles,
        watch: ["policies/**/*.json", "scripts"],
        shareOutputsWith: ["web-*"],
        terraformWorkspace: "prod",
        backendConfig: ["backend.hcl", "key=a/b"],
      },
      { name: "top", line: 10, directory: ".", varFiles: [], terraformWorkspace: undefined },
      { name: "again", directory: "live/app", varFiles },
    ]);
  });

  test("does not look above the top of the checkout", async () => {
    const outer = temporaryDirectory({ "plinth.yaml": "", "inner/.git": "gitdir: x", "plain/main.tf": "" });
    expect(await findManifest(join(outer, "inner"))).toBeUndefined();
    expect(await findManifest(join(outer, "plain"))).toMatchObject({ root: outer, workspaces: [] });
  });

  const entry = (...lines: string[]): string => `workspaces:\n  a:\n${lines.map((line) => `    ${line}\n`).join("")}`;
  const app = (line: string): string => entry("directory: live/app", line);

  test.each([
    ["workspace:\n", '1: Unknown key "workspace". Did you mean "workspaces"?'],
    [app("varfiles: []"), '4: Unknown key "varfiles". Did you mean "varFiles"?'],
    [app("pool: prod"), '4: Unknown key "pool". Expected: directory, varFiles'],
    ["workspaces:\n  - a\n", '2: "workspaces" must be a map'],
    ["workspaces:\n  a/b:\n    directory: .\n", `2: "a/b" is not a workspace's name`],
    [entry("watch: []"), '2: The workspace a has no "directory".'],
    [entry("directory: [a]"), '3: "directory" needs text here'],
    [entry("directory: /etc"), '3: "/etc" must be a relative path.'],
    [entry("directory: live\\app"), '3: "live\\app" must be one line, with forward slashes.'],
    [app("varFiles: prod.tfvars"), '4: "varFiles" must be a list'],
    [app('watch: ["!docs"]'), '4: "!docs": "watch" only adds paths'],
    [app("shareOutputsWith: [a b]"), `4: "a b" is not a workspace's name`],
  ])("refuses %j, as the schema does", async (text, message) => {
    await expect(read(text)).rejects.toThrow(`plinth.yaml:${message}`);
    expect(fitsSchema(parse(text))).toBe(false);
  });

  test.each([
    [`${entry("directory: .")}  a:\n    directory: .\n`, '4: "a" is already on line 2.'],
    ["workspaces:\n\ta:\n", "2: This is not valid YAML. Tabs are not allowed as indentation."],
    ["workspaces:\n---\nworkspaces:\n", "2: This is not valid YAML. The file has more than one document."],
    [
      entry("directory:\u00A0.", "watch: []"),
      "3: This is not valid YAML. Implicit keys need to be on a single line. The line has a no-break space.",
    ],
    [entry("directory: live/ap"), '3: There is no directory "live/ap".'],
    [entry("directory: common.tfvars"), '3: "common.tfvars" is not a directory.'],
    [entry("directory: live/../.."), '3: "live/../.." is outside the repository.'],
    [entry("directory: away"), '3: "away" leads outside the repository, through a link.'],
    [app("varFiles:\n      - prod.tfvars\n      - dev.tfvars"), '6: There is no file "live/app/dev.tfvars".'],
    [
      app("varFiles: [live/app/prod.tfvars]"),
      '4: There is no file "live/app/live/app/prod.tfvars". The path starts at the root module: write "prod.tfvars".',
    ],
    [app("varFiles: [../../../x]"), '4: "../../../x" is outside the repository.'],
    [app("varFiles: [../../.git/config]"), '4: ".git/config" is in .git, which is never sent.'],
    [app("varFiles: [key.tfvars]"), '4: "live/app/key.tfvars" is in .plinth, which is never sent.'],
    [app("watch: [*.json]"), "4: There is no anchor for *.json. Put a glob in quotes."],
  ])("refuses %j", async (text, message) => {
    await expect(read(text)).rejects.toThrow(`plinth.yaml:${message}`);
  });

  test("has the keys and names of the published schema, and the names of the API", () => {
    expect(fitsSchema(parse(FULL))).toBe(true);
    const { properties } = schema.definitions.entry;
    expect(Object.keys(properties)).toEqual(ENTRY_KEYS);
    expect(schema.properties.workspaces.propertyNames.pattern).toBe(WORKSPACE_NAME.source);
    expect(properties.shareOutputsWith.items.pattern).toBe(NAME_PATTERN.source);
    expect([Name, NamePatterns.items]).toMatchObject([
      { pattern: WORKSPACE_NAME.source },
      { pattern: NAME_PATTERN.source },
    ]);
  });
});

describe("in a listed directory", () => {
  let plinth: Plinth;
  beforeAll(async () => {
    plinth = await startPlinth({ mode: "embedded" });
  });
  afterAll(() => plinth?.stop());

  const ROOT = 'variable "size" {}\nmodule "m" { source = "../../shared" }\noutput "size" { value = var.size }';
  const inside = (directory: string): Checkout => {
    const checkout = new Checkout(plinth, {
      "plinth.yaml": `workspaces:
  net: { directory: live/net, varFiles: [a.tfvars], shareOutputsWith: ["*"] }
  app-dev: { directory: live/app, varFiles: [../net/a.tfvars] }
  app-prod: { directory: live/app, varFiles: [b.tfvars], terraformWorkspace: prod }
`,
      "shared/main.tf": 'resource "terraform_data" "a" { input = terraform.workspace }',
      "live/net/main.tf": ROOT,
      "live/net/a.tfvars": 'size = "small"',
      "live/app/main.tf": ROOT,
      "live/app/b.tfvars": 'size = "large"',
    });
    checkout.env.PLINTH_WORKSPACE = undefined;
    return Object.assign(checkout, { directory: join(checkout.directory, directory) });
  };

  test("commands need no flags, a flag's value wins, and the file grants nothing", async () => {
    const net = inside("live/net");
    await net.ok("apply", "-auto-approve");
    expect(await net.ok("output", "-raw", "size")).toBe("small");
    expect(await inside(".").ok("plan", "live/net", "-var", "size=other")).toContain('"small" -> "other"');
    expect(await net.json("workspace", "show")).toMatchObject({ name: "net", shareOutputsWith: [] });
  });

  test("-w chooses among the directory's workspaces, whose terraform.workspace must agree", async () => {
    const app = inside("live/app");
    expect(await app.refused("plan")).toContain("to app-dev and app-prod. Choose one with -w.");
    expect(await app.refused("plan", "-w", "app-prod")).toContain('but plinth.yaml says "prod"');
    await app.ok("workspace", "create", "app-prod", "-terraform-workspace", "prod");
    expect(await app.ok("plan", "-w", "app-prod")).toContain('"large"');
  });

  test("a workspace that contradicts the file is refused", async () => {
    const net = inside("live/net");
    expect(await net.refused("plan", "-w", "app-dev")).toContain('plinth.yaml:2 gives "live/net" to net.');
    net.env.PLINTH_WORKSPACE = "other";
    expect(await net.refused("state", "list")).toContain("PLINTH_WORKSPACE names other, but ../../plinth.yaml:2");
    expect(await inside("shared").refused("plan", "-w", "net")).toContain('that workspace the directory "live/net"');
  });
});

// Every way of getting Plinth, tried on a copy of this checkout that has neither node_modules nor dist.
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { baseEnvironment, isReady, projectDirectory } from "../support/plinth.js";
import { freePort, runChecked, TestProcess } from "../support/process.js";
import { temporaryDirectory, writeFiles } from "../support/temporary.js";

vi.setConfig({ testTimeout: 600_000 });

// npm needs the user's own settings to reach a registry, but not those of the `npm test` that runs this file.
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(PLINTH_|npm_config_local_prefix|NODE_ENV)/.test(name),
);
const env = { ...Object.fromEntries(inherited), ...baseEnvironment(), npm_config_prefer_offline: "true" };
const repository = temporaryDirectory();

beforeAll(async () => {
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const path of (await runChecked("git", list, { cwd: projectDirectory })).split("\0")) {
    if (path && existsSync(join(projectDirectory, path))) cpSync(join(projectDirectory, path), join(repository, path));
  }
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "--no-verify", "-m", "Copy"]]) {
    await runChecked("git", args, { cwd: repository });
  }
});

async function expectWorkingInstall(specifier: string): Promise<void> {
  const cwd = temporaryDirectory({ "package.json": "{}" });
  await runChecked("npm", ["install", "--no-audit", "--no-fund", specifier], { cwd, env });
  const plinth = join(cwd, "node_modules/.bin/plinth");
  // No lock file holds this install's versions, and nothing below would load the clouds' libraries.
  const libraries = ["@aws-sdk/client-s3", "@azure/identity", "@azure/storage-blob", "google-auth-library"];
  const imports = libraries.map((name) => `import "${name}";`).join("");
  await runChecked(process.execPath, ["--input-type=module", "-e", imports], { cwd: join(cwd, "node_modules/plinth") });
  const PORT = String(await freePort());
  const PLINTH_URL = `http://127.0.0.1:${PORT}`;
  const server = new TestProcess(plinth, ["serve"], { cwd, env: { ...baseEnvironment(), PORT } });
  onTestFinished(() => void server.stop("SIGKILL"));
  await server.until("Plinth is ready", () => isReady(PLINTH_URL));

  const args = ["apply", join(repository, "examples/quickstart"), "-auto-approve", "--workspace", "installed"];
  expect(await runChecked(plinth, args, { cwd, env: { ...baseEnvironment(), PLINTH_URL } })).toContain("3 added");
  expect((await fetch(`${PLINTH_URL}/docs`)).status).toBe(200);
  expect((await server.stop()).code).toBe(0);
}

test("`npm run demo` works on a fresh clone, and again on its data", async () => {
  const options = { cwd: repository, env: { ...env, PORT: String(await freePort()) } };
  for (const workspace of ["demo", "demo-2"]) {
    const output = await runChecked("npm", ["run", "demo"], options);
    expect(output).toContain(`in the workspace ${workspace}\n`);
    expect(output).toMatch(/3 to add.*Apply complete!.*endpoints = \{\n {2}"api" = "10\.0\.0\.10:8443"/s);
  }
});

test("`npm start` serves the dashboard, and the command finds its token", async () => {
  const PORT = String(await freePort());
  const PLINTH_URL = `http://127.0.0.1:${PORT}`;
  const server = new TestProcess("npm", ["start"], { cwd: repository, env: { ...env, PORT }, orphanSignal: "TERM" });
  onTestFinished(() => void server.stop());
  await server.until("it names the admin token", () => server.stderr.includes(".plinth/admin-token"));

  expect(await (await fetch(PLINTH_URL)).text()).toContain("<title>Plinth");
  const args = ["dist/cli/main.js", "plan", "examples/quickstart", "--workspace", "web"];
  const options = { cwd: repository, env: { ...baseEnvironment(), PLINTH_URL } };
  expect(await runChecked(process.execPath, args, options)).toContain("3 to add");
  await server.stop();
  expect(await isReady(PLINTH_URL)).toBe(false);
});

test("the tarball of `npm pack` has nothing of a source that has moved, and installs and serves", async () => {
  const destination = temporaryDirectory();
  writeFiles(join(repository, "dist"), { "moved/away.js": "", "moved/away.d.ts": "", "dashboard/moved.css": "" });
  await runChecked("npm", ["run", "build"], { cwd: repository, env });
  await runChecked("npm", ["pack", "--pack-destination", destination], { cwd: repository, env });
  const tarball = join(destination, readdirSync(destination).join());
  const packed = (await runChecked("tar", ["-tzf", tarball])).split("\n");
  expect(packed).toContain("package/dist/runner/bundle.cjs");
  expect(packed.filter((path) => /\/moved[/.]/.test(path))).toEqual([]);
  await expectWorkingInstall(tarball);
});

test("a git URL installs and serves", async () => {
  await expectWorkingInstall(`git+file://${repository}`);
});

// Finds the programs and providers that tests need, or installs them from conda-forge with micromamba.
import { spawnSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { findNssWrapper } from "../../src/agent/sandbox/nss-wrapper.js";
import { withLock } from "./lock.js";

/** `npm test` reports a suite that ends with this error as left out. */
export class MissingToolError extends Error {
  override readonly name = "MissingToolError";
}

const PROVIDER_VERSIONS = {
  archive: "2.8.0",
  cloudinit: "2.4.0",
  external: "2.4.0",
  http: "3.6.0",
  local: "2.9.0",
  null: "3.3.0",
  postgresql: "1.26.0",
  random: "3.9.0",
  restapi: "3.0.0",
  time: "0.14.0",
  tls: "4.3.0",
};

/** The conda packages of each installation directory. */
const PREFIXES = {
  core: [
    "opentofu=1.11.5",
    "terraform=1.15.5",
    "redis-server",
    ...Object.entries(PROVIDER_VERSIONS).map(([name, version]) => `terraform-provider-${name}=${version}`),
  ],
  aws: ["terraform-provider-aws=6.46.0", "moto=5.1.22"],
  kubernetes: [
    "kubernetes-server=1.34.3",
    "etcd=3.4.16",
    "terraform-provider-kubernetes=3.1.0",
    "terraform-provider-helm=3.1.2",
  ],
  postgres: ["postgresql=18"],
  conftest: ["conftest=0.68.0"],
  opa: ["opa=1.17.0"],
  compose: ["docker-compose"],
  openssh: ["openssh"],
  bubblewrap: ["bubblewrap"],
  gitea: ["gitea=1.25.5"],
  jq: ["jq"],
  gnupg: ["gnupg"],
  strace: ["strace"],
  zsh: ["zsh"],
  fish: ["fish"],
};
type Prefix = keyof typeof PREFIXES;

/** Answers are recorded from exact versions, so a pinned program is never taken from the system. */
const TOOLS = {
  tofu: { prefix: "core", pinned: true },
  terraform: { prefix: "core", pinned: true },
  moto_server: { prefix: "aws", pinned: true },
  "kube-apiserver": { prefix: "kubernetes", pinned: true },
  etcd: { prefix: "kubernetes", pinned: true },
  "redis-server": { prefix: "core", pinned: false },
  postgres: { prefix: "postgres", pinned: false },
  conftest: { prefix: "conftest", pinned: true },
  opa: { prefix: "opa", pinned: true },
  "docker-compose": { prefix: "compose", pinned: false },
  sshd: { prefix: "openssh", pinned: false },
  bwrap: { prefix: "bubblewrap", pinned: false },
  gitea: { prefix: "gitea", pinned: true },
  jq: { prefix: "jq", pinned: false },
  gpg: { prefix: "gnupg", pinned: false },
  strace: { prefix: "strace", pinned: false },
  zsh: { prefix: "zsh", pinned: false },
  fish: { prefix: "fish", pinned: false },
} satisfies Record<string, { prefix: Prefix; pinned: boolean }>;
export type Tool = keyof typeof TOOLS;

const PROVIDER_HOSTS = ["registry.terraform.io", "registry.opentofu.org"] as const;

export const toolchainDirectory =
  process.env.TOOLCHAIN_DIR ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "plinth-toolchain");
const mirror = join(toolchainDirectory, "mirror");

/** The absolute path of a program. Its companions (`initdb`, `ssh-keygen`) are beside it or on the PATH. */
export function tool(name: Tool): string {
  const { prefix, pinned } = TOOLS[name];
  // Oh My Zsh exports ZSH, as the path of its own directory.
  const variable = name === "zsh" ? "ZSH_PROGRAM" : name.toUpperCase().replace("-", "_");
  const found = process.env[variable] ?? (pinned ? undefined : findOnSystem(name));
  return found ?? join(install(prefix, name, `set ${variable} to the program's path`), "bin", name);
}

export function chromium(): string {
  return debianProgram(["chromium", "chromium-browser"], ["chromium", "fonts-dejavu-core"]);
}

export function pgbouncer(): string {
  return debianProgram(["pgbouncer"], ["pgbouncer"]);
}

/** The package `tinyproxy` would start a daemon too. */
export function tinyproxy(): string {
  return debianProgram(["tinyproxy"], ["tinyproxy-bin"]);
}

/** The script of Azurite's blob service. Its 370 packages stay out of the project's own dependencies. */
export function azurite(): string {
  const directory = join(toolchainDirectory, "azurite");
  const marker = join(directory, ".complete");
  if (!existsSync(marker) && process.env.TOOLCHAIN_INSTALL !== "0") {
    mkdirSync(directory, { recursive: true });
    withLock(`${directory}.lock`, () => {
      if (existsSync(marker)) return;
      console.error(`Installing Azurite from npm into ${directory}`);
      const flags = ["--prefix", directory, "--ignore-scripts", "--no-audit", "--no-fund"];
      if (spawnSync("npm", ["install", ...flags, "azurite@3.35.0"]).status === 0) writeFileSync(marker, "");
    });
  }
  if (!existsSync(marker)) throw new MissingToolError("No Azurite: have npm's registry in reach.");
  return join(directory, "node_modules/azurite/dist/src/blob/main.js");
}

/** The absolute path of a program that conda-forge lacks. Where it is missing, root gets Debian's packages. */
function debianProgram(names: readonly [string, ...string[]], packages: readonly string[]): string {
  const variable = names[0].toUpperCase();
  const find = (): string | undefined => process.env[variable] ?? names.map(findOnSystem).find(Boolean);
  if (find() === undefined) aptInstall(packages);
  const found = find();
  if (found === undefined)
    throw new MissingToolError(`No ${names[0]}: install it, or set ${variable} to the program's path.`);
  return found;
}

/** What the tests of a run's account need. A run sees only the system's own programs, so these must be below /usr. */
export function accountPrograms(): void {
  const isComplete = (): boolean => !!findNssWrapper() && ["/usr/bin/ssh", "/usr/bin/python3"].every(existsSync);
  const packages = ["libnss-wrapper", "openssh-client", "python3"];
  if (!isComplete()) aptInstall(packages);
  if (!isComplete()) throw new MissingToolError(`A run's account cannot be tested: install ${packages.join(", ")}.`);
}

/** Does nothing unless it is root's call on a system with apt-get. */
function aptInstall(packages: readonly string[]): void {
  const aptGet = process.getuid?.() === 0 && process.env.TOOLCHAIN_INSTALL !== "0" && findOnSystem("apt-get");
  if (!aptGet) return;
  console.error(`Installing ${packages.join(", ")} with apt-get`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  for (const args of [["update"], ["install", "--yes", "--no-install-recommends", ...packages]]) {
    spawnSync(aptGet, ["-qq", ...args], { env, stdio: ["ignore", "ignore", "inherit"] });
  }
}

/** A directory of real providers in the unpacked mirror layout. The AWS provider takes 1.3 GB. */
export function providerMirror({ aws = false, kubernetes = false } = {}): string {
  if (process.env.PLINTH_PROVIDER_MIRROR) return process.env.PLINTH_PROVIDER_MIRROR;
  const remedy = "set PLINTH_PROVIDER_MIRROR to a mirror that holds them";
  install("core", "providers", remedy);
  if (aws) install("aws", "AWS provider", remedy);
  if (kubernetes) install("kubernetes", "Kubernetes and Helm providers", remedy);
  return mirror;
}

/** Keeps `tofu` and `terraform` off the network: providers come from the mirror alone. */
export function referenceEnvironment(): Record<string, string> {
  const path = join(toolchainDirectory, "cli.tfrc");
  const installation = `provider_installation {\n  filesystem_mirror { path = ${JSON.stringify(providerMirror())} }\n}\n`;
  mkdirSync(toolchainDirectory, { recursive: true });
  writeFileSync(`${path}.${process.pid}`, `disable_checkpoint = true\n${installation}`);
  renameSync(`${path}.${process.pid}`, path);
  return {
    TF_CLI_CONFIG_FILE: path,
    TF_IN_AUTOMATION: "1",
    CHECKPOINT_DISABLE: "1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}

function findOnSystem(name: string): string | undefined {
  // Debian keeps Postgres off the PATH, in one directory for each major version.
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const directories = [
    ...(process.env.PATH ?? "").split(delimiter),
    "/usr/sbin",
    ...versions.map((version) => join(debian, version, "bin")),
  ];
  return directories.map((directory) => join(directory, name)).find(existsSync);
}

function prefixDirectory(prefix: Prefix): string {
  // Postgres and Gitea refuse to run as root, and no other user can read root's home.
  const shared = (prefix === "postgres" || prefix === "gitea") && process.getuid?.() === 0;
  return join(shared ? "/var/cache/plinth-toolchain" : toolchainDirectory, prefix);
}

function install(prefix: Prefix, wanted: string, remedy: string): string {
  const directory = prefixDirectory(prefix);
  const marker = join(directory, ".complete");
  if (existsSync(marker)) return directory;

  const missing = (cause: string): MissingToolError =>
    new MissingToolError(`No ${wanted}: ${cause}. Have micromamba on the PATH and conda-forge in reach, or ${remedy}.`);
  const micromamba = findOnSystem("micromamba");
  if (!micromamba) throw missing("micromamba is not installed");
  if (process.env.TOOLCHAIN_INSTALL === "0") throw missing("not installed");

  withLock(`${directory}.lock`, () => {
    if (existsSync(marker)) return;
    console.error(`Installing ${wanted} from conda-forge into ${directory}`);
    rmSync(directory, { recursive: true, force: true });
    const flags = ["--yes", "--quiet", "--prefix", directory, "--channel", "conda-forge"];
    const { status, stderr } = spawnSync(micromamba, ["create", ...flags, ...PREFIXES[prefix]], { encoding: "utf8" });
    if (status !== 0) throw missing(`micromamba failed (${stderr.trim().slice(-300)})`);
    addToMirror(join(directory, "plugins", PROVIDER_HOSTS[0]));
    writeFileSync(marker, "");
  });
  return directory;
}

/** OpenTofu and Terraform default to different hosts in a provider's address, so each is served under both. */
function addToMirror(plugins: string): void {
  if (!existsSync(plugins)) return;
  for (const entry of readdirSync(plugins, { recursive: true, withFileTypes: true })) {
    if (entry.isDirectory()) continue;
    const source = join(entry.parentPath, entry.name);
    for (const host of PROVIDER_HOSTS) {
      const target = join(mirror, host, source.slice(plugins.length));
      mkdirSync(dirname(target), { recursive: true });
      rmSync(target, { force: true });
      linkSync(source, target);
    }
  }
}

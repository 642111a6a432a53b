import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { RunPaths } from "../protocol.js";
import type { Sandbox } from "./sandbox.js";

// The sandbox's root is a file system in memory that ends with it, so a run leaves nothing on any disk.
const paths: RunPaths = { bundle: "/plinth/bundle", home: "/plinth/home", temporary: "/tmp" };

const systemDirectories = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

// Not all of /etc, where a worker that runs as root could read every key of the machine.
const systemFiles = [
  "alternatives",
  "ca-certificates",
  "crypto-policies",
  "gai.conf",
  "group",
  "host.conf",
  "hosts",
  "ld.so.cache",
  "localtime",
  "mime.types",
  "nsswitch.conf",
  "os-release",
  "passwd",
  "pki/ca-trust",
  "pki/tls/cert.pem",
  "pki/tls/certs",
  "protocols",
  "resolv.conf",
  "services",
  "ssl/cert.pem",
  "ssl/certs",
  "ssl/openssl.cnf",
].map((name) => `/etc/${name}`);

/** `visible` can be read even where it lies inside `hidden`. The network is shared, since providers need it. */
export function bubblewrapSandbox(visible: readonly string[], hidden: readonly string[]): Sandbox {
  const bind = (path: string): string[] => ["--ro-bind-try", path, path];
  const installed = [...systemFiles, ...programPaths()];
  const mounts = [
    ...systemDirectories.filter((path) => existsSync(path)).flatMap(bindOrLink),
    ...installed.flatMap(bind),
    ...visible.flatMap(bind),
  ];
  const covered = hidden.flatMap((path) => (existsSync(path) ? [realpathSync(path)] : []));
  const exposed = covered.filter((path) =>
    [...systemDirectories, ...installed, ...visible].some((top) => holds(top, path)),
  );
  const options = [
    ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"],
    ...["--proc", "/proc", "--dev", "/dev", "--dir", paths.temporary, "--dir", paths.home, "--chdir", "/"],
    ...mounts,
    ...exposed.flatMap((path) => ["--tmpfs", path]),
    ...visible.filter((path) => exposed.some((top) => path.startsWith(`${top}/`))).flatMap(bind),
  ];
  return {
    launch: async (command, args) => ({
      command: findProgram("bwrap"),
      args: [...options, "--", command, ...args],
      prepare: async () => paths,
      release: async () => {},
    }),
  };
}

function holds(directory: string, path: string): boolean {
  return existsSync(directory) && `${path}/`.startsWith(`${realpathSync(directory)}/`);
}

function bindOrLink(path: string): string[] {
  return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
}

/** Node and Plinth's code, but not the package's root: a checkout may hold settings and a data directory. */
function programPaths(): string[] {
  const root = fileURLToPath(new URL("../../..", import.meta.url));
  const found = [process.execPath, join(process.execPath, "../../lib"), join(root, "dist"), join(root, "package.json")];
  for (let directory = root; directory !== dirname(directory); directory = dirname(directory)) {
    const modules = join(directory, "node_modules");
    if (existsSync(modules)) found.push(modules, realpathSync(modules));
  }
  const outside = (path: string): boolean => !systemDirectories.some((top) => `${path}/`.startsWith(`${top}/`));
  return [...new Set(found)].filter(outside);
}

// The runner's environment has a PATH of its own, which is the one that spawning would search.
function findProgram(name: string): string {
  const candidates = (process.env.PATH ?? "").split(":").map((directory) => join(directory, name));
  return candidates.find((path) => path.startsWith("/") && existsSync(path)) ?? name;
}

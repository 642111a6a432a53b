// Holds the rule of docs/architecture.md: imports point down the list of layers.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Highest first. */
const LAYERS = [
  "cli",
  "dashboard",
  "client",
  "check",
  "service",
  "agent",
  "runner",
  "protocol",
  "sources",
  "stacks",
  "module-tests",
  "engine",
  "providers",
  "language",
  "base",
];

/**
 * The order of the folders inside a layer, highest first. Types alone may be imported against it. A file that is named
 * has that place instead of its folder's: the lifecycle is below `state`, since a new version makes plans stale.
 */
const FOLDERS: Readonly<Record<string, readonly string[]>> = {
  service: [
    "api",
    "automation",
    "upkeep/maintenance",
    "data-migrations",
    "dispatch",
    "changesets",
    "review/review",
    "runs",
    "state",
    "runs/lifecycle",
    "views",
    "review",
    "inspection",
    "policies",
    "upkeep",
    "identity",
    "access",
    "store",
  ],
  engine: ["why", "render", "console", "apply", "plan", "evaluate", "objects", "config", "state"],
  language: ["expressions", "functions", "values", "syntax"],
};

/** HTTP, SQL and queues are the service's business. */
const SERVICE_PACKAGES = /^(fastify|@fastify\/.*|pg|node-pg-migrate|@electric-sql\/.*|bullmq|ioredis)$/;

const IMPORTS = /^(?:import|export)( type)?\s(?:[^;"]*?from )?"([^"]+)";|\bimport\("([^"]+)"\)/gm;

function pointsUp(order: readonly string[], from: string, to: string): boolean {
  return order.includes(to) && order.indexOf(to) < order.indexOf(from);
}

/** The layer of a path, and its place in that layer. */
function placeOf(path: string): [layer: string, folder: string] {
  const [layer = "", folder = "", name = ""] = path.split("/");
  const file = `${folder}/${name.replace(/\.\w+$/, "")}`;
  return [layer, FOLDERS[layer]?.includes(file) ? file : folder];
}

function violation(file: string, specifier: string, typeOnly: boolean): string | undefined {
  const [layer, folder] = placeOf(file);
  if (!specifier.startsWith(".")) {
    return layer !== "service" && SERVICE_PACKAGES.test(specifier) ? "only the service may use it" : undefined;
  }
  const [toLayer, toFolder] = placeOf(join(dirname(file), specifier));
  if (toLayer === "..") return "it is outside src";
  if (pointsUp(LAYERS, layer, toLayer)) return `${toLayer} is above ${layer}`;
  if (toLayer === layer && !typeOnly && pointsUp(FOLDERS[layer] ?? [], folder, toFolder)) {
    return `${layer}/${toFolder} is above ${layer}/${folder}`;
  }
  return undefined;
}

const [root = "src"] = process.argv.slice(2);
const problems: string[] = [];
for (const file of readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => /\.tsx?$/.test(path))) {
  if (file.includes("/") && !LAYERS.some((layer) => file.startsWith(`${layer}/`))) {
    problems.push(`${join(root, file)} is in no layer`);
  }
  for (const [, typeOnly, named, dynamic = ""] of readFileSync(join(root, file), "utf8").matchAll(IMPORTS)) {
    const reason = violation(file, named ?? dynamic, typeOnly !== undefined);
    if (reason) problems.push(`${join(root, file)} imports ${named ?? dynamic}, but ${reason}`);
  }
}
console.log(problems.join("\n") || "All imports point down the layers.");
process.exitCode = problems.length > 0 ? 1 : 0;

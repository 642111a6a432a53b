// Takes examples/monorepo from `tofu` with S3 into Plinth, changes it there, and takes it out again.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { Monorepo } from "../support/monorepo.js";
import { type Moto, startMoto } from "../support/moto.js";
import { type Plinth, startPlinth } from "../support/plinth.js";
import { providerMirror } from "../support/toolchain.js";

let plinth: Plinth;
let moto: Moto;
let repository: Monorepo;
let objectsBefore: object;

beforeAll(async () => {
  [plinth, moto] = await Promise.all([
    startPlinth({ mode: "embedded", env: { PLINTH_PROVIDER_MIRROR: providerMirror() } }),
    startMoto(),
  ]);
  repository = await Monorepo.applied(plinth, moto);
  objectsBefore = await repository.objects();
}, 300_000);
afterAll(() => Promise.all([plinth?.stop(), moto?.stop()]));

test("moves in with no changes, and with no edit but the new plinth.yaml", async () => {
  const { code, stdout, stderr } = await repository.plinth(["migrate", "-auto-approve", "-detailed-exitcode"]);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout.match(/^(dev|prod)-\w+ +live\/\S+ +imported +no changes/gm)).toHaveLength(6);
  expect(await repository.git("status", "--porcelain")).toBe("?? plinth.yaml");
  expect(parse(readFileSync(join(repository.directory, "plinth.yaml"), "utf8")).workspaces).toMatchObject({
    "prod-network": { directory: "live/prod/network", shareOutputsWith: ["prod-app", "prod-data"] },
    "prod-data": { directory: "live/prod/data", shareOutputsWith: ["prod-app"] },
    "prod-app": { directory: "live/prod/app" },
  });
  expect(await plinth.client.get("/v1/workspaces/dev-data")).toMatchObject({
    replaces: { backend: "s3", config: { bucket: "acme-states", key: "dev/data.tfstate" } },
    shareOutputsWith: ["dev-app"],
    workingDirectory: "live/dev/data",
  });
  await repository.commit("Move to Plinth");
}, 180_000);

test("applies a change of a shared module, and leaves S3 alone", async () => {
  const path = join(repository.directory, "modules/network/main.tf");
  writeFileSync(path, readFileSync(path, "utf8").replace("-vpc", "-main"));
  for (const cwd of ["dev", "prod"].flatMap((name) =>
    ["network", "data", "app"].map((part) => `live/${name}/${part}`),
  )) {
    const { code, stdout, stderr } = await repository.plinth(["apply", "-auto-approve"], { cwd });
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).not.toContain("0 added, 0 changed");
  }
  expect(await repository.objects()).toEqual(objectsBefore);
}, 180_000);

test("moves out to `tofu`, which finds no changes", async () => {
  const { code, stdout, stderr } = await repository.plinth(["migrate", "--out", "-auto-approve"]);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout.match(/ pushed$/gm)).toHaveLength(6);
  expect(Object.keys(await repository.objects())).toEqual(Object.keys(objectsBefore));
  await repository.tofuInEachRoot(["plan", "-detailed-exitcode"]);
}, 180_000);

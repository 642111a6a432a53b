// Takes examples/monorepo from `tofu` with S3 into Plinth, changes it through a pull request, and takes it out again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { previewsIn } from "../pull-request/support.js";
import { tokenFor, WORKING } from "../rules/support.js";
import { recipes, runWorkflow } from "../support/ci-recipes.js";
import { Gitea } from "../support/gitea.js";
import { signInAs, useIssuer } from "../support/issuer.js";
import { Monorepo } from "../support/monorepo.js";
import { type Moto, startMoto } from "../support/moto.js";
import { type Plinth, startPlinth } from "../support/plinth.js";
import { writeFiles } from "../support/temporary.js";
import { providerMirror } from "../support/toolchain.js";

const issuer = await useIssuer({ grace: ["platform"] });
let plinth: Plinth;
let gitea: Gitea;
let moto: Moto;
let repository: Monorepo;
let objectsBefore: object;

beforeAll(async () => {
  // The job's token is without `admin`, and the machine may have no sandbox.
  const env = { PLINTH_PROVIDER_MIRROR: providerMirror(), PLINTH_ISOLATION: "none", ...issuer.env };
  [plinth, moto, gitea] = await Promise.all([startPlinth({ mode: "embedded", env }), startMoto(), Gitea.start()]);
  repository = await Monorepo.applied(plinth, moto);
  objectsBefore = await repository.objects();
}, 300_000);
afterAll(() => Promise.all([plinth?.stop(), moto?.stop(), gitea?.stop()]));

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

test("applies a pull request on Gitea that changes a shared module, as a person approved it, and leaves S3 alone", async () => {
  const admin = plinth.client;
  await admin.expectOk("PUT", "/v1/teams/platform", { groups: ["platform"], actions: WORKING, workspaces: ["*"] });
  await admin.expectOk("PUT", "/v1/rules/production", {
    workspaces: ["prod-*"],
    approvals: 1,
    approvers: ["platform"],
  });
  const ci = await tokenFor(admin, "ci");
  writeFiles(repository.directory, { ".gitea/workflows/plinth.yml": recipes.github });
  const hosted = await gitea.createRepository("infra", repository.directory);
  await hosted.nextJob();
  async function runNextJob(): Promise<void> {
    const { directory, env, token, event } = await hosted.nextJob();
    const contexts = { url: plinth.url, token, before: event.before };
    const { code, stdout, stderr } = await runWorkflow(directory, contexts, { ...env, PLINTH_TOKEN: ci.token });
    expect(code, stdout + stderr).toBe(0);
  }

  const path = "modules/network/main.tf";
  const renamed = readFileSync(join(repository.directory, path), "utf8").replace("-vpc", "-main");
  const head = await hosted.push("rename-vpc", { [path]: renamed });
  const number = await hosted.open("rename-vpc");
  await runNextJob();
  const [{ body: plan } = { body: "" }] = await hosted.comments(number);
  const planned = "Plan: 9 to add, 2 to change, 9 to destroy in 6 workspaces";
  expect(await hosted.statuses(head)).toEqual(["pending: Planning", `success: ${planned}`]);
  expect(plan).toContain("- `prod-app`: **replace** `terraform_data.server[1]`");
  expect(plan.match(/`production` pending \(0 of 1 approval\)/g)).toHaveLength(3);
  const outputs = await admin.get<{ password: { value: string } }>("/v1/workspaces/prod-data/outputs?reveal=true");
  expect(outputs.password.value).toHaveLength(24);
  expect(plan).not.toContain(outputs.password.value);

  const grace = await signInAs(plinth.url, "grace");
  await grace.expectOk("POST", `/v1/changesets/${previewsIn(plan).at(-1)}/approve`, {});
  await hosted.merge(number, "merge");
  await runNextJob();
  expect(await hosted.comments(number)).toMatchObject([
    { body: expect.stringContaining("### Applied: 9 added, 2 changed, 9 destroyed in 6 workspaces") },
  ]);
  expect(await admin.get("/v1/workspaces/prod-app/runs?limit=1")).toMatchObject({
    items: [{ status: "applied", approvals: [{ principal: { kind: "person" } }] }],
  });
  expect(await repository.objects()).toEqual(objectsBefore);
  await hosted.checkOutMain();
}, 180_000);

test("moves out to `tofu`, which finds no changes", async () => {
  const { code, stdout, stderr } = await repository.plinth(["migrate", "--out", "-auto-approve"]);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout.match(/ pushed$/gm)).toHaveLength(6);
  expect(Object.keys(await repository.objects())).toEqual(Object.keys(objectsBefore));
  await repository.tofuInEachRoot(["plan", "-detailed-exitcode"]);
}, 180_000);

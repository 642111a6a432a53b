// Planning an earlier run's configuration again, and naming a run by the start of its id.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Checkout } from "../cli/checkout.js";
import { data, ruleFor, tokenFor, verdictOf, WORKING } from "../rules/support.js";
import { deployed, dev, echo } from "../stacks/support.js";
import { githubClaims, useCiIssuer } from "../support/ci-issuer.js";
import { Client, type Reply, type Run } from "../support/client.js";
import { temporaryDirectory } from "../support/temporary.js";
import { providerMirror } from "../support/toolchain.js";
import { applied, expectProblem, holding, items, outputValues, useService } from "./harness.js";
import { withPool } from "./inspection.js";

const github = await useCiIssuer();
const service = useService({ mode: "external", env: { PLINTH_PROVIDER_MIRROR: providerMirror() } });

let ada: Client;
let bob: Client;
let cat: Client;
beforeAll(async () => {
  ada = await tokenFor(service.client, "ada");
  bob = await tokenFor(service.client, "bob");
  cat = await tokenFor(service.client, "cat");
  await github.trust(service.client, "github");
});

const ask = (client: Client, id: string, body = {}, headers = {}): Promise<Reply<Run>> =>
  client.request<Run>("POST", `/v1/runs/${id}/rerun`, body, headers);

async function again(client: Client, id: string, body = {}): Promise<Run> {
  const reply = await ask(client, id, body);
  expect(reply.status, reply.text).toBe(202);
  return service.client.settled(reply.body.id);
}

async function plannedOutput({ id }: Run): Promise<unknown> {
  type Plan = { output_changes: { a: { after: unknown } } };
  return (await service.client.get<Plan>(`/v1/runs/${id}/plan?reveal=true`)).output_changes.a.after;
}

function store(workspace: string, key: string, variable: object): Promise<unknown> {
  return service.client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/${key}`, variable);
}

const SIZED = { "main.tf": 'variable "size" { default = 0 }\noutput "a" { value = var.size }' };

describe("a rerun", () => {
  test("repairs drift with the run's own variables, and so does that of the drift check", async () => {
    const workspace = await service.client.createWorkspace();
    const path = join(temporaryDirectory(), "note");
    const main = `variable "path" {}
      variable "text" {}
      resource "local_file" "note" {
        filename = var.path
        content  = var.text
      }`;
    await store(workspace, "text", { value: "stored" });
    const first = await applied(ada, workspace, { "live/main.tf": main }, { directory: "live", variables: { path } });
    writeFileSync(path, "edited by hand");

    const repair = await again(bob, first.id);
    expect(repair).toMatchObject({ status: "planned", summary: { add: 1 }, createdBy: "bob", autoApply: false });
    expect(repair).toMatchObject({ bundle: first.bundle, directory: "live", speculative: false });
    await bob.apply(repair.id);
    expect(readFileSync(path, "utf8")).toBe("stored");

    // The check plans with the value that was applied. Its rerun must not make that the run's own for good.
    await store(workspace, "text", { value: "stored later" });
    const check = (await bob.expectOk<Run>("POST", `/v1/workspaces/${workspace}/drift?wait=120`, {})).body;
    expect(await bob.apply((await again(bob, check.id)).id)).toMatchObject({ status: "applied" });
    expect(readFileSync(path, "utf8")).toBe("stored later");
  });

  test("reverts to an earlier configuration, without what that apply was asked besides", async () => {
    const workspace = await service.client.createWorkspace();
    const first = await applied(ada, workspace, holding("one"), { targets: ["terraform_data.a"] });
    await applied(ada, workspace, { "main.tf": `${holding("two")["main.tf"]}\n${data("b")}` });
    const revert = await again(ada, first.id, { message: "Revert" });
    expect(revert).toMatchObject({ targets: [], message: "Revert", summary: { add: 0, change: 1, destroy: 1 } });
    await ada.apply(revert.id);
    expect(await outputValues(ada, workspace)).toEqual({ a: "one" });
  });

  test("tries a run that was not applied again as it was", async () => {
    const workspace = await service.client.createWorkspace();
    await applied(ada, workspace, holding("one"));
    const options = { replace: ["terraform_data.a"], refresh: false, parallelism: 3, speculative: true };
    const earlier = await ada.run(workspace, holding("one"), options);
    expect(await again(ada, earlier.id)).toMatchObject({ ...options, summary: { add: 1, destroy: 1 } });
    expect(await again(ada, earlier.id, { speculative: false })).toMatchObject({ speculative: false });

    const invoking = await ada.run(workspace, holding("one"), { invoke: ["action.absent.a"] });
    expect(await again(ada, invoking.id)).toMatchObject({ status: "failed", invoke: ["action.absent.a"] });
  });

  test("is made once for an idempotency key", async () => {
    const { id } = await ada.run(await service.client.createWorkspace(), SIZED, { variables: { size: 2 } });
    const send = () => ask(ada, id, {}, { "idempotency-key": "once" });
    expect((await send()).body.id).toBe((await send()).body.id);
  });

  test.each([{ operation: "validate" }, { operation: "test" }, { query: true }, { generateConfig: true }])(
    "is refused for %j",
    async (options) => {
      const { id } = await ada.submit(await service.client.createWorkspace(), SIZED, options);
      expectProblem(await ask(ada, id), 400, "invalid_request", "cannot be planned again");
    },
  );

  test("names the inputs that are gone, and takes them anew", async () => {
    const workspace = await service.client.createWorkspace();
    const files = { "main.tf": `${SIZED["main.tf"]}\nvariable "key" { ephemeral = true }` };
    const env = { REGION: "eu", TF_VAR_size: "2", TF_LOG: "error" };
    const { id } = await applied(ada, workspace, files, { variables: { key: "k" }, env });
    expectProblem(await ask(ada, id), 409, "inputs_not_kept", 'the variable "key", the environment variable "REGION".');
    const inputs = { variables: { key: "new" }, env: { REGION: "eu" } };
    expect(await plannedOutput(await again(ada, id, inputs))).toBe("2");
    expect(await plannedOutput(await again(ada, id, { ...inputs, variables: { key: "new", size: 3 } }))).toBe(3);
  });

  test("does not put a stored value in the place of one that a failed plan has lost", async () => {
    const workspace = await service.client.createWorkspace();
    await store(workspace, "size", { value: 1 });
    const broken = { "main.tf": `${SIZED["main.tf"]}\noutput "b" { value = var.absent }` };
    const { id } = await ada.run(workspace, broken, { variables: { size: 2 } });
    expectProblem(await ask(ada, id), 409, "inputs_not_kept", 'the variable "size"');
  });
});

describe("a rerun gives nothing that a new run would not:", () => {
  const SECRET = {
    "main.tf": `variable "password" { sensitive = true }
      output "a" {
        value     = var.password
        sensitive = true
      }`,
  };

  test("no plan without `plan` in the run's workspace", async () => {
    const { id } = await ada.run(await service.client.createWorkspace(), SIZED);
    expectProblem(await ask(await tokenFor(service.client, "reader", ["read", "apply"]), id), 403, "forbidden", "plan");
    expectProblem(await ask(await tokenIn("elsewhere"), id), 403, "forbidden");
  });

  test("no view of a variable that was masked, once the stored secret that masked it is deleted", async () => {
    const workspace = await service.client.createWorkspace();
    await store(workspace, "size", { value: "stored-secret", sensitive: true });
    let { id } = await applied(ada, workspace, SIZED, { variables: { size: "own-secret" } });
    await service.client.expectOk("DELETE", `/v1/workspaces/${workspace}/variables/size`);
    for (const _ of ["the rerun", "its rerun"]) {
      const run = await again(service.client, id);
      id = run.id;
      expect(await plannedOutput(run)).toBe("own-secret");
      expect(JSON.stringify(await ada.get(`/v1/runs/${id}/plan`))).not.toContain("own-secret");
    }
  });

  test("no sensitive variable without `secrets`, even to its author, or to another job of its repository", async () => {
    const workspace = await service.client.createWorkspace();
    const [main, branch] = [await github.job(ada), await github.job(ada, { ...githubClaims, ref: "refs/heads/fix" })];
    const keeper = await tokenFor(service.client, "keeper", [...WORKING, "secrets"]);
    const { id } = await applied(main, workspace, SECRET, { env: { TF_VAR_password: "hunter2" } });
    for (const client of [main, branch, bob]) {
      expectProblem(await ask(client, id), 403, "forbidden", '"secrets": "password"');
    }
    expect(await plannedOutput(await again(bob, id, { variables: { password: "his own" } }))).toBe("his own");

    const taken = await again(keeper, id);
    expect(await plannedOutput(taken)).toBe("hunter2");
    expect(JSON.stringify(await bob.get(`/v1/runs/${taken.id}/plan`))).not.toContain("hunter2");
    expectProblem(await ask(bob, taken.id), 403, "forbidden", '"password"');
  });

  test("no variable that is masked for holding a stored secret, and none at all without `read`", async () => {
    const workspace = await service.client.createWorkspace();
    const { id } = await ada.run(workspace, SIZED, { variables: { size: "key=write-credential" } });
    expectProblem(await ask(await tokenFor(service.client, "blind", ["plan"]), id), 403, "forbidden", '"read": "size"');
    await store(workspace, "KEY", { kind: "env", value: "write-credential", sensitive: true, applyOnly: true });
    expectProblem(await ask(bob, id), 403, "forbidden", '"secrets": "size"');
  });

  test("no approval, and none from whoever sent work that has not been applied", async () => {
    const workspace = await service.client.createWorkspace();
    const rule = await ruleFor(service.client, workspace, { approvals: 1 });
    const proposed = await ada.run(workspace, holding("one"));
    const twice = await again(bob, (await again(bob, proposed.id)).id);
    expect(twice.coauthors).toMatchObject([{ name: "ada" }]);
    for (const client of [ada, bob]) {
      expectProblem(await client.request("POST", `/v1/runs/${twice.id}/apply`, {}), 403, "self_approval");
    }
    expect(await cat.apply(twice.id)).toMatchObject({ status: "applied" });

    const later = await again(bob, twice.id, { env: { A: "b" } });
    expect([later.status, later.approvals, verdictOf(later, rule)?.status]).toEqual(["planned", [], "pending"]);
    expect(await ada.apply(later.id)).toMatchObject({ status: "applied" });
  });

  test.each([{ targets: ["terraform_data.a"] }, { excludes: ["terraform_data.b"] }, { mode: "destroy" }])(
    "no approval from whoever sent work that an apply with %j left out",
    async (options) => {
      const workspace = await service.client.createWorkspace();
      await applied(ada, workspace, holding("one"));
      const sent = await ada.run(workspace, { "main.tf": data("a") + data("b") }, options);
      expect(await ada.apply(sent.id)).toMatchObject({ status: "applied" });
      await ruleFor(service.client, workspace, { approvals: 1 });
      const { id } = await again(bob, sent.id);
      expectProblem(await ada.request("POST", `/v1/runs/${id}/apply`, {}), 403, "self_approval");
    },
  );

  test("no override", async () => {
    const workspace = await service.client.createWorkspace();
    await applied(ada, workspace, { "main.tf": data("a") + data("b") });
    const rule = await ruleFor(service.client, workspace, { maxDeletes: 0, enforcement: "overridable" });
    const { id } = await ada.run(workspace, { "main.tf": data("a") });
    await service.client.expectOk("POST", `/v1/runs/${id}/override`, { gate: rule, reason: "Once" });
    const second = await again(ada, id);
    expectProblem(await ada.request("POST", `/v1/runs/${second.id}/apply`, {}), 409, "gate_failed");
  });

  test("no verified source, neither the run's nor the caller's", async () => {
    const workspace = await service.client.createWorkspace();
    const rule = await ruleFor(service.client, workspace, { verifiedRefs: ["refs/heads/main"] });
    const job = await github.job(ada);
    const [ofJob, ofAda] = [await job.run(workspace, holding("a")), await ada.run(workspace, holding("b"))];
    expect(verdictOf(ofJob, rule)?.status).toBe("passed");
    for (const run of [await again(ada, ofJob.id), await again(job, ofAda.id)]) {
      expect([run.source, verdictOf(run, rule)?.status]).toEqual([null, "failed"]);
    }
  });

  test("no apply by a deployment's own rules", async () => {
    const workspace = await service.client.createWorkspace();
    const approving = `deployment "dev" { deployment_group = deployment_group.all }
      deployment_group "all" { auto_approve_checks = [deployment_auto_approve.always] }
      deployment_auto_approve "always" {
        check {
          condition = true
          reason    = "Never"
        }
      }`;
    const first = await ada.run(workspace, deployed(echo("a"), approving), dev);
    expect(first.status, JSON.stringify(first.diagnostics)).toBe("applied");
    const held = await ada.run(workspace, deployed(echo("a") + echo("b"), approving), { ...dev, hold: true });
    expect(await again(ada, held.id)).toMatchObject({ status: "planned", hasChanges: true, deployment: "dev" });
  });
});

describe("the start of a run's id", () => {
  let run: Run;
  beforeAll(async () => {
    run = await ada.run(await service.client.createWorkspace(), holding("a"));
  });

  test("names it, from eight digits on, and only among the runs in the token's reach", async () => {
    for (const length of [8, 9, 11, 35]) {
      expect(await bob.get(`/v1/runs/${run.id.slice(0, length)}`)).toMatchObject({ id: run.id });
    }
    for (const given of [run.id.slice(0, 7), `${run.id.slice(0, 8)}%25`, `${run.id}0`, `${run.id.slice(0, 8)}x`]) {
      expectProblem(await bob.request("GET", `/v1/runs/${given}`), 404, "run_not_found");
    }
    const stranger = await tokenIn("elsewhere");
    expectProblem(await stranger.request("GET", `/v1/runs/${run.id.slice(0, 8)}`), 404, "run_not_found");
  });

  test("serves the command, and the audit log has the run's workspace", async () => {
    const checkout = new Checkout(service.plinth);
    checkout.env.PLINTH_WORKSPACE = undefined;
    const short = run.id.slice(0, 8);
    expect(await checkout.ok("runs", "apply", short, "-auto-approve")).toContain("Apply complete!");
    expect(await items(service.client, `/v1/audit?workspace=${run.workspace}&action=applyRun`)).toHaveLength(1);

    await applied(ada, run.workspace, holding("b"));
    const printed = await checkout.ok("runs", "rerun", short);
    expect(printed).toContain('"b" -> "a"');
    expect(printed.match(/plinth runs apply/g)).toHaveLength(1);
  });

  test("is refused if it fits several", async () => {
    const twin = `${run.id.slice(0, 9)}${run.id[9] === "0" ? "1" : "0"}${run.id.slice(10)}`;
    await withPool(service.plinth.env.DATABASE_URL ?? "", async (pool) => {
      const { rows } = await pool.query(
        `select string_agg(quote_ident(column_name), ', ') as names from information_schema.columns
         where table_name = 'runs' and column_name not in ('id', 'last_lease_id') and is_identity = 'NO' and is_generated = 'NEVER'`,
      );
      const { names } = rows[0];
      await pool.query(`insert into runs (id, ${names}) select $2, ${names} from runs where id = $1`, [run.id, twin]);
    });
    expectProblem(await ask(bob, run.id.slice(0, 8)), 409, "ambiguous_id", "Give more of it");
    expect(await bob.get(`/v1/runs/${run.id.slice(0, 10)}`)).toMatchObject({ id: run.id });
  });
});

async function tokenIn(workspace: string): Promise<Client> {
  const request = { name: workspace, actions: WORKING, workspaces: [workspace] };
  return new Client(
    ada.url,
    (await service.client.expectOk<{ token: string }>("POST", "/v1/tokens", request)).body.token,
  );
}

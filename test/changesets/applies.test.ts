import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Changeset } from "../../src/service/api/schemas/changesets.js";
import { data, ruleFor, WORKING } from "../rules/support.js";
import { addresses, applied, expectProblem, GatedChain, outputValues, useService } from "../service/harness.js";
import { query } from "../support/postgres.js";
import { waitFor } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { decide, gateOf, network, Repository } from "./support.js";

const service = useService({ mode: "external" });

/** Its apply fails until `mend` is called. */
function brittle(): { block: string; mend(): void } {
  const flag = join(temporaryDirectory(), "mended");
  return {
    block: data("brittle", `provisioner "local-exec" { command = "test -e ${flag}" }`),
    mend: () => writeFileSync(flag, ""),
  };
}

async function withReader(upstream: string): Promise<Repository> {
  const repository = await Repository.create(service.client, ["app", "network", "dns"]);
  const app = `${repository.reads("network")}output "seen" { value = local.network.vpc }`;
  return repository.write({ network: upstream, app, dns: data("zone") });
}

async function expectInStep(repository: Repository): Promise<void> {
  const { vpc } = await outputValues(service.client, repository.name("network"));
  expect(await outputValues(service.client, repository.name("app"))).toEqual({ seen: vpc });
}

test("a failure stops its readers and nothing else, and the changeset is resumed after a restart", async () => {
  const { block, mend } = brittle();
  const repository = await withReader(network("1", block));
  const failed = await repository.apply({ env: { TOKEN: "first" } });
  expect([failed.status, repository.statuses(failed)]).toEqual([
    "failed",
    { network: "failed", app: "blocked", dns: "applied" },
  ]);

  await service.plinth.restart("SIGKILL");
  mend();
  const path = `/v1/changesets/${failed.id}/resume`;
  expectProblem(await service.client.request("POST", path, {}), 400, "invalid_request", "TOKEN");
  const other = await new Repository(service.client, []).token(["read"]);
  expectProblem(await other.request("POST", path, {}), 403, "forbidden", "apply");
  const resumed = await decide(service.client, failed, "resume", { env: { TOKEN: "second" } });
  expect(resumed.status).toBe("applied");
  expect(repository.row(resumed, "dns").runId).toBe(repository.row(failed, "dns").runId);
  await expectInStep(repository);
  expectProblem(await service.client.request("POST", path, {}), 409, "wrong_changeset_status");
});

test("each run passes its own gates, and the readers go on after the approval, though nobody asks and the API restarts", async () => {
  const repository = await withReader(network("1"));
  await ruleFor(service.client, repository.name("network"), { approvals: 1 });
  const waiting = await repository.apply();
  expect(waiting).toMatchObject({ status: "waiting", settled: true, finishedAt: null });
  expect(repository.statuses(waiting)).toEqual({ network: "waiting", app: "pending", dns: "applied" });
  expectProblem(await service.client.request("POST", `/v1/changesets/${waiting.id}/approve`, {}), 403, "self_approval");

  const { token } = await repository.token(WORKING);
  await service.plinth.restart("SIGKILL");
  const path = `/v1/runs/${repository.row(waiting, "network").runId}/apply`;
  expect((await service.client.request("POST", path, {}, { authorization: `Bearer ${token}` })).status).toBe(202);
  await waitFor(
    "the reader is applied",
    async () => (await service.client.get(`/v1/workspaces/${repository.name("app")}`)).stateVersion,
  );
  await expectInStep(repository);
});

test("a job that is run again brings the readers into line, though their upstream has no changes left", async () => {
  const repository = await withReader(network("1"));
  await repository.applied();
  await applied(service.client, repository.name("network"), repository.write({ network: network("2") }).files, {
    directory: "network",
  });
  expect(repository.statuses(await repository.applied({ chosen: ["network"] }))).toEqual({
    network: "applied",
    app: "applied",
  });
  await expectInStep(repository);
  expect((await repository.applied({ chosen: ["network"] })).leftOut).toEqual([repository.name("app")]);
});

test("a resumed changeset does not undo a newer one, even one that retention has removed", async () => {
  const { block, mend } = brittle();
  const repository = await Repository.create(service.client, ["app"]);
  const older = await repository.write({ app: block }).apply();
  mend();
  const newer = await repository.write({ app: block + data("newer") }).applied();
  const held = await decide(service.client, older, "resume");
  expect(gateOf(repository.row(held, "app"), "newer-apply")?.status).toBe("held");
  await decide(service.client, older, "cancel");
  await query(service.plinth.env.DATABASE_URL ?? "", "delete from changesets where id = $1", [newer.id]);
  const resumed = await decide(service.client, older, "resume");
  expect([resumed.status, gateOf(repository.row(resumed, "app"), "newer-apply")?.status]).toEqual(["waiting", "held"]);
  expect(await addresses(service.client, repository.name("app"))).toContain("terraform_data.newer");
  expect(repository.statuses(await decide(service.client, older, "cancel"))).toEqual({ app: "canceled" });
});

test("a cancel stops the apply in progress, and starts no reader", async () => {
  const chain = new GatedChain();
  const repository = await withReader(network("1"));
  await repository.applied();
  repository.write({ network: `${chain.files["main.tf"]}\n${network("2")}` });
  const { body: started } = await repository.post({ operation: "apply", chosen: ["network"] }, service.client, 0);
  await waitFor("the apply is under way", () => chain.created().includes("second"));
  const planner = await repository.token(["read", "plan"]);
  expectProblem(await planner.request("POST", `/v1/changesets/${started.id}/cancel`, {}), 403, "forbidden", "apply");
  const canceled: Changeset = await decide(service.client, started, "cancel");
  expect([canceled.status, repository.statuses(canceled)]).toEqual([
    "canceled",
    { network: "canceled", app: "canceled" },
  ]);
  expect(chain.created()).not.toContain("third");
});

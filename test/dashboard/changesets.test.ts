import { expect, test } from "vitest";
import type { Changeset } from "../../src/service/api/schemas/changesets.js";
import { network, Repository } from "../changesets/support.js";
import { ruleFor, WORKING } from "../rules/support.js";
import { addresses } from "../service/harness.js";
import { confirm, data, dialogOf, follow, labelsOf, press, textOf, useDashboard } from "./harness.js";

const { service, open } = useDashboard();

test("a changeset is pictured, approved in one place, and shows what differs from its review", async () => {
  const repository = await Repository.create(service.client, ["network", "app"]);
  const [upstream, reader] = [repository.name("network"), repository.name("app")];
  const app = repository.reads("network") + data("web", "input = local.network.vpc");
  await repository.write({ network: network("1"), app }).applied();
  await ruleFor(service.client, repository.name("*"), { approvals: 1 });
  const preview = await repository
    .write({ network: network("2") })
    .plan({ chosen: ["network"], message: "New <b>VPC</b>" });

  const limited = await open(`changesets/${preview.id}`, {
    token: (await repository.token(["read"], ["network"])).token,
  });
  await textOf(limited.getByRole("main")).toContain("It also affects 1 workspace that you may not read");
  expect(await limited.content()).not.toContain(reader);
  expect(await limited.getByRole("button", { name: "Approve" }).count()).toBe(0);

  const page = await open("runs", { token: (await repository.token(WORKING)).token });
  await follow(page, "Changesets");
  await follow(page, "New <b>VPC</b>");
  await labelsOf(page.getByRole("region", { name: "Workspaces, upstream first" }).getByRole("link")).toEqual([
    `${upstream}: Planned, 1 to add, 1 to destroy`,
    `${reader}: Planned, 1 to change, reads ${upstream}`,
  ]);
  await press(page, "Approve");
  await textOf(dialogOf(page).getByRole("region", { name: upstream })).toContain("Replace terraform_data.vpc");
  await confirm(page, "Approve anyway");
  const approved = await service.client.get<Changeset>(`/v1/changesets/${preview.id}`);
  expect(approved.runs.map(({ approvals }) => approvals.length)).toEqual([1, 1]);

  const applying = await repository.write({ app: app + data("unseen") }).apply({ reviewed: preview.id });
  await page.goto(`${service.plinth.url}/#/changesets/${applying.id}`);
  await textOf(page.getByRole("region", { name: reader })).toContain("terraform_data.unseen: the plan would create it");
  await press(page, "Approve and apply");
  await confirm(page, "Approve anyway");
  await textOf(page.locator(".heading").getByRole("status")).toBe("Applied");
  expect(await addresses(service.client, reader)).toContain("terraform_data.unseen");

  await follow(page.getByRole("region", { name: upstream }), upstream);
  await textOf(page.getByRole("region", { name: "Shared outputs" })).toBe(`Is read by ${reader}`);
});

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { GatedChain, useService } from "../service/harness.js";
import { projectDirectory } from "../support/plinth.js";
import { startProxy } from "../support/proxy.js";
import { writeFiles } from "../support/temporary.js";
import { Checkout, CTRL_C, jsonLines } from "./checkout.js";

const service = useService({ mode: "embedded" });
const example = (name: string): string => join(projectDirectory, "examples", name);

async function savePlan(checkout: Checkout, ...args: string[]): Promise<string> {
  await checkout.ok("plan", "-out", "saved", ...args);
  return checkout.read("saved").trim();
}

test("a plan that only moves and forgets is not listed as one that does nothing", async () => {
  const checkout = new Checkout(service.plinth);
  writeFiles(checkout.directory, { "main.tf": 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" {}' });
  await checkout.ok("apply", "-auto-approve");
  writeFiles(checkout.directory, {
    "main.tf": `
      resource "terraform_data" "c" {}
      moved {
        from = terraform_data.a
        to   = terraform_data.c
      }
      removed {
        from = terraform_data.b
        lifecycle { destroy = false }
      }`,
  });
  const id = await savePlan(checkout);
  const counts = "+0 ~0 -0 (1 to move, 1 to forget)";
  expect(await checkout.ok("runs", "list")).toContain(counts);
  expect(await checkout.ok("runs", "show", id)).toContain(counts);
  await checkout.ok("runs", "discard", id);
});

describe("a saved plan", () => {
  test("is listed, shown, and applied from its file", async () => {
    const checkout = new Checkout(service.plinth);
    const id = await savePlan(checkout, "-markdown=plan.md", "-label", "commit=abc", "-message", "one\ntwo\u001b[2J");
    expect(checkout.read("plan.md")).toMatch(
      new RegExp(`^### Plan: 2 to add.*${service.plinth.url}/#/runs/${id}`, "s"),
    );
    expect(await checkout.ok("runs", "plan", id, "-markdown")).toBe(checkout.read("plan.md"));
    expect(await checkout.json("runs", "list", "-awaiting-approval")).toMatchObject([{ id }]);
    expect(await checkout.ok("runs", "list")).toMatch(/plan +planned +\+2 ~0 -0 .* one\\ntwo\\x1b\[2J\n$/);
    expect(await checkout.ok("runs", "show", id)).toMatch(/Status: +planned\n.*Labels: +commit=abc\n/s);
    expect(await checkout.ok("runs", "plan", id)).not.toContain("hidden-first");
    expect(await checkout.ok("runs", "plan", id, "-json", "-show-sensitive")).toContain("hidden-first");

    expect(await checkout.refused("apply", "saved", "-target=terraform_data.a")).toContain("Leave out -target");
    expect(await checkout.refused("apply", "saved", "-w", "other")).toContain("belongs to the workspace");
    expect(await checkout.refused("runs", "apply", id)).toContain("Pass -auto-approve");
    checkout.env.PLINTH_WORKSPACE = undefined;
    expect(await checkout.ok("apply", "saved")).toMatch(/2 to add.*Apply complete!.*name = "first"/s);
    expect(await checkout.refused("apply", "saved")).toContain("it is applied");
    const types = jsonLines(await checkout.ok("runs", "events", id, "-json")).map(({ type }) => type);
    expect(types.sort()).toEqual(["apply_complete", "apply_complete", "apply_start", "apply_start"]);
    expect(await checkout.json("runs", "list", "-awaiting-approval")).toEqual([]);
    expect(await checkout.json("runs", "list", "-status=applied", "-limit=1")).toMatchObject([{ id }]);
  });

  test("takes fresh credentials with its approval", async () => {
    const checkout = new Checkout(service.plinth, {
      "main.tf": 'resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "test $KEY = fresh" }\n}',
    });
    const id = await savePlan(checkout, "-env", "KEY=old");
    checkout.env.KEY = "fresh";
    expect(await checkout.ok("runs", "apply", id, "-auto-approve", "-env", "KEY")).toContain("1 added");
  });

  test("outlives a no and a Ctrl-C, and ends when it is discarded", async () => {
    const checkout = new Checkout(service.plinth);
    expect(await checkout.ok("plan", "-save")).toContain("waits for approval: plinth runs apply");
    const [{ id }] = await checkout.json<[{ id: string }]>("runs", "list");
    for (const keys of ["no\n", CTRL_C]) expect((await checkout.answer(keys, "runs", "apply", id)).code).toBe(1);
    expect(await checkout.statuses()).toEqual(["planned"]);
    expect(await checkout.json("runs", "discard", id)).toMatchObject({ status: "discarded" });
  });

  test("is not left in the file when the next plan fails, whose errors become the comment", async () => {
    const checkout = new Checkout(service.plinth);
    await savePlan(checkout);
    writeFiles(checkout.directory, { "bad.tf": 'output "x" { value = var.nope } # ``` <b>\n' });
    await checkout.refused("plan", "-out=saved", "-markdown=plan.md");
    expect(checkout.read("saved")).toBe("");
    expect(checkout.read("plan.md")).toMatch(/^### No plan: the run failed\n.*\n {4,}1: output "x".*<b>\n/s);
    expect(await checkout.refused("runs", "apply", (await checkout.runs())[0]?.id ?? "", "-auto-approve")).toContain(
      "it is failed",
    );
  });

  test("is not applied by a deployment's rules", async () => {
    const checkout = new Checkout(service.plinth);
    await savePlan(checkout, example("stack"), "-deployment=staging");
    expect(await checkout.runs()).toMatchObject([{ status: "planned", approval: { approved: true } }]);
    await checkout.ok("apply", "saved", "-auto-approve");
    expect(await checkout.ok("output", "-deployment=staging")).toContain("staging.example.com");
    expect(await checkout.ok("state", "show", "-deployment=staging")).toContain("# component.");
    expect(await checkout.json("runs", "list", "-deployment=staging")).toContainEqual(
      expect.objectContaining({ status: "applied" }),
    );
  });

  test("approves its own round, and not the next", async () => {
    const checkout = new Checkout(service.plinth);
    await savePlan(checkout, example("rounds"), "-defer");
    const { code, stdout, stderr } = await checkout.run("apply", "saved");
    expect([code, await checkout.statuses()], stderr).toEqual([1, ["planned", "applied"]]);
    const [, next = ""] = /plinth runs apply (\S+)/.exec(stdout) ?? [];
    expect(await checkout.ok("runs", "apply", next, "-auto-approve")).toContain("agent on node-a");
  });
});

describe("on a terminal", () => {
  test("progress is shown in place and in colour, after the reason for waiting", async () => {
    const chain = new GatedChain();
    const checkout = new Checkout(service.plinth, chain.files);
    await checkout.ok("workspace", "create");
    await checkout.ok("workspace", "lock", "-reason", "a freeze");
    const terminal = checkout.onTerminal("apply", "-auto-approve");
    await terminal.shows("a freeze");
    await checkout.ok("workspace", "unlock", "-force");
    await terminal.shows("Applying: 1 of 3 done, 1 in flight");
    expect(terminal.stdout).toMatch(/\d+s {2}lab_thing\.second: Creating/);
    chain.open();
    const { code, stdout } = await terminal.finished;
    expect(code).toBe(0);
    expect(stdout).toContain("\u001b[32m  + resource");
    expect(stdout.slice(stdout.lastIndexOf("\u001b[J"))).toMatch(/^.\[J.\[32m\s+Apply complete!/);
  });

  test.each([
    { name: "-no-color", args: ["-no-color"], env: {} },
    { name: "NO_COLOR", args: [], env: { NO_COLOR: "1" } },
  ])("$name turns colour off", async ({ args, env }) => {
    const checkout = new Checkout(service.plinth);
    Object.assign(checkout.env, env);
    const { stdout } = await checkout.onTerminal("plan", ...args).finished;
    expect(stdout).toContain("2 to add");
    expect(stdout).not.toMatch(/\[\d+m/);
  });

  test("Ctrl-C leaves a run that is only watched", async () => {
    const chain = new GatedChain();
    const { id } = await chain.start(service.client);
    const checkout = new Checkout(service.plinth);
    const terminal = checkout.onTerminal("runs", "watch", id);
    await terminal.shows("lab_thing.second: Creating");
    terminal.type(CTRL_C);
    expect((await terminal.finished).stdout).toContain("left as it is");
    chain.open();
    expect(await checkout.ok("runs", "watch", id)).toContain("3 added");
  });

  test("a second Ctrl-C kills, and what is then in doubt can be adopted", async () => {
    const chain = new GatedChain({ ignoresStop: true });
    const checkout = new Checkout(service.plinth, chain.files);
    const terminal = checkout.onTerminal("apply", "-auto-approve");
    await terminal.until("the provider is at work", () => chain.created().includes("second"));
    terminal.type(CTRL_C);
    await terminal.shows("Canceling once");
    terminal.type(CTRL_C);
    expect(await terminal.finished).toMatchObject({ code: 1, stdout: expect.stringContaining("plinth doubts list") });
    const [{ id }] = await checkout.json<[{ id: string }]>("doubts", "list");
    expect(await checkout.refused("doubts", "adopt", id)).toContain("No result ever came");
    expect(await checkout.ok("doubts", "adopt", id, "-id", "second")).toContain(
      "imports the object as lab_thing.second",
    );
  });
});

test("a run is canceled by force, and its doubt dismissed", async () => {
  const { id, workspace } = await new GatedChain().start(service.client);
  const checkout = new Checkout(service.plinth);
  checkout.env.PLINTH_WORKSPACE = workspace;
  await checkout.ok("runs", "cancel", id, "-force");
  expect(await checkout.refused("runs", "watch", id)).toContain("In doubt: the create of lab_thing.second");
  const [, doubt = ""] = /^(\d+) +create +lab_thing\.second +unknown/m.exec(await checkout.ok("doubts", "list")) ?? [];
  expect(await checkout.refused("doubts", "dismiss", doubt)).toContain("Pass -auto-approve");
  await checkout.ok("doubts", "dismiss", doubt, "-auto-approve");
  expect(await checkout.json("doubts", "list", "-resolved")).toMatchObject([{ resolution: "dismissed" }]);
});

test("without a terminal, the reason for waiting is one plain line", async () => {
  const checkout = new Checkout(service.plinth);
  await checkout.ok("workspace", "create");
  const lock = await checkout.json<{ id: string }>("workspace", "lock", "-reason", "a freeze");
  const applying = checkout.start("apply", "-auto-approve");
  await applying.until("it says why it waits", () => applying.stdout.includes("a freeze"));
  expect(await checkout.ok("runs", "show", (await checkout.runs())[0]?.id ?? "")).toMatch(/Waiting: .*a freeze/);
  await checkout.ok("workspace", "unlock", "-lock-id", lock.id);
  const { code, stdout } = await applying.finished;
  expect([code, stdout.split("a freeze").length - 1, stdout.includes("\u001b")]).toEqual([0, 1, false]);
});

test("a lost reply to the submission makes one run, and a stream that is cut loses and repeats nothing", async () => {
  const checkout = new Checkout(service.plinth, { "main.tf": 'resource "terraform_data" "a" { count = 10 }' });
  const proxy = await startProxy(service.plinth.url, ({ method, url = "" }, attempt) => {
    if (method === "POST") return attempt === 1 && "lose";
    return url.includes("/events") && attempt <= 3 && { cutAfterBytes: 500 };
  });
  checkout.env.PLINTH_URL = proxy.url;
  const lines = jsonLines(await checkout.ok("apply", "-auto-approve", "-json"));
  expect(lines.flatMap(({ seq }) => seq ?? [])).toEqual(Array.from({ length: 20 }, (_, index) => index + 1));
  expect(await checkout.statuses()).toEqual(["applied"]);
  expect(proxy.requests.filter((line) => line.startsWith("POST"))).toHaveLength(2);
  expect(proxy.requests.filter((line) => line.endsWith("/events"))).toHaveLength(4);
});

test("a lost reply to the approval is no failure", async () => {
  const checkout = new Checkout(service.plinth);
  await savePlan(checkout);
  const proxy = await startProxy(
    service.plinth.url,
    ({ method }, attempt) => method === "POST" && attempt === 1 && "lose",
  );
  checkout.env.PLINTH_URL = proxy.url;
  expect(await checkout.ok("apply", "saved")).toContain("2 added");
});

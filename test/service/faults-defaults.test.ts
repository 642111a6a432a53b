import { expect, test } from "vitest";
import { GatedChain, useService } from "./harness.js";

const service = useService({ mode: "external", workers: 0 });

// The one test that looks at the clock. Nearly all of the time is spent waiting, so load hardly changes it.
test("with the default lease, a killed apply is interrupted within 45 seconds", async () => {
  const { client, plinth } = service;
  const worker = plinth.startWorker();
  const { id } = await new GatedChain().start(client);
  const killedAt = Date.now();
  await worker.stop("SIGKILL");
  const run = await client.settled(id);
  expect(run.status).toBe("interrupted");
  expect(Date.parse(String(run.finishedAt)) - killedAt).toBeLessThan(45_000);
});

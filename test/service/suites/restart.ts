import { describe, expect, test } from "vitest";
import { addresses, GatedChain, holding, outputValues, type Service } from "../harness.js";

export function restartSuite(service: Service): void {
  describe("restarts", () => {
    test("SIGTERM finishes the apply in progress and ends waits cleanly", async () => {
      const { client, plinth } = service;
      const chain = new GatedChain();
      const { id } = await chain.start(client);
      const locked = await client.createWorkspace();
      await client.expectOk("POST", `/v1/workspaces/${locked}/lock`);
      const wait = client.get(`/v1/runs/${(await client.submit(locked, holding("a"))).id}?wait=600`);

      const { server } = plinth;
      const restarted = plinth.restart("SIGTERM");
      await server.until("it drains", () => server.output.includes("waiting for the runs in progress"));
      chain.open();
      expect(await wait).toMatchObject({ status: "queued" });
      await restarted;
      expect((await server.finished).code).toBe(0);
      expect(await client.get(`/v1/runs/${id}`)).toMatchObject({ status: "applied" });
    });

    test("after SIGKILL, saved plans and recorded results are there, and the apply is not run again", async () => {
      const { client, plinth } = service;
      const other = await client.createWorkspace();
      const saved = await client.run(other, holding("saved"));
      const chain = new GatedChain();
      const { workspace, id } = await chain.start(client);
      await plinth.restart("SIGKILL");

      const run = await client.settled(id);
      expect([run.status, run.inDoubt]).toEqual(["interrupted", [{ address: "lab_thing.second", action: "create" }]]);
      expect(await addresses(client, workspace)).toEqual(["lab_thing.first"]);
      expect(chain.created()).toEqual(["first", "second"]);
      expect(await client.apply(saved.id)).toMatchObject({ status: "applied" });
      expect(await outputValues(client, other)).toEqual({ a: "saved" });
    });
  });
}

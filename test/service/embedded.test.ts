import { expect, test } from "vitest";
import { spawnPlinth } from "../support/plinth.js";
import { serviceSuites } from "./suites/index.js";

const service = serviceSuites("embedded");

test("a second process is kept out of the data directory", async () => {
  const { code, stderr } = await spawnPlinth(["serve"], { ...service.plinth.env, PORT: "0" }).finished;
  expect(stderr).toContain("already using the data directory");
  expect(code).toBe(1);
});

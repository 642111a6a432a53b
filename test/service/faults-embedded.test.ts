import { afterAll } from "vitest";
import { serve, type Variables } from "../support/plinth.js";
import type { TestProcess } from "../support/process.js";
import { runFaultSuite } from "./faults-suite.js";
import { useService } from "./harness.js";

// The embedded service is its own worker. suites/restart.ts kills it and sends it SIGTERM.

const service = useService({ mode: "embedded", env: { PLINTH_SPARE_RUNNERS: "0" } });
let replacement: { readonly server: TestProcess; readonly env: Variables } | undefined;

afterAll(() => replacement?.server.stop("SIGKILL"));

runFaultSuite(service, async (env) => {
  if (env === replacement?.env) return;
  await (replacement ?? service.plinth).server.stop();
  replacement = { server: await serve([], { ...service.plinth.env, ...env }), env: env ?? {} };
});

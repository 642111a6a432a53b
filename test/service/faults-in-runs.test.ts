import type { Variables } from "../support/plinth.js";
import type { TestProcess } from "../support/process.js";
import { runFaultSuite } from "./faults-suite.js";
import { useService } from "./harness.js";

const service = useService({ mode: "external", workers: 0, env: { PLINTH_SPARE_RUNNERS: "0" } });
let current: { readonly worker: TestProcess; readonly env: Variables | undefined } | undefined;

runFaultSuite(service, async (env) => {
  if (current && current.env === env) return;
  await current?.worker.stop("SIGKILL");
  current = { worker: service.plinth.startWorker(env), env };
});

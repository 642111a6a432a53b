// Measures the processor time of the provider processes alone, by running the engine in this process. Linux only.
import { readFileSync } from "node:fs";
import { engineWorkspace } from "../test/support/engine.js";
import { startMoto } from "../test/support/moto.js";
import { providerMirror } from "../test/support/toolchain.js";
import { workloads } from "./workloads.js";

const TICKS_PER_SECOND = 100;

/** The user and system time of the children that have ended. */
function childSeconds(): number {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}

providerMirror({ aws: true });
const moto = await startMoto();
const rows: object[] = [];
for (const name of ["small", "aws", "plugin"]) {
  const files = workloads[name]?.("salt", 1000).files ?? {};
  const workspace = engineWorkspace();
  const seconds = async (apply: boolean): Promise<number> => {
    const before = childSeconds();
    const { failed, diagnostics } = await workspace.step({ files, options: { env: moto.env, apply } });
    if (failed) throw new Error(`The ${failed} of ${name} failed: ${JSON.stringify(diagnostics)}`);
    return childSeconds() - before;
  };
  // The first plan may have to fetch schemas.
  await seconds(false);
  const plan = await seconds(false);
  const apply = (await seconds(true)) - plan;
  const replan = await seconds(false);
  rows.push({ workload: name, plan: plan.toFixed(2), apply: apply.toFixed(2), replan: replan.toFixed(2) });
}
await moto.stop();
console.table(rows);
process.exit(0);

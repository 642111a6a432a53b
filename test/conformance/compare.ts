// Takes any configuration through its whole life on Plinth, with OpenTofu as the live judge. See docs/testing.md.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { parseArgs } from "node:util";
import { startMoto } from "../support/moto.js";
import { findOrStartPlinth } from "../support/plinth.js";
import { providerMirror } from "../support/toolchain.js";
import { common, stepDifferences } from "./differences.js";
import { digest, errorTexts, stateInstances } from "./digest.js";
import { referenceWorkspace } from "./reference-workspace.js";
import { serviceWorkspace } from "./service-workspace.js";
import type { StepResult, Workspace } from "./workspace.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { aws: { type: "boolean" }, "plan-only": { type: "boolean" }, "reference-only": { type: "boolean" } },
});
const [root, directory = "."] = positionals;
if (!root) {
  console.error("Usage: npm run compare -- [--aws] [--plan-only] [--reference-only] BUNDLE_ROOT [ROOT_MODULE]");
  process.exit(2);
}

const files = Object.fromEntries(
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((path) => !/(^|\/)\.(git|terraform)\//.test(path))
    .map((path) => [path, readFileSync(join(root, path))]),
);
const mirror = providerMirror({ aws: flags.aws });
const options = { directory, env: flags.aws ? (await startMoto()).env : {} };
const subject = await openSubject();
const tally = { passed: 0, failed: 0 };

async function openSubject(): Promise<Workspace> {
  if (flags["reference-only"]) return referenceWorkspace("tofu");
  return serviceWorkspace(
    await findOrStartPlinth(() => ({ mode: "external", env: { PLINTH_PROVIDER_MIRROR: mirror } })),
  );
}

function report(name: string, problems: readonly string[]): boolean {
  const passed = problems.length === 0;
  tally[passed ? "passed" : "failed"]++;
  console.log([`${passed ? "ok" : "FAIL"} ${name}`, ...problems.slice(0, 10)].join("\n  "));
  return passed;
}

async function samePlan(name: string, stateText?: string): Promise<boolean> {
  const judge = (): Promise<StepResult> =>
    referenceWorkspace("tofu").step({
      files: { ...files, ...(stateText && { "exported.state": stateText }) },
      options: { ...options, apply: false, ...(stateText && { state: "exported.state" }) },
    });
  const judged = await judge();
  if (judged.failed) return report(`${name}: OpenTofu cannot plan this`, errorTexts(judged));
  const expected = common([digest(judged), digest(await judge())]);
  const actual = await subject.step({ files, options: { ...options, apply: false } });
  const changes = judged.plan?.resource_changes?.filter(({ change }) => change.actions[0] !== "no-op") ?? [];
  return report(`${name} (${changes.length} changes)`, [
    ...errorTexts(actual),
    ...stepDifferences(expected, digest(actual)),
  ]);
}

async function lifecycle(): Promise<void> {
  if (!(await samePlan("the first plan equals the reference")) || flags["plan-only"]) return;
  const applied = await subject.step({ files, options });
  if (!report("the apply succeeds", errorTexts(applied))) return;
  await samePlan("the next plan equals the reference, run on the exported state", applied.stateText);
  const destroyed = await subject.step({ files, options: { ...options, mode: "destroy" } });
  const left = stateInstances(destroyed.state).map(([address]) => address);
  report("the destroy leaves nothing", [...errorTexts(destroyed), ...left]);
}

await lifecycle();
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exit(tally.failed > 0 ? 1 : 0);

// `npm run kubernetes`: takes the Kubernetes and Helm providers through apply, change and destroy on a real API
// server. OpenTofu plans each step too, from Plinth's state, and the plans must agree. See docs/compatibility.md.
import { dirname } from "node:path";
import { differences, stepDifferences } from "../../test/conformance/differences.js";
import { digest, errorTexts, stateInstances } from "../../test/conformance/digest.js";
import { referenceWorkspace } from "../../test/conformance/reference-workspace.js";
import { serviceWorkspace } from "../../test/conformance/service-workspace.js";
import type { StepOptions, StepResult } from "../../test/conformance/workspace.js";
import { startPlinth } from "../../test/support/plinth.js";
import { providerMirror, tool } from "../../test/support/toolchain.js";
import { startCluster } from "./cluster.js";
import { configuration, expectedObjects, type Objects, WIDGET_PATH } from "./configuration.js";

// OpenTofu inherits this environment, where a variable such as KUBE_HOST would send it to somebody's real cluster.
for (const name of Object.keys(process.env)) {
  if (/^(KUBE|HELM)/.test(name)) delete process.env[name];
}

const env = {
  PLINTH_PROVIDER_MIRROR: providerMirror({ kubernetes: true }),
  PATH: `${dirname(tool("bwrap"))}:${process.env.PATH}`,
};
const [cluster, plinth] = await Promise.all([startCluster(), startPlinth({ mode: "embedded", env })]);
const workspace = serviceWorkspace(plinth.client);
const files = { ...configuration, kubeconfig: cluster.kubeconfig };
let stateText: string | undefined;

/** Each step builds on the one before, so the first failure ends the script. */
function report(name: string, problems: readonly string[]): void {
  if (problems.length > 0) throw new Error([`FAIL ${name}`, ...problems].join("\n  "));
  console.log(`ok ${name}`);
}

/** Takes a step on Plinth, whose plan must equal OpenTofu's and change that many objects. */
async function step(name: string, options: StepOptions, changes: number): Promise<StepResult> {
  const judged = await referenceWorkspace("tofu").step({
    files: { ...files, ...(stateText && { "exported.state": stateText }) },
    options: { ...options, apply: false, ...(stateText && { state: "exported.state" }) },
  });
  const result = await workspace.step({ files, options });
  stateText = result.stateText ?? stateText;
  const changed = result.plan?.resource_changes?.filter(({ change }) => change.actions[0] !== "no-op") ?? [];
  report(`${name}: ${changes} to change, as OpenTofu plans`, [
    ...errorTexts(judged).map((text) => `OpenTofu: ${text}`),
    ...errorTexts(result),
    ...stepDifferences(digest(judged), digest({ plan: result.plan })),
    ...differences(changes, changed.length, "changes"),
  ]);
  return result;
}

/** The parts of an object that `wanted` names, since the API server adds many fields of its own. */
function fieldsLike(wanted: unknown, actual: unknown): unknown {
  if (typeof wanted !== "object" || typeof actual !== "object" || !wanted || !actual) return actual;
  if (Array.isArray(actual)) return actual.map((item, index) => fieldsLike(Reflect.get(wanted, index), item));
  return Object.fromEntries(
    Object.entries(wanted).map(([key, value]) => [key, fieldsLike(value, Reflect.get(actual, key))]),
  );
}

async function checkCluster(name: string, objects: Objects): Promise<void> {
  const problems: string[] = [];
  for (const [path, wanted] of Object.entries(objects)) {
    problems.push(...differences(wanted, fieldsLike(wanted, await cluster.get(path)), path));
  }
  report(name, problems);
}

async function apply(name: string, release: number, withWidget: boolean, changes: number): Promise<void> {
  const variables = { release, with_widget: withWidget };
  await step(name, { variables }, changes);
  await checkCluster("the cluster holds the objects", expectedObjects(release, withWidget));
  await step("the next plan", { variables, apply: false }, 0);
}

async function destroy(): Promise<void> {
  const { state } = await step("destroy", { variables: { release: 2, with_widget: true }, mode: "destroy" }, 6);
  report(
    "the state is empty",
    stateInstances(state).map(([address]) => address),
  );
  const paths = [1, 2].flatMap((release) => Object.keys(expectedObjects(release, true)));
  await checkCluster("the objects are gone", Object.fromEntries(paths.map((path) => [path, undefined])));
}

/** The provider refuses to plan an object together with its definition, unless it may defer. */
async function applyInRounds(): Promise<void> {
  const { client } = plinth;
  const name = await client.createWorkspace();
  const variables = { release: 1, with_widget: true };
  const { diagnostics } = await client.run(name, files, { variables });
  const isAdvised = diagnostics.some(({ detail }) => detail.includes("-defer"));
  report("an object without its definition is refused, with advice", isAdvised ? [] : [JSON.stringify(diagnostics)]);
  const first = await client.run(name, files, { variables, defer: true, autoApply: true });
  const last = first.nextRun ? await client.settled(String(first.nextRun)) : first;
  report(
    "two rounds create both",
    differences(["applied", 2], [last.status, last.round], JSON.stringify(last.diagnostics)),
  );
  await checkCluster("the cluster holds the objects", expectedObjects(1, true));
}

/** The service picks its own level, and falls back to no sandbox where none works. */
async function checkIsolation(): Promise<void> {
  type System = { isolation: string; workers: { isolationNotes: string[] }[] };
  const { isolation, workers } = await plinth.client.get<System>("/v1/system");
  const reasons = workers.flatMap(({ isolationNotes }) => isolationNotes);
  report(`the runs had a sandbox: ${isolation}`, isolation === "none" ? ["No level works here.", ...reasons] : []);
}

try {
  await apply("create typed resources, a custom resource definition and a release", 1, false, 5);
  await apply("create an object of that definition", 1, true, 1);
  await apply("update, replace and upgrade", 2, true, 5);
  await cluster.delete(WIDGET_PATH);
  await apply("restore an object that was deleted outside Plinth", 2, true, 1);
  await destroy();
  await applyInRounds();
  await checkIsolation();
} catch (error) {
  console.error(error);
  process.exitCode = 1;
} finally {
  await Promise.all([plinth.stop(), cluster.stop()]);
}
process.exit();

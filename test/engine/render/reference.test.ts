import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findCases, readCase } from "../../conformance/case-file.js";
import { type Plinth, startPlinth } from "../../support/plinth.js";
import { runChecked } from "../../support/process.js";
import { temporaryDirectory, writeFiles } from "../../support/temporary.js";
import { providerMirror, referenceEnvironment, tool } from "../../support/toolchain.js";

// OpenTofu applies a case's first step. Both engines then plan each later step from that state.

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded", env: { PLINTH_PROVIDER_MIRROR: providerMirror() } });
});
afterAll(() => plinth?.stop());

const cases = findCases(fileURLToPath(new URL("cases", import.meta.url)));

test.each(cases.map((path) => ({ name: basename(path), path })))(
  "$name is shown as OpenTofu shows it",
  async ({ path }) => {
    const [first, ...later] = readCase(path).steps;
    const cwd = temporaryDirectory(first?.files);
    const env = { ...process.env, ...referenceEnvironment() };
    const tofu = (...args: string[]): Promise<string> => runChecked(tool("tofu"), args, { cwd, env });
    await tofu("init");
    await tofu("apply", "-auto-approve");
    const { client } = plinth;
    const workspace = await client.createWorkspace();
    await client.expectOk("PUT", `/v1/workspaces/${workspace}/state`, await tofu("state", "pull"));

    for (const { files, options } of later) {
      writeFiles(cwd, files);
      writeFileSync(join(cwd, "step.tfvars.json"), JSON.stringify(options.variables ?? {}));
      await tofu("init");
      await tofu("plan", "-out=saved", "-var-file=step.tfvars.json", `-destroy=${options.mode === "destroy"}`);
      const run = await client.run(workspace, files, { variables: options.variables, mode: options.mode });
      expect(run.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
      const read = async (query: string): Promise<string> =>
        (await client.expectOk("GET", `/v1/runs/${run.id}/plan?${query}`)).text;
      expect.soft(sharedJson(await read("reveal=true"))).toEqual(sharedJson(await tofu("show", "-json", "saved")));
      expect.soft(sharedText(await read("format=text"))).toBe(sharedText(await tofu("show", "-no-color", "saved")));
    }
  },
);

/** Without the differences that docs/plans.md lists. */
function sharedJson(text: string): unknown {
  const ignored = new Set([
    "timestamp",
    "complete",
    "applyable",
    "relevant_attributes",
    "triggered_by",
    "unknown_causes",
  ]);
  const plan = JSON.parse(text, (key, value) => (ignored.has(key) ? undefined : value));
  delete plan.prior_state.values.outputs;
  for (const resource of plan.prior_state.values.root_module.resources) delete resource.depends_on;
  const root = plan.planned_values.root_module;
  root.resources = root.resources?.filter((resource: object) => "values" in resource);
  return plan;
}

/** The diffs, the headlines and the totals. Plinth words the rest itself, hides more, and marks more replacements. */
function sharedText(text: string): string {
  return text
    .slice(text.search(/will perform the following actions:/))
    .replace(/^ {2}# \S+ will be removed from the[\s\S]*?\n *}\n\n/gm, "")
    .replace(/^ {2}# \(.*\n/gm, "")
    .replace(/^ *# (Warning: this|after applying|display in UI).*\n/gm, "")
    .replace(/^( {6}. output +=) \{\n[\s\S]*?\n {8}\}/gm, "$1")
    .replace(/(triggers_replace += \{) # forces replacement|\r/g, "$1")
    .trim();
}

// Takes steps on a running Plinth, over HTTP.
import type { Client, Run } from "../support/client.js";
import { importedState, type PlanJson, parseExactJson, type Step, type Workspace } from "./workspace.js";

export function serviceWorkspace(client: Client): Workspace {
  let name: string | undefined;

  async function exportState(deployment: string | undefined): Promise<string> {
    // A deployment has no single state file, and only its outputs are compared.
    if (deployment) {
      const { text } = await client.expectOk(
        "GET",
        `/v1/workspaces/${name}/outputs?reveal=true&deployment=${deployment}`,
      );
      return `{"outputs":${text}}`;
    }
    const { status, text } = await client.request("GET", `/v1/workspaces/${name}/state`);
    if (status !== 200 && status !== 404) throw new Error(`Reading the state gave ${status} ${text}`);
    return status === 200 ? text : "{}";
  }

  return {
    async step(step: Step) {
      name ??= await client.createWorkspace();
      const imported = importedState(step);
      if (imported) await client.expectOk("PUT", `/v1/workspaces/${name}/state?force=true`, imported);

      const {
        validate,
        apply = true,
        mode,
        variables,
        env,
        targets,
        excludes,
        replace,
        invoke,
        refresh,
        directory,
        deployment,
      } = step.options;
      const settings = { mode, variables, env, targets, excludes, replace, invoke, refresh, directory, deployment };
      const planned = await client.run(name, step.files, { operation: validate ? "validate" : "plan", ...settings });
      if (planned.status === "failed") return { failed: "plan", diagnostics: planned.diagnostics };
      expectStatus(planned, validate ? "validated" : "planned");
      if (validate) return {};
      const plan = parseExactJson<PlanJson>(
        (await client.expectOk("GET", `/v1/runs/${planned.id}/plan?reveal=true`)).text,
      );
      if (!apply) return { plan };

      const applied = await client.apply(planned.id);
      if (applied.status !== "failed") expectStatus(applied, "applied");
      const stateText = await exportState(deployment);
      return {
        ...(applied.status === "failed" && { failed: "apply", diagnostics: applied.diagnostics }),
        plan,
        state: parseExactJson(stateText),
        stateText,
        events: await client.events(planned.id),
      };
    },
  };
}

function expectStatus(run: Run, status: string): void {
  if (run.status !== status) {
    throw new Error(`The run is ${run.status}, not ${status}: ${JSON.stringify(run.diagnostics)}`);
  }
}

import type { ProviderFactory } from "../../../src/providers/provider.js";
import { factoryOf } from "../../providers/support.js";
import { installLabProvider, LAB_ADDRESS, Lab } from "../../support/provider/lab.js";
import { Project } from "./project.js";

let factory: Promise<ProviderFactory> | undefined;

export async function labProject(): Promise<{ readonly lab: Lab; readonly project: Project }> {
  factory ??= factoryOf(LAB_ADDRESS, installLabProvider());
  return { lab: new Lab(), project: new Project(new Map([[LAB_ADDRESS, await factory]])) };
}

/** A `lab_call` action that is named after its label. */
export function call(label: string, ...args: readonly string[]): string {
  return `action "lab_call" "${label}" {\nconfig {\n${[`name = "${label}"`, ...args].join("\n")}\n}\n}\n`;
}

/** A `lifecycle` block with one trigger. `labels` are those of `lab_call` actions, with spaces between them. */
export function on(events: string, labels: string, more = ""): string {
  const actions = labels.split(" ").map((label) => `action.lab_call.${label}`);
  return `lifecycle {\naction_trigger {\nevents = [${events}]\nactions = [${actions}]\n${more}\n}\n}`;
}

/** A `lab_thing` that is named after its label, unless the arguments name it. */
export function thing(label: string, ...args: readonly string[]): string {
  const name = args.some((argument) => argument.startsWith("name")) ? [] : [`name = "${label}"`];
  return `resource "lab_thing" "${label}" {\n${[...name, ...args].join("\n")}\n}\n`;
}

import type { ProviderFactory } from "../../../src/providers/provider.js";
import { factoryOf } from "../../providers/support.js";
import { installLabProvider, LAB_ADDRESS, Lab } from "../../support/provider/lab.js";
import { Project } from "./project.js";

let factory: Promise<ProviderFactory> | undefined;

export async function labProject(): Promise<{ readonly lab: Lab; readonly project: Project }> {
  factory ??= factoryOf(LAB_ADDRESS, installLabProvider());
  return { lab: new Lab(), project: new Project(new Map([[LAB_ADDRESS, await factory]])) };
}

/** A `lab_thing` that is named after its label, unless the arguments name it. */
export function thing(label: string, ...args: readonly string[]): string {
  const name = args.some((argument) => argument.startsWith("name")) ? [] : [`name = "${label}"`];
  return `resource "lab_thing" "${label}" {\n${[...name, ...args].join("\n")}\n}\n`;
}

import { fileURLToPath } from "node:url";
import { temporaryDirectory } from "../temporary.js";
import { buildProvider } from "./lab.js";

export const PICKY_ADDRESS = "registry.opentofu.org/plinth/picky";

/** Builds the provider of `picky-main.ts` into a mirror directory, and returns its executable. */
export function installPickyProvider(mirror: string = temporaryDirectory()): string {
  return buildProvider("picky", fileURLToPath(new URL("picky-main.ts", import.meta.url)), mirror);
}

/** The requirement and a configuration of the provider, for which these servers exist, by name. */
export function pickyHeader(servers: Readonly<Record<string, object>>): string {
  const files = Object.entries(servers).map(([name, attributes]) => [`${name}.json`, JSON.stringify(attributes)]);
  return `terraform {
  required_providers {
    picky = { source = "plinth/picky" }
  }
}

provider "picky" {
  directory = "${temporaryDirectory(Object.fromEntries(files))}"
}
`;
}

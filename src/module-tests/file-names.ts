import { conflicts, type Dialect } from "../engine/dialect.js";

export const TEST_DIRECTORY = "tests";
const TEST_FILE = /^([^.].*)\.(tftest|tofutest)\.(hcl|json)$/s;

/** A `.tofutest` file that is read hides the `.tftest` file of the same name and syntax. */
export function testFileNames(names: readonly string[], dialect: Dialect): string[] {
  return names.filter((name) => {
    const [, stem, extension, syntax] = TEST_FILE.exec(name) ?? [];
    if (!conflicts.readsTofuFiles[dialect]) return extension === "tftest";
    return stem !== undefined && !(extension === "tftest" && names.includes(`${stem}.tofutest.${syntax}`));
  });
}

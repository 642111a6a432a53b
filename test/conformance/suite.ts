import { join, relative } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Mode, type Plinth, startPlinth } from "../support/plinth.js";
import { providerMirror } from "../support/toolchain.js";
import { casesDirectory, findCases, readCase } from "./case-file.js";
import { checkCase } from "./check.js";
import { serviceWorkspace } from "./service-workspace.js";

/** Declares one test for each case below the directory, run over HTTP against a service of their own. */
export function testCases(directory: string, mode: Mode): void {
  let plinth: Plinth;
  beforeAll(async () => {
    plinth = await startPlinth({ mode, env: { PLINTH_PROVIDER_MIRROR: providerMirror() } });
  });
  afterAll(() => plinth?.stop());

  for (const path of findCases(join(casesDirectory, directory))) {
    test.concurrent(relative(casesDirectory, path), { timeout: 600_000 }, async () => {
      const problems = await checkCase(readCase(path), () => serviceWorkspace(plinth.client));
      expect(problems.flat()).toEqual([]);
    });
  }
}

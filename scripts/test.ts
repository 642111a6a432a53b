// `npm test` and `npm run test:quick`: installs the programs that tests need, runs vitest, and says what had to be left out.
import { relative } from "node:path";
import { parseArgs } from "node:util";
import { startVitest, type TestModule } from "vitest/node";
import {
  accountPrograms,
  azurite,
  chromium,
  MissingToolError,
  pgbouncer,
  providerMirror,
  type Tool,
  tinyproxy,
  tool,
} from "../test/support/toolchain.js";

const NEEDED: readonly Tool[] = [
  "postgres",
  "redis-server",
  "tofu",
  "terraform",
  "conftest",
  "opa",
  "docker-compose",
  "sshd",
  "bwrap",
  "gitea",
  "jq",
  "gpg",
  "strace",
  "zsh",
  "fish",
  "moto_server",
];

/** The language and the engine, without the few files there that start a service or an emulator, or ask a CLI at length. */
const QUICK = {
  include: ["test/{language,engine}/**/*.test.ts", "test/conformance/{check,engine,unrecorded}.test.ts"],
  exclude: [
    "test/engine/providers/{canceled,generated}-aws.test.ts",
    "test/engine/render/{policy,reference,secrets}.test.ts",
    "test/language/functions/generated.test.ts",
  ],
  // A third of the time would go to loading the engine anew for each file.
  isolate: false,
};

const { values: flags, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: "boolean" } },
});

interface Failure {
  readonly name?: string | undefined;
  readonly message: string;
}

const tally = { passed: 0, failed: 0 };
/** What is missing and how to get it, to the files that need it. */
const leftOut = new Map<string, Set<string>>();

/** Installing here keeps downloads out of the tests' time limits. */
function installTools(): void {
  let failed = false;
  const programs = (names: readonly Tool[]): (() => string)[] => names.map((name) => () => tool(name));
  const needed = flags.quick
    ? programs(["tofu", "terraform"])
    : [accountPrograms, azurite, chromium, pgbouncer, tinyproxy, ...programs(NEEDED)];
  for (const install of [providerMirror, ...needed]) {
    try {
      install();
    } catch (error) {
      if (!(error instanceof MissingToolError)) throw error;
      console.error(error.message);
      failed = true;
    }
  }
  // Otherwise each test file would try again.
  if (failed) process.env.TOOLCHAIN_INSTALL = "0";
}

function countFailure(file: string, errors: readonly Failure[]): void {
  if (errors.length === 0) return;
  const missing = errors.find(({ name }) => name === MissingToolError.name);
  if (missing) leftOut.set(missing.message, (leftOut.get(missing.message) ?? new Set<string>()).add(file));
  if (!missing || process.env.CI === "true") tally.failed++;
}

function count(module: TestModule): void {
  const file = relative(".", module.moduleId);
  for (const suite of [module, ...module.children.allSuites()]) countFailure(file, suite.errors());
  for (const test of module.children.allTests()) {
    const { state, errors = [] } = test.result();
    if (state === "passed") tally.passed++;
    else countFailure(file, errors);
  }
}

installTools();
const vitest = await startVitest("test", filters, { run: true, ...(flags.quick && QUICK) });
for (const module of vitest.state.getTestModules()) count(module);
tally.failed += vitest.state.getUnhandledErrors().length;
await vitest.close();

for (const [reason, files] of leftOut) {
  const verdict =
    process.env.CI === "true" ? "Left out, which is a failure under CI=true" : "Left out, and not counted";
  console.log([`${verdict}. ${reason}`, ...files].join("\n  "));
}
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exit(tally.failed > 0 || tally.passed === 0 ? 1 : 0);

import { expect, onTestFinished, test, vi } from "vitest";
import { RunnerProcess } from "../../src/agent/runner-process.js";
import { readRunnerSettings } from "../../src/agent/runner-settings.js";
import { hostSandbox } from "../../src/agent/sandbox/host.js";
import { Spares } from "../../src/agent/spares.js";
import { warmUp } from "../../src/runner/warm-up.js";
import { waitFor } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";

// The machine is always busy here, and the compile cache must be made all the same.
vi.mock("../../src/agent/idle-watch.js", () => ({ watchIdleTime: () => () => false }));

const settings = readRunnerSettings({ PLINTH_SPARE_RUNNERS: "1" }, temporaryDirectory());
const sandbox = await hostSandbox(false);

async function startRunner(compileCache?: Buffer): Promise<RunnerProcess> {
  const runner = await RunnerProcess.start(sandbox, settings.memoryMegabytes, compileCache);
  onTestFinished(() => {
    runner.kill();
    return runner.released;
  });
  return runner;
}

async function usesCompileCache(runner: RunnerProcess): Promise<boolean> {
  return (await runner.channel.call("greet", { paths: [] })).usesCompileCache;
}

test("the warm-up gets through all its phases", async () => {
  expect(await warmUp(new AbortController())).toMatchObject({
    status: "succeeded",
    diagnostics: [],
    hasChanges: false,
  });
});

test("a runner takes a compile cache of its own bundle, and loads without any other", async () => {
  const { compileCache } = await (await startRunner()).channel.call("compiled", {});
  const ofAnotherBundle = Buffer.from(compileCache).fill("0", 0, 64);
  const caches = [compileCache, ofAnotherBundle, compileCache.subarray(0, 1000), undefined];
  const runners = await Promise.all(caches.map(startRunner));
  expect(await Promise.all(runners.map(usesCompileCache))).toEqual([true, false, false, false]);
});

test("a spare that a run has taken is replaced during that run, but not at its start", async () => {
  const launch = vi.fn(sandbox.launch);
  const spares = new Spares({ ...sandbox, launch }, { ...settings, spares: 2 }, await startRunner());
  onTestFinished(() => spares.close());
  const starts = vi.spyOn(RunnerProcess, "start");
  await waitFor("the second spare is started", () => starts.mock.results.length === 1);
  await usesCompileCache(await starts.mock.results[0]?.value);
  const taken = await spares.take();
  expect(launch).toHaveBeenCalledTimes(1);
  await waitFor("the third is started", () => launch.mock.calls.length === 2);
  expect(taken.running).toBe(true);
});

test.each([
  { name: "a spare that has seen no run", isTakenMeanwhile: false, want: true },
  { name: "no spare that a run takes before it has answered", isTakenMeanwhile: true, want: false },
])("later runners get the compile cache of $name", async ({ isTakenMeanwhile, want }) => {
  const first = await startRunner();
  const spares = new Spares(sandbox, settings, first);
  onTestFinished(() => spares.close());
  const call = first.channel.call.bind(first.channel);
  let hasAnswered = false;
  vi.spyOn(first.channel, "call").mockImplementation(async (name, argument) => {
    const reply = await call(name, argument);
    if (name === "compiled" && isTakenMeanwhile) await spares.take();
    hasAnswered ||= name === "compiled";
    return reply;
  });
  await waitFor("the first spare has given its cache", () => hasAnswered);
  if (!isTakenMeanwhile) await spares.take();
  expect(await usesCompileCache(await spares.take())).toBe(want);
});

import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Arguments } from "../../../src/providers/arguments.js";
import type { Fields } from "../../../src/providers/plugin/protobuf.js";
import { callSchema } from "./schemas.js";
import { decode, error, type Handlers } from "./wire.js";
import { record, world } from "./world.js";

export const actionHandlers: Handlers = {
  ValidateActionConfig(request) {
    const name = new Arguments(decode(request.message(2), callSchema)).string("name");
    return { 1: name === "" ? error("The name is empty", "name") : undefined };
  },

  PlanAction(request) {
    const fault = new Arguments(decode(request.message(2), callSchema)).string("fault");
    return { 2: fault === "deferred" && request.message(3).flag(1) ? { 1: 3 } : undefined };
  },

  async InvokeAction(request) {
    const config = decode(request.message(2), callSchema);
    const [name = "", fault, awaited, ...secrets] = ["name", "fault", "wait_for", "secret", "password"].map((each) =>
      new Arguments(config).string(each),
    );
    record("invoke", { name, config });
    const echoes = secrets.flatMap((text) => (text === undefined ? [] : [...text].reverse().join("")));
    const progress = [`calling ${name}\n`, ...echoes].map((message): Fields => ({ 1: { 1: message } }));
    const ending = (summary?: string): Fields[] => [
      ...progress,
      { 2: { 1: summary === undefined ? undefined : { ...error(summary), 3: `It had ${echoes.join()}.` } } },
    ];
    while (awaited !== undefined && !existsSync(join(world.directory, awaited))) {
      if (world.isStopped) return ending("Stopped while waiting");
      await sleep(10);
    }
    if (fault === "crash") process.exit(2);
    if (fault === "silent") return progress;
    if (fault === "timeout") return ending("context deadline exceeded");
    return ending(fault === "error" ? "The call failed" : undefined);
  },
};

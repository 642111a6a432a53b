import { afterEach, expect, test } from "vitest";
import { defaultLimits, setEngineLimits } from "../../src/engine/limits.js";
import { Project } from "./providers/project.js";

afterEach(() => setEngineLimits(defaultLimits));

const resource = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const call = (name: string, body = ""): string => `module "${name}" {\nsource = "./m"\n${body}\n}\n`;

test.each([
  {
    name: "blocks add up",
    instances: 7,
    main: resource("a", "count = 3") + resource("b", "count = 3") + resource("c"),
  },
  { name: "for_each counts", instances: 2, main: resource("a", 'for_each = toset(["x", "y"])') },
  {
    name: "a module's blocks count for each of its instances",
    instances: 9,
    main: call("m", "count = 3"),
    module: resource("a") + resource("b"),
  },
  {
    name: "what reads a module's output stays quiet",
    instances: 9,
    main: call("m", "count = 2") + resource("a", "input = module.m[*].ids"),
    module: `${resource("a", "count = 3")}output "ids" { value = terraform_data.a[*].id }`,
  },
  {
    name: "a module without instances costs nothing",
    instances: 2,
    main: call("m", "count = 0") + resource("a", "count = 2"),
    module: resource("a", "count = 50"),
  },
])("the limit on instances is exact: $name", async ({ instances, main, module = "" }) => {
  const files = { "m/main.tf": module };
  setEngineLimits({ ...defaultLimits, instances: instances - 1 });
  const refused = await new Project().run(main, { files });
  expect(refused.failed).toBe("plan");
  expect(refused.messages.match(/Too many instances/g)).toHaveLength(1);
  expect(refused.messages).toContain("PLINTH_MAX_INSTANCES");
  setEngineLimits({ ...defaultLimits, instances });
  expect(await new Project().run(main, { files })).toMatchObject({ failed: undefined, messages: "" });
});

test.each([
  { name: "one huge count", main: resource("a", "count = 1e15"), module: "" },
  { name: "counts that multiply", main: call("m", "count = 1000"), module: resource("a", "count = 600000") },
])("$name is refused before the instances are made", async ({ main, module }) => {
  const { failed, messages } = await new Project().run(main, { files: { "m/main.tf": module } });
  expect([failed, messages]).toEqual(["plan", expect.stringContaining("more than 1000000 instances")]);
});

test.each([
  { setting: "PLINTH_MAX_MODULE_CALLS", limits: { moduleCalls: 1 } },
  { setting: "PLINTH_MAX_NESTING", limits: { nesting: 3 } },
])("$setting can be lowered", async ({ setting, limits }) => {
  setEngineLimits({ ...defaultLimits, ...limits });
  const running = new Project().run(`${call("a")}${call("b")}locals { a = [[[[1]]]] }`, { files: { "m/main.tf": "" } });
  await expect(running).rejects.toThrow(setting);
});

import { expect, onTestFinished, test } from "vitest";
import { compatibilityProblems } from "../../../src/engine/objects/compatibility.js";
import { planProblems } from "../../../src/engine/objects/plan-validity.js";
import { proposedNewState } from "../../../src/engine/objects/proposed.js";
import { stringifyJson } from "../../../src/language/values/json.js";
import { valueToJson } from "../../../src/language/values/json-value.js";
import { attributeStep } from "../../../src/language/values/path.js";
import { formatType } from "../../../src/language/values/type.js";
import { isWhollyKnown, nullValue, stringValue } from "../../../src/language/values/value.js";
import { Arguments } from "../../../src/providers/arguments.js";
import { readSchema } from "../../../src/providers/plugin/schema.js";
import { fetchSchemaBytes } from "../../../src/providers/plugin/schema-bytes.js";
import type { Provider, ProviderSchema } from "../../../src/providers/provider.js";
import { blockValue, factoryOf, messages, mirroredExecutable, present, remote } from "../support.js";

async function started(name: string, body = ""): Promise<{ provider: Provider; schema: ProviderSchema }> {
  const factory = await factoryOf(`registry.opentofu.org/hashicorp/${name}`, mirroredExecutable(name));
  const provider = await factory.start();
  onTestFinished(() => provider.close());
  const config = blockValue(factory.schema.config, body);
  expect(messages(await provider.validateProviderConfig(config))).toBe("");
  expect(messages(await provider.configure(config, { deferralAllowed: false }))).toBe("");
  return { provider, schema: factory.schema };
}

test.each([
  { name: "null", type: "null_resource", body: 'triggers = { a = "é" }' },
  { name: "random", type: "random_integer", body: "min = 9007199254740993\nmax = 9007199254740993" },
  { name: "tls", type: "tls_private_key", body: 'algorithm = "ED25519"' },
  { name: "time", type: "time_offset", body: "offset_days = -400" },
])("$type is created, upgraded, read, left alone and deleted", async ({ name, type, body }) => {
  const { provider, schema } = await started(name);
  const { block, version } = present(schema.resource("managed", type));
  const config = blockValue(block, body);
  const none = nullValue(config.type);
  const meta = undefined;
  expect(messages(await provider.validateResourceConfig("managed", type, config))).toBe("");

  const { planned } = await provider.plan({ type, prior: remote(none), proposed: config, config, meta });
  expect(planProblems(block, none, config, planned.value)).toEqual([]);
  const { object } = await provider.apply({ type, prior: none, planned, config, meta });
  expect(compatibilityProblems(block, planned.value, object.value)).toEqual([]);
  expect(isWhollyKnown(object.value)).toBe(true);

  const { value } = await provider.upgradeState(type, { version, json: stringifyJson(valueToJson(object.value)) });
  const prior = (await provider.read(type, { ...object, value }, meta)).object;
  const proposed = proposedNewState(block, prior.value, config);
  expect((await provider.plan({ type, prior, proposed, config, meta })).planned.value).toBe(value);
  const deleted = await provider.apply({ type, prior: value, planned: remote(none), config: none, meta });
  expect([messages(deleted), deleted.object.value.kind]).toEqual(["", "null"]);
});

test("a diagnostic has its attribute's path", async () => {
  const { provider, schema } = await started("random");
  const config = blockValue(present(schema.resource("managed", "random_string")).block, "length = 0");
  const { diagnostics } = await provider.validateResourceConfig("managed", "random_string", config);
  expect(diagnostics).toMatchObject([{ severity: "error", path: [attributeStep("length")] }]);
});

test("refined unknowns are accepted, and an object is imported", async () => {
  const { provider, schema } = await started("random");
  const config = blockValue(present(schema.resource("managed", "random_pet")).block, 'prefix = "ab-${unknown}"');
  const prior = remote(nullValue(config.type));
  expect(messages(await provider.plan({ type: "random_pet", prior, proposed: config, config, meta: undefined }))).toBe(
    "",
  );
  const { imported } = await provider.import("random_integer", { id: "5,1,9" });
  expect(imported.map(({ type, value }) => [type, new Arguments(value).integer("result")])).toEqual([
    ["random_integer", 5],
  ]);
});

test("an ephemeral resource opens and closes", async () => {
  const { provider, schema } = await started("random");
  const config = blockValue(present(schema.resource("ephemeral", "random_password")).block, "length = 12");
  const opened = await provider.openEphemeral("random_password", config);
  expect(new Arguments(opened.value).string("result")).toHaveLength(12);
  expect(messages(await provider.closeEphemeral("random_password", opened.private))).toBe("");
});

test("a function gives a result or names the argument at fault", async () => {
  const { provider, schema } = await started("time");
  expect(schema.functionNames()).toContain("rfc3339_parse");
  const reply = await provider.callFunction("rfc3339_parse", [stringValue("2024-02-29T00:00:00Z")]);
  expect("result" in reply && new Arguments(reply.result).integer("year_day")).toBe(60);
  expect(await provider.callFunction("rfc3339_parse", [stringValue("soon")])).toMatchObject({ argument: 0 });
});

test("protocol 6 has nested attributes", async () => {
  const { provider, schema } = await started("restapi", 'uri = "http://127.0.0.1:1"');
  const { block } = present(schema.resource("managed", "restapi_object"));
  const search = present(block.attributes.get("read_search"));
  expect([search.nested?.nesting, formatType(search.type)]).toEqual([
    "single",
    expect.stringContaining("search_key=string"),
  ]);
  const config = blockValue(block, 'path = "/a"\ndata = "{}"\nread_search = { search_key = "k", search_value = "v" }');
  const prior = remote(nullValue(config.type));
  const reply = await provider.plan({ type: "restapi_object", prior, proposed: config, config, meta: undefined });
  expect([messages(reply), planProblems(block, prior.value, config, reply.planned.value)]).toEqual(["", []]);
});

test("a stored schema gives the same object for a type each time, and damage is noticed", async () => {
  const bytes = await fetchSchemaBytes(mirroredExecutable("null"));
  const schema = readSchema(bytes);
  expect(schema.resourceTypes("managed")).toEqual(["null_resource"]);
  expect(schema.resource("managed", "null_resource")).toBe(schema.resource("managed", "null_resource"));
  expect(schema.resource("data", "null_resource")).toBeUndefined();
  expect(() => readSchema(bytes.subarray(0, -1))).toThrow("damaged");
  expect(() => readSchema(Buffer.alloc(0))).toThrow("damaged");
});

test("an action is validated, planned and invoked, and reports its progress", async () => {
  const { provider, schema } = await started("local");
  expect(schema.actionTypes()).toContain("local_command");
  const type = "local_command";
  const config = blockValue(present(schema.action(type)), 'command = "sh"\narguments = ["-c", "echo ran"]');
  expect(messages(await provider.validateActionConfig(type, config))).toBe("");
  expect(messages(await provider.planAction(type, config))).toBe("");
  const progress: string[] = [];
  const reply = await provider.invokeAction(type, config, (message) => progress.push(message));
  expect(progress.join()).toContain("ran");
  expect(messages(reply)).toBe("");
});

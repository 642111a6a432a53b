import { expect, test } from "vitest";
import { proposedNewState } from "../../../src/engine/objects/proposed.js";
import { nullValue, type Value } from "../../../src/language/values/value.js";
import { builtinProvider } from "../../../src/providers/builtin/provider.js";
import { dataSchema } from "../../../src/providers/builtin/terraform-data.js";
import type { MoveRequest } from "../../../src/providers/provider.js";
import { show } from "../../language/expressions/support.js";
import { blockValue, messages, remote } from "../support.js";

const provider = await builtinProvider({ workingDirectory: "/", readableDirectories: [], env: {} }).start();
const type = "terraform_data";
const data = (body: string): Value => blockValue(dataSchema.block, body);
const ONE = 'id = "x"\ninput = 1\noutput = 1';

test.each([
  {
    name: "a create",
    config: "input = [1]",
    want: "{id=?string,input=[1],output=?tuple([number]),triggers_replace=null}",
  },
  { name: "a create without input", config: "", want: "{id=?string,input=null,output=null,triggers_replace=null}" },
  { name: "no change", prior: ONE, config: "input = 1", want: '{id="x",input=1,output=1,triggers_replace=null}' },
  { name: "a removed input", prior: ONE, config: "", want: '{id="x",input=null,output=?any,triggers_replace=null}' },
  {
    name: "an input of another type",
    prior: ONE,
    config: 'input = "1"',
    want: '{id="x",input="1",output=?string,triggers_replace=null}',
  },
  {
    name: "a new trigger",
    prior: ONE,
    config: "input = 1\ntriggers_replace = 2",
    want: "{id=?string,input=1,output=?number,triggers_replace=2}",
    replaces: true,
  },
])("plans $name", async ({ prior: before, config: body, want, replaces = false }) => {
  const config = data(body);
  const prior = before === undefined ? nullValue(config.type) : data(before);
  const proposed = proposedNewState(dataSchema.block, prior, config);
  const reply = await provider.plan({ type, prior: remote(prior), proposed, config, meta: undefined });
  expect([show(reply.planned.value), reply.requiresReplace.length > 0]).toEqual([want, replaces]);
});

test("applying gives an id and copies the input", async () => {
  const planned = data("id = unknown\ninput = [1]\noutput = unknown");
  const request = { type, prior: nullValue(planned.type), planned: remote(planned), config: planned, meta: undefined };
  expect(show((await provider.apply(request)).object.value)).toMatch(/^\{id="[0-9a-f-]{36}",input=\[1\],output=\[1\],/);
});

test("an import has only its id", async () => {
  const { imported } = await provider.import(type, { id: "abc" });
  expect(imported.map(({ value }) => show(value))).toEqual([show(data('id = "abc"'))]);
});

test("only a null_resource can be moved to it", async () => {
  const request: MoveRequest = {
    sourceProvider: "registry.terraform.io/hashicorp/null",
    sourceType: "null_resource",
    state: { version: 0, json: '{"id":"7","triggers":{"a":"b"}}' },
    identity: undefined,
    private: "",
    targetType: type,
  };
  expect(show((await provider.move(request)).object.value)).toBe(
    show(data('id = "7"\ntriggers_replace = { a = "b" }')),
  );
  expect(messages(await provider.move({ ...request, sourceType: "random_pet" }))).toContain("not random_pet");
});

test("a damaged stored object is a diagnostic", async () => {
  expect(messages(await provider.upgradeState(type, { version: 0, json: '{"input":1}' }))).toContain(
    "Invalid stored object",
  );
});

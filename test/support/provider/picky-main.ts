// A provider with the habits of the older SDK that make a block hard to generate, and with a list.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shapeOf } from "../../../src/engine/objects/shape.js";
import { attributeOf, childrenOf, replaceChildren } from "../../../src/engine/objects/traverse.js";
import { emptyValue, impliedType } from "../../../src/language/expressions/schema-type.js";
import { parseJson } from "../../../src/language/values/json.js";
import { valueFromJson } from "../../../src/language/values/json-value.js";
import { types } from "../../../src/language/values/type.js";
import {
  integerValue,
  nullValue,
  objectValue,
  stringValue,
  trueValue,
  type Value,
} from "../../../src/language/values/value.js";
import type { Fields, Message } from "../../../src/providers/plugin/protobuf.js";
import { attribute, block } from "../../../src/providers/schema-builder.js";
import { withAttribute } from "./resources.js";
import { decode, encode, error, path, schemaMessage, serve, typeField } from "./wire.js";
import { plain } from "./world.js";

const required = attribute(types.string, "required");
const optional = attribute(types.string, "optional");
const chosen = attribute(types.string, "optional", "computed");
const secret = attribute(types.string, "optional", "sensitive");
const blocks = (nesting: "list" | "set" | "map") =>
  ({ nesting, block: block({ name: required, key: secret }), minItems: 0, maxItems: 0 }) as const;

const server = block(
  {
    id: chosen,
    name: required,
    /** It conflicts with `zone_id`. */
    zone: chosen,
    zone_id: chosen,
    /** Not set is 0, which is refused as an argument. */
    weight: attribute(types.number, "optional"),
    /** The default is true. */
    enabled: attribute(types.bool, "optional"),
    /** "old" is refused, and a change replaces the object. */
    image: optional,
    /** "vault" needs a `token`. A "stuck" server always gets a new image, and a "broken" one cannot be planned. */
    kind: optional,
    token: secret,
    note: optional,
    count: optional,
    tags: attribute(types.map(types.string), "optional"),
    anything: attribute(types.dynamic, "optional"),
    arn: attribute(types.string, "computed"),
  },
  { disk: blocks("list"), user: blocks("set"), alias: blocks("map") },
);
const identity = block({ name: required });
const config = block({ directory: required });
const filter = block({ prefix: optional });

let directory = "";

function settingsOf(value: Value): Record<string, unknown> {
  return plain(value) as Record<string, unknown>;
}

function withDefaults(object: Value): Value {
  const defaults: Record<string, Value> = { weight: integerValue(0), enabled: trueValue };
  return replaceChildren(object, (value, name) => (value.kind === "null" ? (defaults[name] ?? value) : value));
}

function names(): string[] {
  return readdirSync(directory).map((file) => file.replace(/\.json$/, ""));
}

/** The file `NAME.json` has the attributes that are set. */
function load(name: string): Value {
  const given = valueFromJson(parseJson(readFileSync(join(directory, `${name}.json`), "utf8")), impliedType(server));
  const named = withAttribute(withAttribute(given, "name", stringValue(name)), "id", stringValue(name));
  const isAbsentBlock = (value: Value, key: string | number): boolean =>
    value.kind === "null" && shapeOf(server).members.get(String(key))?.attribute === undefined;
  return withDefaults(
    replaceChildren(named, (value, key) =>
      isAbsentBlock(value, key) ? attributeOf(emptyValue(server), String(key)) : value,
    ),
  );
}

function identityOf(object: Value): Fields {
  return { 1: encode(objectValue([["name", attributeOf(object, "name")]]), identity) };
}

function nameIn(message: Message, schema = server): string {
  return String(settingsOf(decode(message, schema)).name);
}

function validate(request: Message): Fields {
  const { zone, zone_id, weight, kind, token, image } = settingsOf(decode(request.message(2), server));
  const problems = [
    zone !== null && zone_id !== null && [error("Conflict", "zone"), error("Conflict", "zone_id")],
    weight === 0 && error("It is at least 1", "weight"),
    kind === "vault" && token === null && error("A vault needs a token"),
    image === "old" && error("That image is gone", "image"),
  ];
  return { 1: problems.flatMap((problem) => problem || []) };
}

function list(request: Message): Fields[] {
  const prefix = String(settingsOf(decode(request.message(2), filter)).prefix ?? "");
  if (prefix === "denied") return [{ 4: error("The list is denied") }];
  // It pays no heed to the limit.
  return names()
    .filter((name) => name.startsWith(prefix))
    .map(load)
    .map((object) => ({
      1: identityOf(object),
      2: String(settingsOf(object).note ?? "no note"),
      3: request.flag(3) ? encode(object, server) : undefined,
    }));
}

serve({
  GetProviderSchema: () => ({
    1: schemaMessage(config),
    2: { 1: "picky_server", 2: schemaMessage(server) },
    6: { 4: true },
    9: { 1: "picky_server", 2: schemaMessage(filter) },
  }),
  GetResourceIdentitySchemas: () => ({
    1: { 1: "picky_server", 2: { 2: { 1: "name", 2: typeField(types.string), 3: true } } },
  }),
  ValidateProviderConfig: () => ({}),
  ConfigureProvider(request) {
    directory = String(settingsOf(decode(request.message(2), config)).directory);
    return {};
  },
  ValidateResourceConfig: validate,
  ValidateListResourceConfig(request) {
    const { prefix } = settingsOf(decode(request.message(2), filter));
    return { 1: prefix === "" ? error("A prefix cannot be empty", "prefix") : undefined };
  },
  ListResource: list,
  /** It has a suggestion only for a "modern" server, which is to leave out `zone`. */
  GenerateResourceConfig(request) {
    const object = decode(request.message(2), server);
    if (settingsOf(object).kind !== "modern") return { 2: error("There is no suggestion") };
    return { 1: encode(withAttribute(object, "zone", nullValue(types.string)), server) };
  },
  UpgradeResourceState: (request) => ({
    1: encode(valueFromJson(parseJson(request.message(3).string(1)), impliedType(server)), server),
  }),
  ImportResourceState(request) {
    const name = request.has(4) ? nameIn(request.message(4).message(1), identity) : request.string(2);
    if (name === "locked") return { 2: error("It cannot be read") };
    return { 1: { 1: "picky_server", 2: encode(load(name), server), 4: identityOf(load(name)) } };
  },
  ReadResource(request) {
    const object = load(nameIn(request.message(2)));
    return { 1: encode(object, server), 5: identityOf(object) };
  },
  PlanResourceChange(request) {
    const { kind } = settingsOf(decode(request.message(2), server)) ?? {};
    if (kind === "broken") return { 4: error("It is broken") };
    const proposed = withDefaults(decode(request.message(3), server));
    const planned = kind === "stuck" ? withAttribute(proposed, "image", stringValue("new")) : proposed;
    const exists = [...childrenOf(planned)].length > 0;
    return { 1: encode(planned, server), 2: path("image"), 5: true, 7: exists ? identityOf(planned) : undefined };
  },
  StopProvider: () => ({}),
  Shutdown: () => process.exit(0),
});

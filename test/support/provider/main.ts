import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { shapeOf } from "../../../src/engine/objects/shape.js";
import { types } from "../../../src/language/values/type.js";
import { numberValue, stringValue } from "../../../src/language/values/value.js";
import { Arguments } from "../../../src/providers/arguments.js";
import { decodeValue } from "../../../src/providers/plugin/decode-value.js";
import { encodeValue } from "../../../src/providers/plugin/encode-value.js";
import type { Fields, Message } from "../../../src/providers/plugin/protobuf.js";
import { actionHandlers } from "./actions.js";
import { decided, nameOf, resourceHandlers, undecided, withAttribute } from "./resources.js";
import {
  callSchema,
  configSchema,
  configSchemaWithDefault,
  dataSchema,
  leaseSchema,
  metaSchema,
  resourceSchemas,
} from "./schemas.js";
import { decode, encode, error, schemaMessage, serve, typeField } from "./wire.js";
import { absence, load, plain, record, world } from "./world.js";

const never = new Promise<never>(() => {});

function renewal(milliseconds: number | undefined): Fields | undefined {
  if (milliseconds === undefined) return undefined;
  const at = Date.now() + milliseconds;
  return { 1: Math.floor(at / 1000), 2: (at % 1000) * 1e6 };
}

interface LeaseData {
  readonly name: string;
  readonly renewMs: number | undefined;
  readonly renewals: number;
}

/** Makes the file `PATH.reached`, waits for `PATH.open` even if it is asked to stop, and gives 1000. */
async function gate(request: Message): Promise<Fields> {
  const path = String(plain(decodeValue(request.message(2).bytes(1), types.string)));
  writeFileSync(`${path}.reached`, "");
  while (!existsSync(`${path}.open`)) await sleep(10);
  return { 1: { 1: encodeValue(numberValue(1000), types.number) } };
}

const defaultDirectory = process.env.LAB_DIRECTORY;

serve({
  ...resourceHandlers,
  ...actionHandlers,

  GetProviderSchema: () => ({
    1: schemaMessage(defaultDirectory === undefined ? configSchema : configSchemaWithDefault),
    2: Object.entries(resourceSchemas).map(([type, { block, version }]) => ({
      1: type,
      2: schemaMessage(block, version),
    })),
    3: { 1: "lab_thing", 2: schemaMessage(dataSchema) },
    5: schemaMessage(metaSchema),
    6: { 1: true, 2: false, 3: true },
    7: [
      { 1: "changing", 2: { 3: { 1: typeField(types.string) } } },
      { 1: "crash", 2: { 3: { 1: typeField(types.string) } } },
      { 1: "gate", 2: { 1: { 1: "path", 2: typeField(types.string) }, 3: { 1: typeField(types.number) } } },
      {
        1: "last",
        2: { 2: { 1: "values", 2: typeField(types.dynamic), 3: true }, 3: { 1: typeField(types.dynamic) } },
      },
    ],
    8: { 1: "lab_lease", 2: schemaMessage(leaseSchema) },
    11: { 1: "lab_call", 2: { 1: schemaMessage(callSchema) } },
  }),

  GetResourceIdentitySchemas: () => ({
    1: { 1: "lab_thing", 2: { 1: 1, 2: { 1: "name", 2: typeField(types.string), 3: true } } },
  }),

  GetFunctions: () => ({}),
  ValidateProviderConfig(request) {
    const config = new Arguments(decode(request.message(1), configSchema));
    const log = config.string("validation_log");
    if (log !== undefined) appendFileSync(log, "x");
    return {};
  },

  ValidateDataResourceConfig: () => ({}),
  ValidateEphemeralResourceConfig: () => ({}),

  ConfigureProvider(request) {
    const config = decode(request.message(2), configSchema);
    world.directory = new Arguments(config).string("directory") ?? defaultDirectory ?? "";
    world.hangsOnStop = new Arguments(config).bool("hang_on_stop") === true;
    record("configure", { config });
    if (new Arguments(config).string("token") === "defers" && !request.message(3).flag(1)) {
      return { 1: error("It may not defer") };
    }
    return { 1: world.directory === "" ? error("The directory is not known", "directory") : undefined };
  },

  ReadDataSource(request) {
    const config = decode(request.message(2), dataSchema);
    record("read data", { name: nameOf(config), meta: decode(request.message(3), metaSchema) });
    const absent = absence(nameOf(config), request.message(4), { diagnostics: 2, deferred: 3 });
    if (Object.keys(absent).length > 0) return { 1: encode(config, dataSchema), ...absent };
    const thing = load(nameOf(config), resourceSchemas.lab_thing.block);
    if (thing.kind === "null") return { 2: error("There is no such thing", "name") };
    const found = decided(undecided(shapeOf(dataSchema), config));
    return { 1: encode(withAttribute(found, "value", new Arguments(thing).value("value")), dataSchema) };
  },

  OpenEphemeralResource(request) {
    const config = decode(request.message(2), leaseSchema);
    const lease: LeaseData = { name: nameOf(config), renewMs: new Arguments(config).integer("renew_ms"), renewals: 0 };
    record("open", { name: lease.name });
    const result = withAttribute(config, "token", stringValue(`token-of-${lease.name}`));
    const absent = absence(lease.name, request.message(3), { diagnostics: 1, deferred: 5 });
    return { 2: renewal(lease.renewMs), 3: encode(result, leaseSchema), 4: JSON.stringify(lease), ...absent };
  },

  RenewEphemeralResource(request) {
    const lease: LeaseData = JSON.parse(request.string(2));
    record("renew", { name: lease.name, private: String(lease.renewals) });
    return { 2: renewal(lease.renewMs), 3: JSON.stringify({ ...lease, renewals: lease.renewals + 1 }) };
  },

  CloseEphemeralResource(request) {
    const lease: LeaseData = JSON.parse(request.string(2));
    record("close", { name: lease.name, private: String(lease.renewals) });
    return {};
  },

  CallFunction(request) {
    if (request.string(1) === "gate") return gate(request);
    if (request.string(1) === "crash") process.exit(2);
    if (request.string(1) === "changing") return { 1: { 1: encodeValue(stringValue(randomUUID()), types.string) } };
    const last = request.messages(2).at(-1);
    return last === undefined ? { 2: { 1: "there is no argument" } } : { 1: last.source };
  },

  StopProvider() {
    record("stop");
    if (world.hangsOnStop) return never;
    world.isStopped = true;
    return {};
  },

  Shutdown: () => (world.hangsOnStop ? never : process.exit(0)),
});

import type {
  AttributeSchema,
  BlockSchema,
  NestedAttributes,
  NestedBlockSchema,
} from "../../../src/language/expressions/schema.js";
import { types } from "../../../src/language/values/type.js";
import type { ResourceSchema } from "../../../src/providers/provider.js";
import { attribute, block, nestedAttributesType } from "../../../src/providers/schema-builder.js";

const required = attribute(types.string, "required");
const optional = attribute(types.string, "optional");
const computed = attribute(types.string, "computed");
const defaulted = attribute(types.number, "optional", "computed");
const secret = attribute(types.string, "optional", "sensitive");
const writeOnly = attribute(types.string, "optional", "writeOnly");

function blocks(nesting: NestedBlockSchema["nesting"], schema: BlockSchema): NestedBlockSchema {
  return { nesting, block: schema, minItems: 0, maxItems: 0 };
}

function nestedAttribute(
  nesting: NestedAttributes["nesting"],
  { attributes }: BlockSchema,
  ...flags: readonly "computed"[]
): AttributeSchema {
  const nested = { nesting, attributes };
  return { ...attribute(nestedAttributesType(nested), "optional", ...flags), nested };
}

export const configSchema = block({
  /** Where the objects and the record of calls are kept. */
  directory: required,
  /** Answer neither a request to stop nor one to shut down. */
  hang_on_stop: attribute(types.bool, "optional"),
  token: secret,
  /** A file that gains a character each time this configuration is validated. */
  validation_log: attribute(types.string, "optional"),
});

/** As in the older SDK, a required argument turns optional when the environment has a default for it. */
export const configSchemaWithDefault: BlockSchema = {
  ...configSchema,
  attributes: new Map(configSchema.attributes).set("directory", attribute(types.string, "optional")),
};

export const metaSchema = block({ module: optional });

const port = block({ name: required, number: defaulted, key: secret });

export const resourceSchemas = {
  /** Version 0 of the state and of the identity had `title` for `name`. */
  lab_thing: {
    version: 1,
    identity: { version: 1, block: block({ name: required }) },
    block: block({
      id: computed,
      /** Forces a replacement. */
      name: required,
      value: optional,
      size: defaulted,
      tags: attribute(types.map(types.string), "optional"),
      anything: attribute(types.dynamic, "optional"),
      secret,
      password: writeOnly,
      /** One of `Fault`. */
      fault: optional,
      /** A create or update blocks until this file exists. */
      wait_for: optional,
      /** Claims the legacy SDK's leniency. */
      legacy: attribute(types.bool, "optional"),
    }),
  },
  lab_nested: {
    version: 0,
    identity: undefined,
    block: block(
      {
        id: computed,
        name: required,
        endpoint: nestedAttribute("single", port, "computed"),
        port_list: nestedAttribute("list", port),
        port_set: nestedAttribute("set", port),
        port_map: nestedAttribute("map", port),
      },
      {
        rule: blocks(
          "list",
          block(
            { id: computed, name: required, password: writeOnly },
            { match: blocks("set", block({ field: required, weight: defaulted })) },
          ),
        ),
        member: blocks(
          "set",
          block({ id: computed, name: required, roles: attribute(types.set(types.string), "optional", "computed") }),
        ),
        settings: blocks("single", port),
        zone: blocks("map", block({ id: computed, key: secret })),
      },
    ),
  },
} satisfies Record<string, ResourceSchema>;

export const dataSchema = block(
  { name: required, id: computed, value: computed, secret: attribute(types.string, "computed", "sensitive") },
  {
    item: blocks("list", block({ name: required, id: computed })),
    member: blocks("set", block({ name: required, id: computed })),
  },
);

/** It asks to be renewed every `renew_ms`. */
export const leaseSchema = block({ name: required, renew_ms: attribute(types.number, "optional"), token: computed });

/** The action `lab_call`. It reports its name, and then each of its secrets backwards. */
export const callSchema = block(
  {
    name: required,
    value: optional,
    secret,
    password: writeOnly,
    /** "error", "timeout", "crash", "silent" (it never says how it ended) or "deferred". */
    fault: optional,
    /** It blocks until this file exists. */
    wait_for: optional,
  },
  { step: blocks("list", block({ command: required })) },
);

export type Fault =
  | "invalid_plan"
  | "plan_changes_at_apply"
  | "write_only_in_plan"
  | "write_only_in_result"
  | "deferred"
  | "inconsistent_result"
  | "unknown_result"
  | "infinite_result"
  | "null_result"
  | "malformed_result"
  | "error"
  | "timeout"
  | "partial_error"
  | "delete_error"
  | "delete_timeout"
  | "delete_leaves_object"
  | "crash_plan"
  | "crash_apply"
  | "crash_delete";

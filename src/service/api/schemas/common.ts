import Type, { type TObject, type TProperties, type TSchema, type TUnsafe } from "typebox";
import { refusalStatuses } from "../../refusal.js";
import { idPattern } from "../../store/store.js";

/** Refuses fields that it does not name. */
export function Strict<Properties extends TProperties>(
  properties: Properties,
  description?: string,
): TObject<Properties> {
  return Type.Object(properties, { additionalProperties: false, ...(description && { description }) });
}

export function Nullable<Schema extends TSchema>(schema: Schema): TUnsafe<Type.Static<Schema> | null> {
  return Type.Unsafe({ ...schema, type: [(schema as { type?: string }).type, "null"] });
}

export function Choice<const Values extends readonly string[]>(values: Values, options = {}): TUnsafe<Values[number]> {
  return Type.Unsafe({ type: "string", enum: values, ...options });
}

/** An object whose keys the user chooses. */
export function Dictionary<Schema extends TSchema>(
  values: Schema,
  options = {},
): TUnsafe<Readonly<Record<string, Type.Static<Schema>>>> {
  return Type.Unsafe({ type: "object", additionalProperties: values, ...options });
}

export function List<Schema extends TSchema>(items: Schema, options = {}): TUnsafe<readonly Type.Static<Schema>[]> {
  return Type.Unsafe({ type: "array", items, ...options });
}

export function PageOf<Item extends TSchema>(item: Item): TUnsafe<{ items: Type.Static<Item>[]; next: string | null }> {
  const next = Nullable(Type.String({ description: "Pass it as `after` for the next page. Null on the last." }));
  return Type.Unsafe(Type.Object({ items: Type.Array(item), next }, { description: "One page." }));
}

/** A reply that is written as text and passed on as it is. */
export function Document(description: string, types: readonly string[] = ["application/json"]): TUnsafe<unknown> {
  const content = types.map((type) => [type, { schema: { type: type.endsWith("json") ? "object" : "string" } }]);
  return Type.Unsafe({ description, content: Object.fromEntries(content) });
}

export function Empty(description: string): TUnsafe<undefined> {
  return Type.Unsafe({ type: "null", description });
}

// An error quotes the description of the pattern that was not met.

export const Name = Type.String({
  pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,89}$",
  description: "Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit.",
});

export const DeploymentName = Type.String({
  pattern: "^[A-Za-z_][A-Za-z0-9_-]{0,89}$",
  description: "The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores.",
});

export const NamePatterns = Type.Array(
  Type.String({
    pattern: "^[A-Za-z0-9._*-]{1,90}$",
    description: "A workspace name in which `*` stands for any run of characters.",
  }),
  { maxItems: 1000 },
);

export const Id = Type.String({ pattern: idPattern.source, description: "A UUID in lower case." });

export const Text = Type.String({ pattern: "^[^\\u0000]*$", description: "Text without NUL characters." });

export const Time = Type.Unsafe<string | Date>({ type: "string", format: "date-time" });

export const Version = Type.Integer({ minimum: 1, maximum: 2_000_000_000 });

export const NumberCursor = Type.String({ pattern: "^[0-9]{1,15}$", description: "The `next` of the page before." });

export const Limit = Type.Integer({ minimum: 1, maximum: 1000, default: 100 });

export const textPaging = { limit: Limit, after: Type.Optional(Text) };
export const numberPaging = { limit: Limit, after: Type.Optional(NumberCursor) };

export const Reveal = Type.Boolean({ default: false, description: "Shows sensitive values. Needs `secrets`." });

const count = Type.Integer();

/** The fields of a plan's summary. */
export const planCounts = {
  add: count,
  change: count,
  destroy: count,
  import: count,
  move: count,
  forget: count,
  defer: count,
  invoke: Type.Optional(
    Type.Integer({ minimum: 0, description: "How many times actions are invoked. Absent if none is." }),
  ),
};

export const WorkspaceParams = Type.Object({ name: Name });

export const Problem = Type.Object(
  {
    type: Type.String(),
    title: Type.String(),
    status: Type.Integer(),
    code: Choice(Object.keys(refusalStatuses)),
    detail: Type.String({ description: "The cause and the remedy." }),
    reason: Type.Optional(
      Type.String({
        description: "Words for a person in a browser, where `detail` names a route, a field or a setting.",
      }),
    ),
    field: Type.Optional(
      Type.String({ description: "The field or parameter that does not fit its schema, such as `workspaces.0`." }),
    ),
    requestId: Type.String(),
  },
  { title: "Problem", description: "An error, as RFC 9457 describes it." },
);
export type Problem = Type.Static<typeof Problem>;

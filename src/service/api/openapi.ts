import { readFileSync } from "node:fs";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import type { FastifyContextConfig, FastifyInstance, FastifySchema } from "fastify";
import { Problem } from "./schemas/common.js";

declare module "fastify" {
  interface FastifyContextConfig {
    /** For the documentation alone: the body, by media type, where a schema for JSON does not describe it. */
    bodies?: Readonly<Record<string, object>>;
  }
}

export const problemReply = {
  description: "The request was refused, or failed.",
  content: { "application/problem+json": { schema: Problem } },
};

/** Serves /openapi.json and /docs, from the schemas of the routes that are added afterwards. */
export async function addDocumentation(app: FastifyInstance): Promise<void> {
  const { version } = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8"));
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Plinth", version, description: "Plans and applies Terraform and OpenTofu configurations." },
      components: {
        securitySchemes: { token: { type: "http", scheme: "bearer" } },
      },
    },
    transformObject: (document) => ("openapiObject" in document ? shareSchemas(document.openapiObject) : {}),
    transform: ({ schema, url, route }) => ({
      url,
      schema: describe(schema, route.config ?? {}),
    }),
  });
  await app.register(swaggerUi, {
    routePrefix: "/docs",
    theme: { title: "Plinth API" },
    // Relative addresses for the page's files and for "Try it out", since a proxy may have put the service under any path.
    indexPrefix: ".",
    transformSpecification: (document) => ({ ...document, servers: [{ url: "..", description: "This service" }] }),
    transformSpecificationClone: false,
  });
  app.get("/openapi.json", { schema: { hide: true } }, async () => app.swagger());
}

function describe(schema: FastifySchema, { access, bodies, changesState }: FastifyContextConfig): FastifySchema {
  if (access === undefined) return schema;
  const { action, on } = access;
  const scope = action && `Needs the \`${action}\` scope${on === "service" ? " in all workspaces" : ""}.`;
  const content = Object.entries(bodies ?? {}).map(([type, body]) => [type, { schema: body }]);
  return {
    ...schema,
    ...(bodies && { body: { content: Object.fromEntries(content) } }),
    description: [schema.description, scope, changesState && "In a workspace under a rule, it needs `override` too."]
      .filter(Boolean)
      .join("\n\n"),
    security: [{ token: action ? [action] : [] }],
    response: { ...(schema.response as object), default: problemReply },
  };
}

/** Moves each schema that has a title among the components, so that generated clients get one type for it. */
function shareSchemas<Document extends { paths?: object; components?: object }>(document: Document): Document {
  const schemas = new Map<string, object>();
  const paths = JSON.parse(JSON.stringify(document.paths), (_key, value) => {
    // The handler always gets a parameter that has a default, but a client need not send it.
    if (value?.in === "query" && value.schema?.default !== undefined) return { ...value, required: false };
    if (typeof value?.title !== "string" || value.type !== "object") return value;
    schemas.set(value.title, value);
    return { $ref: `#/components/schemas/${value.title}` };
  });
  return { ...document, paths, components: { ...document.components, schemas: Object.fromEntries(schemas) } };
}

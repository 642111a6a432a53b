import { Ajv, type ErrorObject } from "ajv";
import type { FastifySchemaCompiler } from "fastify";
import type { TSchema } from "typebox";
import { InvalidField, Refusal } from "../refusal.js";

const formats = {
  "date-time": (text: string): boolean =>
    /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text)),
};
const options = { verbose: true, strict: false, useDefaults: true, ownProperties: true, formats };

// Only the parts of a URL are text that stands for numbers and booleans. In a body, "1" is not 1.
const forBodies = new Ajv(options);
const forUrls = new Ajv({ ...options, coerceTypes: true });

const nouns: Record<string, string> = { querystring: "query parameter", params: "path segment", headers: "header" };

/** The result gives the refusal for data that does not fit. It names the place, and quotes no value. */
export function checker(schema: object, part = "body"): (data: unknown) => Refusal | undefined {
  const validate = (part === "body" ? forBodies : forUrls).compile(schema);
  return (data) => {
    const error = validate(data) ? undefined : validate.errors?.[0];
    return error && describe(error, nouns[part] ?? "field");
  };
}

export const compileValidator: FastifySchemaCompiler<TSchema> = ({ schema, httpPart }) => {
  const check = checker(schema, httpPart);
  return (data) => {
    const error = check(data);
    return error === undefined ? true : { error };
  };
};

function describe(error: ErrorObject, noun: string): Refusal {
  const steps = error.instancePath.split("/").slice(1);
  const field = (...more: string[]): string => [...steps, ...more].join(".").slice(0, 200);
  const path = (...more: string[]): string => `"${field(...more)}"`;
  if (error.keyword === "additionalProperties") {
    const known = Object.keys(error.parentSchema?.properties ?? {});
    const remedy = known.length === 0 ? "There are none here." : `The known ones are: ${known.join(", ")}.`;
    return new Refusal("unknown_field", `The ${noun} ${path(error.params.additionalProperty)} is not known. ${remedy}`);
  }
  if (error.keyword === "required") {
    const { missingProperty } = error.params;
    return new InvalidField(field(missingProperty), `The ${noun} ${path(missingProperty)} is required.`);
  }
  const place = steps.length === 0 ? "The body" : `The ${noun} ${path()}`;
  const subject = error.propertyName === undefined ? place : `A key of the ${noun} ${path()}`;
  const detail = `${subject} ${requirement(error)}`;
  return steps.length === 0 ? new Refusal("invalid_request", detail) : new InvalidField(field(), detail);
}

function requirement({ keyword, params, parentSchema, message }: ErrorObject): string {
  if (keyword === "enum") return `must be one of: ${params.allowedValues.join(", ")}.`;
  if (keyword === "pattern") return `is not valid. Expected: ${parentSchema?.description}`;
  if (keyword === "type") return `must be of type ${params.type}.`;
  return `${message?.replace("NOT", "not")}.`;
}

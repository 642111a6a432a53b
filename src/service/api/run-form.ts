import type { FastifyRequest } from "fastify";
import Type, { type TSchema } from "typebox";
import { Refusal } from "../refusal.js";
import type { Settings } from "../settings.js";
import { jsonWeight, readJsonBody } from "./bodies.js";
import { declaredLength, type Expectation } from "./body-reader.js";

/** The form as the OpenAPI document has it. */
export function runForm(options: TSchema): object {
  return {
    type: "object",
    required: ["bundle"],
    properties: { bundle: { type: "string", format: "binary" }, options },
  };
}

export const IdempotencyHeader = Type.Object({
  "idempotency-key": Type.Optional(
    Type.String({
      minLength: 1,
      maxLength: 255,
      description: "A repeat of the request with the same key starts nothing new.",
    }),
  ),
});

/** Reads the one-request form: its `options` become the request's body, and its `bundle` is the result. */
export async function readRunForm(request: FastifyRequest, settings: Settings): Promise<Buffer> {
  const parts = await readParts(request, settings).catch((error: Error) => {
    if (error instanceof Refusal) throw error;
    throw new Refusal("invalid_request", `The form cannot be read: ${error.message}.`);
  });
  request.body = (await readJsonBody(request, parts.get("options") ?? Buffer.alloc(0), 'The form\'s "options"')) ?? {};
  const bundle = parts.get("bundle");
  if (bundle !== undefined) return bundle;
  throw new Refusal("bundle_required", 'The form needs the archive as a part named "bundle", as in curl -F bundle=@-.');
}

async function readParts(request: FastifyRequest, { maxUploadBytes }: Settings): Promise<Map<string, Buffer>> {
  const formLength = declaredLength(request);
  const expected = new Map<string, Expectation>([
    ["bundle", { limit: "upload", length: formLength && Math.min(formLength, maxUploadBytes), weight: 1 }],
    ["options", { limit: "request", length: undefined, weight: jsonWeight }],
  ]);
  // The reader keeps to the limits on size. A third part is read, so that it can be refused by its name.
  const limits = { fileSize: Number.POSITIVE_INFINITY, parts: 3 };
  const parts = new Map<string, Buffer>();
  // Every part is taken as bytes: a field would be decoded as text, or as JSON that loses digits.
  for await (const { fieldname: name, file } of request.files({ isPartAFile: () => true, limits })) {
    const expectation = expected.get(name);
    if (expectation === undefined) {
      throw new Refusal(
        "unknown_field",
        `The form's part "${name}" is not known. The known ones are: bundle, options.`,
      );
    }
    if (parts.has(name)) throw new Refusal("invalid_request", `The form has two parts named "${name}". Send one.`);
    parts.set(name, await request.server.bodyReader.read(request, file, expectation));
  }
  return parts;
}

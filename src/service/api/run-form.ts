import type { FastifyRequest } from "fastify";
import { Refusal } from "../refusal.js";
import type { Settings } from "../settings.js";
import { readJsonBody } from "./bodies.js";
import { tooLarge } from "./problems.js";

/** Reads the one-request form: its `options` become the request's body, and its `bundle` is the result. */
export async function readRunForm(request: FastifyRequest, settings: Settings): Promise<Buffer> {
  const parts = await readParts(request, settings).catch((error: Error & { code?: string }) => {
    if (error instanceof Refusal) throw error;
    if (error.code === "FST_REQ_FILE_TOO_LARGE") throw tooLarge(settings.maxUploadBytes, "PLINTH_MAX_UPLOAD_MB");
    throw new Refusal("invalid_request", `The form cannot be read: ${error.message}.`);
  });
  const options = parts.get("options") ?? Buffer.alloc(0);
  if (options.length > settings.maxRequestBytes) throw tooLarge(settings.maxRequestBytes, "PLINTH_MAX_REQUEST_MB");
  request.body = readJsonBody(request, options, 'The form\'s "options"') ?? {};
  const bundle = parts.get("bundle");
  if (bundle !== undefined) return bundle;
  throw new Refusal("bundle_required", 'The form needs the archive as a part named "bundle", as in curl -F bundle=@-.');
}

async function readParts(request: FastifyRequest, settings: Settings): Promise<Map<string, Buffer>> {
  const parts = new Map<string, Buffer>();
  // Every part is taken as bytes: a field would be decoded as text, or as JSON that loses digits.
  for await (const part of request.files({ isPartAFile: () => true, limits: { fileSize: settings.maxUploadBytes } })) {
    const name = part.fieldname;
    if (name !== "bundle" && name !== "options") {
      throw new Refusal(
        "unknown_field",
        `The form's part "${name}" is not known. The known ones are: bundle, options.`,
      );
    }
    if (parts.has(name)) throw new Refusal("invalid_request", `The form has two parts named "${name}". Send one.`);
    parts.set(name, await part.toBuffer());
  }
  return parts;
}

import cors from "@fastify/cors";
import type { FastifyInstance } from "fastify";
import type { Settings } from "../settings.js";

/** Lets the pages of the listed origins call the API. Call it before adding routes: a preflight carries no token. */
export async function allowOrigins(app: FastifyInstance, { corsOrigins }: Settings): Promise<void> {
  if (corsOrigins.length === 0) return;
  await app.register(cors, {
    origin: [...corsOrigins],
    methods: ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"],
    allowedHeaders: [
      "authorization",
      "content-type",
      "idempotency-key",
      "if-match",
      "if-none-match",
      "last-event-id",
      "state-passphrase",
    ],
    exposedHeaders: ["etag", "location", "retry-after", "x-request-id"],
    maxAge: 7200,
    strictPreflight: false,
  });
}

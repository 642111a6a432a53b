import { pino } from "pino";
import type { Services } from "../services.js";
import { readSettings } from "../settings.js";
import { buildApp } from "./app.js";

/** The text of openapi/openapi.json. It needs no database. */
export async function openApiDocument(): Promise<string> {
  const app = await buildApp({ settings: readSettings({}), log: pino({ level: "silent" }) } as Services);
  await app.ready();
  const text = `${JSON.stringify(app.swagger(), undefined, 2)}\n`;
  await app.close();
  return text;
}

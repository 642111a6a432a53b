import { writeFileSync } from "node:fs";
import { openApiDocument } from "./openapi-document.js";

writeFileSync(new URL("../../../openapi/openapi.json", import.meta.url), await openApiDocument());

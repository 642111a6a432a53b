// The service's own remedies speak of requests. These speak of commands and flags.

import { readText, type Variables } from "../base/setting-reader.js";
import { ApiError, ConnectionError } from "../client/errors.js";
import { ciIdentity, readServiceUrl } from "./client/connection.js";
import { readSavedToken } from "./client/saved-tokens.js";

export function withRemedy(error: Error, env: Variables): string {
  const { message } = error;
  if (error instanceof ConnectionError) return `${message} Start it with \`plinth serve\`, or set PLINTH_URL.`;
  if (!(error instanceof ApiError)) return message;
  const { code, reason } = error;
  if (error.field === "personId") return "Name the person by their id. `plinth people list` lists them.";
  const listedBy = (command: string): string =>
    reason === undefined ? message : `${reason} \`plinth ${command}\` lists them.`;
  switch (code) {
    case "workspace_not_found":
      return listedBy("workspace list");
    case "run_not_found":
      return listedBy("runs list -all");
    case "changeset_not_found":
      return listedBy("changesets list");
    case "variable_set_not_found":
      return listedBy("var-set list");
    case "rule_not_found":
      return listedBy("rules list");
    case "pool_not_found":
      return listedBy("pools list");
    case "team_not_found":
      return listedBy("team list");
    case "person_not_found":
      return listedBy("people list");
    case "pool_in_use":
      return `${message}\n\`plinth workspace update\` takes -pool and -apply-pool.`;
    case "workspace_has_readers":
      return message.replace("force=true", "-force");
    case "workspace_locked":
      return `${message}\nThe lock's holder passes -lock-id ID. \`plinth workspace unlock -force\` ends any lock.`;
    case "unauthenticated":
      if (readText(env, "PLINTH_TOKEN") !== undefined) return `${message} Check PLINTH_TOKEN and PLINTH_URL.`;
      if (ciIdentity(env) !== undefined)
        return `${message} An administrator sees the trusts with \`plinth trust list\`.`;
      return readSavedToken(env, readServiceUrl(env)) === undefined
        ? `${message} PLINTH_TOKEN is not set, so the admin token of the data directory was sent.`
        : `${message} \`plinth login\` replaces the saved token.`;
    default:
      return message;
  }
}

// Gitea, and its fork Forgejo.
import type { Variables } from "../../base/setting-reader.js";
import { fromPull, gitHubLike, type Pull } from "./github.js";
import type { Host } from "./host.js";
import { HostApi, HostError } from "./host-api.js";

interface Reference {
  readonly ref: string;
  readonly object: { readonly sha: string };
}

export function gitea(url: URL, path: string, env: Variables): Host {
  // Not GH_TOKEN, which here would be a token for github.com.
  const api = new HostApi(
    { name: "Gitea", url, tokenVariables: ["GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"] },
    env,
  );
  return {
    ...gitHubLike(api, path, async () => (await api.get<{ login: string }>("user")).login),
    name: "Gitea",
    // Gitea has no limit of its own. A proxy in front of it usually takes a megabyte, which must hold JSON's escapes too.
    commentBytes: 500_000,
    tokenAdvice:
      "Set GITEA_TOKEN to the job's token, or to one with the scopes `read:user`, `write:issue` and `write:repository`.",
    async mergedAs(commit) {
      const pull = await api.get<Pull>(`repos/${path}/commits/${commit}/pull`).catch(async (error: unknown) => {
        if (!(error instanceof HostError && error.status === 404)) throw error;
        // A token that cannot see the repository gets a 404 too.
        await api.get(`repos/${path}`);
      });
      if (!pull?.merged_at) return [];
      // Gitea's `head` follows a branch that goes on after the merge. The pull request's own ref stays.
      const ref = `pull/${pull.number}/head`;
      const found = [await api.get<Reference | Reference[]>(`repos/${path}/git/refs/${ref}`)].flat();
      const head = found.find((each) => each.ref === `refs/${ref}`)?.object.sha;
      return [{ ...fromPull(pull), head: head ?? pull.head.sha }];
    },
  };
}

// The `cloud` block and the `remote` backend, through the API that HCP Terraform and its likes serve.
import { createHash } from "node:crypto";
import type { HttpClient } from "../../../base/http-client.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import { openCloudClient } from "../../../providers/builtin/remote-state/cloud-client.js";
import { CommandError } from "../../command-error.js";
import { servicesOf, tokenFor } from "./cli-configuration.js";
import { hostedName } from "./hosted-name.js";
import { lockedError, namesBetween, type OldBackend, thenUnlock } from "./old-backend.js";
import { type Answer, exchange, jsonOf } from "./requests.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;

interface Resource {
  readonly id?: string;
  readonly attributes?: { readonly name?: string; readonly "hosted-state-download-url"?: string };
}

interface Page {
  readonly data: readonly Resource[];
  readonly meta: { readonly pagination?: { readonly "next-page"?: number | null } };
}

export const oldBackend: OldBackend = {
  list: (request) =>
    withHost(request, async (host) => {
      const workspaces = request.config.nested("workspaces");
      const prefix = workspaces.setting("prefix") ?? "";
      const query = new URLSearchParams(prefix ? { "search[name]": prefix } : {});
      const pairs = workspaces.stringEntries("tags");
      const tags = workspaces.strings("tags") ?? pairs.map(([key]) => key);
      if (tags.length > 0) query.set("search[tags]", tags.join(","));
      for (const [index, [key, value]] of pairs.entries()) {
        query.set(`filter[tagged][${index}][key]`, key);
        query.set(`filter[tagged][${index}][value]`, value);
      }
      const project = workspaces.setting("project");
      if (project !== undefined) query.set("filter[project][id]", await host.projectId(project));
      const names = (await host.list("workspaces", query)).flatMap(({ attributes }) => attributes?.name ?? []);
      return namesBetween(names, prefix, "");
    }),

  read: (request) => withHost(request, async (host) => host.download(await host.workspacePath())),

  update: (request, update) =>
    withHost(request, async (host) => {
      const path = await host.workspacePath();
      const locking = await host.post(
        "lock the state",
        `${path}/actions/lock`,
        { reason: "plinth migrate --out" },
        [409],
      );
      if (locking.status === 409) throw lockedError("a person or a run");
      const write = async (): Promise<void> => {
        const next = await update(await host.download(path));
        if (!next) return;
        const { bytes, serial, lineage } = next;
        const md5 = createHash("md5").update(bytes).digest("hex");
        const data = { type: "state-versions", attributes: { serial, lineage, md5, state: bytes.toString("base64") } };
        await host.post("store the state", `${path}/state-versions`, { data });
      };
      const id = `${request.config.string("organization")}/${hostedName(request.config, request.workspace)}`;
      await thenUnlock(id, write, () => host.post("unlock the state", `${path}/actions/unlock`, {}));
    }),
};

async function withHost<Result>(request: BackendRequest, use: (host: Host) => Promise<Result>): Promise<Result> {
  const { config, options } = request;
  const name = (config.setting("hostname") ?? "app.terraform.io").toLowerCase();
  const token = config.setting("token") ?? tokenFor(name, options.env);
  if (token === undefined) {
    const variable = `TF_TOKEN_${name.replaceAll("-", "__").replaceAll(".", "_")}`;
    throw new CommandError(`There is no token for ${name}. Set ${variable}, or run \`tofu login ${name}\`.`);
  }
  const http = await openCloudClient(request);
  try {
    return await use(new Host(http, await discover(http, name, request), token, request));
  } finally {
    await http.close();
  }
}

async function discover(http: HttpClient, host: string, { options }: BackendRequest): Promise<URL> {
  const url = new URL(`https://${host}/.well-known/terraform.json`);
  const given = servicesOf(host, options.env);
  const services = given
    ? { "tfe.v2": given.string("tfe.v2") ?? given.string("tfe.v2.1") }
    : jsonOf<Record<string, unknown>>(await exchange(http, "find its API", { url }), "the host's services");
  const path = services["tfe.v2"];
  if (typeof path !== "string") throw new CommandError(`${host} has no service "tfe.v2", and so keeps no states.`);
  const api = new URL(path.replace(/\/?$/, "/"), url);
  if (!given && api.protocol !== "https:") throw new CommandError(`The API of ${host} is not served over HTTPS.`);
  return api;
}

class Host {
  private readonly organization: string;

  constructor(
    private readonly http: HttpClient,
    private readonly api: URL,
    private readonly token: string,
    private readonly request: BackendRequest,
  ) {
    this.organization = `organizations/${encodeURIComponent(request.config.string("organization") ?? "")}`;
  }

  async list(kind: string, query: URLSearchParams): Promise<Resource[]> {
    const found: Resource[] = [];
    query.set("page[size]", "100");
    for (;;) {
      const answer = await this.get(`list the ${kind}`, `${this.organization}/${kind}?${query}`);
      const { data = [], meta } = jsonOf<Page>(answer, `the ${kind}`);
      found.push(...data);
      const next = meta?.pagination?.["next-page"];
      if (!next) return found;
      query.set("page[number]", String(next));
    }
  }

  async projectId(name: string): Promise<string> {
    const projects = await this.list("projects", new URLSearchParams({ "filter[names]": name }));
    const id = projects.find(({ attributes }) => attributes?.name === name)?.id;
    if (id === undefined) throw new CommandError(`${this.api.host} has no project "${name}".`);
    return id;
  }

  async workspacePath(): Promise<string> {
    const name = hostedName(this.request.config, this.request.workspace);
    const answer = await this.get(
      "find the workspace",
      `${this.organization}/workspaces/${encodeURIComponent(name)}`,
      [404],
    );
    const id = answer.status === 404 ? undefined : jsonOf<{ data: Resource }>(answer, "the workspace").data?.id;
    if (id === undefined)
      throw new CommandError(`${this.api.host} has no workspace "${name}" that the token can read.`);
    return `workspaces/${encodeURIComponent(id)}`;
  }

  async download(workspacePath: string): Promise<Buffer | undefined> {
    const answer = await this.get("find the state", `${workspacePath}/current-state-version`, [404]);
    if (answer.status === 404) return undefined;
    const url = jsonOf<{ data: Resource }>(answer, "the state's version").data?.attributes?.[
      "hosted-state-download-url"
    ];
    if (!url) throw new CommandError("The token may not download the state, or its upload has not finished.");
    const { body } = await this.get("download the state", url);
    return body.length > 0 ? body : undefined;
  }

  post(purpose: string, path: string, document: object, expected?: readonly number[]): Promise<Answer> {
    const url = new URL(path, this.api);
    const headers = { ...this.credentials(url), "content-type": "application/vnd.api+json" };
    return exchange(this.http, purpose, { url, method: "POST", headers, body: JSON.stringify(document) }, expected);
  }

  private async get(purpose: string, path: string, expected: readonly number[] = []): Promise<Answer> {
    let url = new URL(path, this.api);
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const headers = this.credentials(url);
      const answer = await exchange(this.http, purpose, { url, headers }, [...expected, ...REDIRECTS]);
      if (!REDIRECTS.includes(answer.status)) return answer;
      url = new URL(answer.location ?? "", url);
    }
    throw new CommandError(`${this.api.host} redirected more than ${MOST_REDIRECTS} times.`);
  }

  /** A state is often served by another host, at a signed address. That one does not get the token. */
  private credentials({ origin }: URL): Record<string, string> {
    return origin === this.api.origin ? { authorization: `Bearer ${this.token}` } : {};
  }
}

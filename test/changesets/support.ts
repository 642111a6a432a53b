import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Changeset, ChangesetRun } from "../../src/service/api/schemas/changesets.js";
import { archive, Client, type Reply } from "../support/client.js";
import type { Files } from "../support/temporary.js";

type Fields = Record<string, unknown>;

/** Roots in directories of their short names. Their workspaces' names have a prefix that no other test has. */
export class Repository {
  readonly prefix = `${randomUUID().slice(0, 8)}-`;
  files: Files = {};

  constructor(
    private readonly admin: Client,
    readonly roots: readonly string[],
  ) {}

  static async create(admin: Client, roots: readonly string[]): Promise<Repository> {
    const repository = new Repository(admin, roots);
    for (const root of roots) await repository.createWorkspace(root);
    return repository;
  }

  /** It shares by a pattern, which tells the service nothing of who reads it. */
  async createWorkspace(root: string): Promise<void> {
    await this.admin.expectOk("PUT", `/v1/workspaces/${this.name(root)}`, { shareOutputsWith: [`${this.prefix}*`] });
  }

  name(root: string): string {
    return this.prefix + root;
  }

  /** Sets each root's `main.tf`. */
  write(mains: Record<string, string>, others: Files = {}): this {
    const files = Object.entries(mains).map(([root, text]) => [`${root}/main.tf`, text]);
    this.files = { ...this.files, ...Object.fromEntries(files), ...others };
    return this;
  }

  /** Makes the root's outputs `local.ROOT`. */
  reads(root: string): string {
    return `data "terraform_remote_state" "${root}" {
      backend = "remote"
      config  = { workspaces = { name = "${this.name(root)}" } }
    }
    locals { ${root} = data.terraform_remote_state.${root}.outputs }\n`;
  }

  async form({
    chosen = this.roots,
    paths,
    ...options
  }: Fields & { chosen?: readonly string[] } = {}): Promise<FormData> {
    const workspaces = this.roots.map((root) => ({
      name: this.name(root),
      directory: root,
      paths,
      onlyAsReader: !chosen.includes(root),
    }));
    const form = new FormData();
    form.set("options", JSON.stringify({ workspaces, ...options }));
    form.set("bundle", new Blob([await archive(this.files)]));
    return form;
  }

  async post(options: Fields = {}, client = this.admin, wait = 120): Promise<Reply<Changeset>> {
    return client.request<Changeset>("POST", `/v1/changesets?wait=${wait}`, await this.form(options));
  }

  async plan(options: Fields = {}, client = this.admin): Promise<Changeset> {
    const { status, body, text } = await this.post(options, client);
    expect(status, text).toBe(202);
    return body;
  }

  apply(options: Fields = {}, client = this.admin): Promise<Changeset> {
    return this.plan({ operation: "apply", ...options }, client);
  }

  async applied(options: Fields = {}): Promise<Changeset> {
    const changeset = await this.apply(options);
    expect(changeset.status, JSON.stringify(changeset.runs)).toBe("applied");
    return changeset;
  }

  row({ runs }: Changeset, root: string): ChangesetRun {
    const found = runs.find(({ workspace }) => workspace === this.name(root));
    if (found === undefined) throw new Error(`The changeset has no ${root}: ${JSON.stringify(runs)}`);
    return found;
  }

  /** By the roots' short names. */
  statuses({ runs }: Changeset): Record<string, string> {
    return Object.fromEntries(runs.map(({ workspace, status }) => [workspace.replace(this.prefix, ""), status]));
  }

  async token(actions: readonly string[], roots: readonly string[] = ["*"]): Promise<Client> {
    const request = { name: randomUUID(), actions, workspaces: roots.map((root) => this.name(root)) };
    return new Client(
      this.admin.url,
      (await this.admin.expectOk<{ token: string }>("POST", "/v1/tokens", request)).body.token,
    );
  }
}

export async function decide(
  client: Client,
  { id }: Pick<Changeset, "id">,
  decision: string,
  body = {},
): Promise<Changeset> {
  return (await client.expectOk<Changeset>("POST", `/v1/changesets/${id}/${decision}?wait=120`, body)).body;
}

export function gateOf({ gates }: ChangesetRun, name: string): ChangesetRun["gates"][number] | undefined {
  return gates.find((gate) => gate.name === name);
}

/** An object whose `id` is new whenever `version` is. */
export function network(version: string, more = ""): string {
  return `resource "terraform_data" "vpc" { triggers_replace = "${version}" }
    output "vpc" { value = terraform_data.vpc.id }\n${more}`;
}

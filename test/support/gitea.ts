// A real Gitea on loopback, with Actions. The tests take the place of its runner, so a job has a real job's token.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unprivileged } from "./postgres.js";
import { freePort, runChecked, TestProcess, waitFor } from "./process.js";
import { type Files, temporaryDirectory, writeFiles } from "./temporary.js";
import { tool } from "./toolchain.js";

const PASSWORD = randomBytes(12).toString("hex");
/** Owns the repositories. */
export const OWNER = "acme";

/** A job that Gitea has handed out. */
export interface GiteaJob {
  /** What Gitea's runner sets for every step. */
  readonly env: Readonly<Record<string, string>>;
  readonly token: string;
  /** A checkout of the job's commit, with all history. */
  readonly directory: string;
  /** The job's id in its workflow. */
  readonly name: string;
  readonly event: { readonly before?: string };
}

interface Task {
  readonly context: Record<string, string> & { readonly event: object };
  readonly secrets: { readonly GITEA_TOKEN: string };
}

export class Gitea {
  private runner: Record<string, string> = {};

  private constructor(
    readonly url: string,
    private readonly server: TestProcess,
  ) {}

  static async start(): Promise<Gitea> {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const home = temporaryDirectory();
    const settings = join(home, "app.ini");
    writeFileSync(settings, settingsFor(home, port));
    const program = tool("gitea");
    // Its own git is beside it.
    const env = { HOME: home, GITEA_WORK_DIR: home, PATH: `${dirname(program)}:/usr/bin:/bin` };
    const options = { cwd: home, env, ...unprivileged(home, settings) };
    const server = new TestProcess(program, ["web", "--config", settings], options);
    await server.until("Gitea is ready", () =>
      fetch(`${url}/api/healthz`).then(
        (response) => response.ok,
        () => false,
      ),
    );
    const account = ["--username", OWNER, "--password", PASSWORD, "--email", `${OWNER}@example.com`, "--admin"];
    await runChecked(program, ["--config", settings, "admin", "user", "create", ...account], options);
    const gitea = new Gitea(url, server);
    await gitea.registerRunner();
    return gitea;
  }

  async stop(): Promise<void> {
    await this.server.stop("SIGKILL");
  }

  async api<Reply = unknown>(method: string, path: string, body?: object, user = OWNER): Promise<Reply> {
    const response = await fetch(`${this.url}/api/v1/${path}`, {
      method,
      headers: { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${method} ${path} with ${response.status}: ${text}`);
    return response.headers.get("content-type")?.includes("json") && text !== "" ? JSON.parse(text) : (text as Reply);
  }

  async addUser(username: string): Promise<void> {
    const account = { username, password: PASSWORD, email: `${username}@example.com`, must_change_password: false };
    await this.api("POST", "admin/users", account);
  }

  remote(path: string): string {
    return `${this.url.replace("//", `//${OWNER}:${PASSWORD}@`)}/${path}.git`;
  }

  /** Makes a repository whose branch `main` has the files of `directory`, which becomes a clone of it. */
  async createRepository(name: string, directory: string): Promise<GiteaRepository> {
    await this.api("POST", "user/repos", { name, default_branch: "main" });
    const repository = new GiteaRepository(this, `${OWNER}/${name}`, directory);
    await git(directory, "init", "--initial-branch=main");
    await git(directory, "remote", "add", "origin", this.remote(repository.path));
    await repository.push("main", {});
    return repository;
  }

  /** Waits for the repository's next job, and checks out its commit. Those of other repositories are dropped. */
  async nextJob(path: string): Promise<GiteaJob> {
    const fetchTask = async (): Promise<Task | undefined> => {
      const { task } = await this.asRunner<{ task?: Task }>("FetchTask", {});
      return task?.context.repository === path ? task : undefined;
    };
    const { context, secrets } = await waitFor("Gitea has a job", fetchTask);
    const directory = temporaryDirectory();
    await git(directory, "clone", "--no-checkout", this.remote(path), ".");
    await git(directory, "fetch", "origin", "+refs/pull/*:refs/remotes/pull/*");
    await git(directory, "checkout", "--detach", String(context.sha));
    const named = ["api_url", "server_url", "repository", "event_name", "ref", "sha", "base_ref", "head_ref"];
    const env = {
      ...Object.fromEntries(named.map((name) => [`GITHUB_${name.toUpperCase()}`, context[name] ?? ""])),
      GITHUB_ACTIONS: "true",
      GITEA_ACTIONS: "true",
      GITHUB_EVENT_PATH: join(temporaryDirectory({ "event.json": JSON.stringify(context.event) }), "event.json"),
    };
    return { env, token: secrets.GITEA_TOKEN, directory, name: String(context.job), event: context.event };
  }

  private async registerRunner(): Promise<void> {
    const { token } = await this.api<{ token: string }>("POST", "admin/actions/runners/registration-token");
    const request = { name: "tests", token, labels: ["ubuntu-latest"] };
    const { runner } = await this.asRunner<{ runner: { uuid: string; token: string } }>("Register", request);
    this.runner = { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token };
  }

  private async asRunner<Reply>(method: string, body: object): Promise<Reply> {
    const response = await fetch(`${this.url}/api/actions/runner.v1.RunnerService/${method}`, {
      method: "POST",
      headers: { ...this.runner, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`Gitea answered ${method} with ${response.status}: ${await response.text()}`);
    return (await response.json()) as Reply;
  }
}

export interface GiteaComment {
  readonly id: number;
  readonly body: string;
  readonly user: { readonly login: string };
}

/** A repository and a developer's clone of it. */
export class GiteaRepository {
  constructor(
    private readonly gitea: Gitea,
    readonly path: string,
    readonly directory: string,
  ) {}

  /** Commits the files and all other edits, and gives the commit. */
  async push(branch: string, files: Files, remote = "origin"): Promise<string> {
    writeFiles(this.directory, files);
    await git(this.directory, "add", "--all");
    await git(this.directory, "commit", "--allow-empty", "--message", `Change ${branch}`);
    await git(this.directory, "push", remote, `HEAD:refs/heads/${branch}`);
    return git(this.directory, "rev-parse", "HEAD");
  }

  nextJob(): Promise<GiteaJob> {
    return this.gitea.nextJob(this.path);
  }

  async checkOutMain(): Promise<void> {
    await git(this.directory, "fetch", "origin");
    await git(this.directory, "reset", "--hard", "origin/main");
  }

  async open(head: string, user = OWNER): Promise<number> {
    const request = { head, base: "main", title: head };
    return (await this.gitea.api<{ number: number }>("POST", `repos/${this.path}/pulls`, request, user)).number;
  }

  /** Gitea refuses with 405 until it has checked the newest commit for conflicts. */
  async merge(number: number, style: "merge" | "squash" | "rebase"): Promise<void> {
    await waitFor("Gitea merges", () =>
      this.gitea.api("POST", `repos/${this.path}/pulls/${number}/merge`, { Do: style }).then(
        () => true,
        (error: Error) => (error.message.includes("try again later") ? false : Promise.reject(error)),
      ),
    );
  }

  comments(number: number): Promise<GiteaComment[]> {
    return this.gitea.api("GET", `repos/${this.path}/issues/${number}/comments`);
  }

  /** Plinth's statuses of a commit as "state: description", oldest first. */
  async statuses(commit: string): Promise<string[]> {
    type Status = { id: number; context: string; status: string; description: string };
    const all = await this.gitea.api<Status[]>("GET", `repos/${this.path}/statuses/${commit}`);
    const own = all.filter(({ context }) => context === "plinth").sort((a, b) => a.id - b.id);
    return own.map(({ status, description }) => `${status}: ${description}`);
  }
}

export async function git(cwd: string, ...args: string[]): Promise<string> {
  const person = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };
  return (await runChecked("git", [...person, ...args], { cwd, env })).trim();
}

function settingsFor(home: string, port: number): string {
  return `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:${port}/
LOCAL_ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = ${home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
; The default takes a tenth of a second for each request.
PASSWORD_HASH_ALGO = pbkdf2$2$20
[oauth2]
ENABLED = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = true
DEFAULT_ACTIONS_URL = self
[log]
LEVEL = Warn
`;
}

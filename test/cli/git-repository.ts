import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Files, temporaryDirectory, writeFiles } from "../support/temporary.js";

/** A real repository, whose first commit is on `main`. */
export class GitRepository {
  constructor(readonly directory: string = temporaryDirectory()) {}

  /** `links` maps a path to its target. */
  static of(files: Files, links: Readonly<Record<string, string>> = {}): GitRepository {
    const repository = new GitRepository(temporaryDirectory(files));
    for (const [path, target] of Object.entries(links)) repository.link(path, target);
    repository.git("init", "-q", "-b", "main");
    repository.commit();
    return repository;
  }

  git(...args: string[]): string {
    const settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"];
    return execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args], {
      cwd: this.directory,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  write(files: Files): void {
    writeFiles(this.directory, files);
  }

  remove(path: string): void {
    rmSync(join(this.directory, path), { recursive: true, force: true });
  }

  link(path: string, target: string): void {
    this.remove(path);
    mkdirSync(dirname(join(this.directory, path)), { recursive: true });
    symlinkSync(target, join(this.directory, path));
  }

  commit(files: Files = {}): void {
    this.write(files);
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", "A commit");
  }
}

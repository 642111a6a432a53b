// examples/monorepo as a team has it before it moves: a git checkout whose roots `tofu` has applied, with S3 on moto.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import type { Moto } from "./moto.js";
import { baseEnvironment, type Plinth, projectDirectory, spawnPlinth, type Variables } from "./plinth.js";
import { type Finished, run, runChecked } from "./process.js";
import { temporaryDirectory } from "./temporary.js";
import { referenceEnvironment, tool } from "./toolchain.js";

export const BUCKET = "acme-states";
const ENVIRONMENTS = ["dev", "prod"];
/** Upstream first. */
const PARTS = ["network", "data", "app"];

export function s3Of({ env }: Moto): S3 {
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  return new S3({ endpoint: env.AWS_ENDPOINT_URL, region: env.AWS_REGION, forcePathStyle: true, credentials });
}

export class Monorepo {
  readonly directory = temporaryDirectory();
  private readonly home = temporaryDirectory();

  private constructor(
    private readonly service: Plinth,
    private readonly moto: Moto,
  ) {}

  /** The service needs `PLINTH_PROVIDER_MIRROR`. All is committed to the branch `main`. */
  static async applied(service: Plinth, moto: Moto): Promise<Monorepo> {
    const repository = new Monorepo(service, moto);
    cpSync(join(projectDirectory, "examples/monorepo"), repository.directory, { recursive: true });
    await s3Of(moto).createBucket({ Bucket: BUCKET, CreateBucketConfiguration: { LocationConstraint: "eu-west-1" } });
    await repository.tofuInEachRoot(["init"], ["apply", "-auto-approve"]);
    await repository.git("init", "-b", "main");
    await repository.commit("Start");
    return repository;
  }

  /** Upstream first. Throws unless each command exits with 0. */
  async tofuInEachRoot(...commands: string[][]): Promise<void> {
    const env = { ...baseEnvironment(), ...referenceEnvironment(), ...this.moto.env, HOME: this.home };
    await Promise.all(
      ENVIRONMENTS.map(async (environment) => {
        for (const part of PARTS) {
          const cwd = join(this.directory, "live", environment, part);
          for (const args of commands) await runChecked(tool("tofu"), [...args, "-no-color"], { cwd, env });
        }
      }),
    );
  }

  /** With the administrator's token and the credentials for moto, unless `env` says otherwise. */
  plinth(args: readonly string[], { cwd = ".", env = {} }: { cwd?: string; env?: Variables } = {}): Promise<Finished> {
    const own = { PLINTH_URL: this.service.url, PLINTH_TOKEN: this.service.token, HOME: this.home };
    return spawnPlinth(args, { ...own, ...this.moto.env, ...env }, join(this.directory, cwd)).finished;
  }

  async git(...args: string[]): Promise<string> {
    const identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.test"];
    const env = { PATH: process.env.PATH, HOME: this.home };
    const { code, stdout, stderr } = await run("git", [...identity, ...args], { cwd: this.directory, env });
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${stderr}`);
    return stdout.trimEnd();
  }

  async commit(message: string): Promise<void> {
    await this.git("add", "-A");
    await this.git("commit", "-m", message);
  }

  /** Each object of the bucket, with its ETag. */
  async objects(): Promise<Record<string, string | undefined>> {
    const { Contents = [] } = await s3Of(this.moto).listObjectsV2({ Bucket: BUCKET });
    return Object.fromEntries(Contents.map(({ Key, ETag }) => [Key, ETag]));
  }
}

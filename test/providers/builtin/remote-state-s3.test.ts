import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Arguments } from "../../../src/providers/arguments.js";
import { builtinProvider } from "../../../src/providers/builtin/provider.js";
import { remoteStateSchema } from "../../../src/providers/builtin/remote-state/data-source.js";
import { show } from "../../language/expressions/support.js";
import { type Moto, startMoto } from "../../support/moto.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { blockValue, messages } from "../support.js";

const KEYS = 'access_key = "a", secret_key = "s"';
const ROLE = 'role_arn = "arn:aws:iam::123456789012:role/reader"';
const home = temporaryDirectory({ ".aws/credentials": "[ci]\naws_access_key_id = a\naws_secret_access_key = s\n" });
let moto: Moto;

beforeAll(async () => {
  moto = await startMoto();
  const credentials = { accessKeyId: "a", secretAccessKey: "s" };
  const client = new S3Client({ endpoint: moto.env.AWS_ENDPOINT_URL, region: "us-east-1", credentials });
  await client.send(new CreateBucketCommand({ Bucket: "states" }));
  for (const Key of ["net", "env:/blue/net", "other/blue/net"]) {
    const Body = JSON.stringify({ version: 4, outputs: { at: { value: Key, type: "string" } } });
    await client.send(new PutObjectCommand({ Bucket: "states", Key, Body }));
  }
  client.destroy();
});

afterAll(() => moto?.stop());

test.each([
  { name: "keys in the configuration", config: KEYS, want: '{at="net"}' },
  { name: "keys in the environment", env: { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "s" }, want: '{at="net"}' },
  { name: "a profile", config: 'profile = "ci", encrypt = true, dynamodb_table = "locks"', want: '{at="net"}' },
  { name: "a role", config: `${KEYS}, assume_role = { ${ROLE}, duration = "20m" }`, want: '{at="net"}' },
  {
    name: "a web identity",
    config: `assume_role_with_web_identity = { ${ROLE}, web_identity_token = "token" }`,
    want: '{at="net"}',
  },
  { name: "a workspace", config: KEYS, workspace: "blue", want: '{at="env:/blue/net"}' },
  {
    name: "a prefix",
    config: `${KEYS}, workspace_key_prefix = "other"`,
    workspace: "blue",
    want: '{at="other/blue/net"}',
  },
  { name: "no such state", config: KEYS, workspace: "red", want: "Remote state not found" },
  { name: "no such bucket", config: `${KEYS}, bucket = "nothing"`, want: "bucket does not exist" },
  { name: "no credentials", want: "There are no AWS credentials" },
  { name: "an unsupported argument", config: `${KEYS}, allowed_account_ids = ["1"]`, want: '"allowed_account_ids"' },
])("the s3 backend with $name", async ({ config = "", env = {}, workspace = "default", want }) => {
  const provider = await builtinProvider({
    workingDirectory: home,
    readableDirectories: [],
    env: { HOME: home, AWS_ENDPOINT_URL: moto.env.AWS_ENDPOINT_URL ?? "", AWS_EC2_METADATA_DISABLED: "true", ...env },
  }).start();
  const body = `backend = "s3"
    workspace = "${workspace}"
    config = merge({ bucket = "states", key = "net", region = "us-east-1", use_path_style = true }, { ${config} })`;
  const reply = await provider.readData("terraform_remote_state", blockValue(remoteStateSchema.block, body), undefined);
  expect(messages(reply) || show(new Arguments(reply.value).value("outputs"))).toContain(want);
});

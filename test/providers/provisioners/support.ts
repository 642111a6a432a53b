import { connectionSchema } from "../../../src/providers/provisioners/connection.js";
import { builtinProvisioners } from "../../../src/providers/provisioners/table.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { blockValue, messages, present } from "../support.js";

export interface Provisioning {
  readonly connection?: string;
  readonly directory?: string;
  /** Cancels the provisioner when it prints a line that matches. */
  readonly cancelAt?: RegExp;
}

export async function provision(
  name: string,
  body: string,
  { connection, directory = temporaryDirectory(), cancelAt }: Provisioning = {},
): Promise<{ readonly lines: string[]; readonly error: string }> {
  const env = { PATH: process.env.PATH ?? "", FROM_RUN: "run" };
  const provisioner = present(builtinProvisioners({ env, workingDirectory: directory }).get(name));
  const config = blockValue(provisioner.schema, body);
  const lines: string[] = [];
  const cancellation = new AbortController();
  const invalid = messages(provisioner.validate(config));
  if (invalid !== "") return { lines, error: invalid };
  const reply = await provisioner.provision({
    config,
    connection: connection === undefined ? undefined : blockValue(connectionSchema, connection),
    signal: cancellation.signal,
    output(line) {
      lines.push(line);
      if (cancelAt?.test(line)) cancellation.abort();
    },
  });
  return { lines, error: messages(reply) };
}

// The command decrypts a state itself, so the passphrase never leaves this machine.
import { realpathSync } from "node:fs";
import { parse } from "node:path";
import type { Encryption } from "../../engine/config/encryption.js";
import { asEncryptedState, DecryptionError, decryptState } from "../../providers/backends/encrypted-state.js";
import { CommandError } from "../command-error.js";

/** What the configuration and `TF_ENCRYPTION` give, and for want of that, whom to ask. */
export interface PassphraseSources {
  encryption(): Promise<Encryption | undefined>;
  ask?: (() => Promise<string>) | undefined;
}

/** Any other file is returned as it is. Throws CommandError. */
export async function decryptedState(bytes: Buffer, { encryption, ask }: PassphraseSources): Promise<Buffer> {
  const state = asEncryptedState(bytes);
  if (state === undefined) return bytes;
  const { passphrases: configured = [], additionalData } = (await encryption()) ?? {};
  const given = process.env.PLINTH_STATE_PASSPHRASE;
  try {
    return await decryptState(state, { passphrases: [...(given ? [given] : []), ...configured], additionalData }).catch(
      async (error: unknown) => {
        if (!ask || !(error instanceof DecryptionError && error.reason === "no passphrase")) throw error;
        return decryptState(state, { passphrases: [await ask()], additionalData });
      },
    );
  } catch (cause) {
    if (!(cause instanceof DecryptionError)) throw cause;
    const remedy =
      cause.reason === "no passphrase"
        ? ' Set PLINTH_STATE_PASSPHRASE or TF_ENCRYPTION, or the TF_VAR_ variable that the "encryption" block reads.'
        : "";
    throw new CommandError(cause.message + remedy, { cause });
  }
}

/** That of the root module in `directory`. Without one, only `TF_ENCRYPTION` counts. */
export async function encryptionAt(directory: string): Promise<Encryption> {
  const { loadRoot } = await import("../../check/trees.js");
  const { constantValue } = await import("../../engine/config/blocks/arguments.js");
  const { encryptionOf } = await import("../../engine/config/encryption.js");
  const env = new Map(Object.entries(process.env).flatMap(([name, value]) => (value ? [[name, value] as const] : [])));
  const root = { kind: "module", directory: realpathSync(directory) } as const;
  const { trees } = await loadRoot(root, parse(root.directory).root, { env });
  return (
    trees[0]?.encryption ?? encryptionOf([], env.get("TF_ENCRYPTION"), (expression) => constantValue(expression, []))
  );
}

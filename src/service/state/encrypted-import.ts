import { Limiter } from "../../base/limiter.js";
import { asEncryptedState, DecryptionError, decryptState } from "../../providers/backends/encrypted-state.js";
import { Refusal } from "../refusal.js";
import type { Settings } from "../settings.js";

/** A derivation holds one of the four threads that Node also needs for files and for looking up names. */
const derivations = new Limiter(1);

/** The file as it is, unless it is encrypted and has come with a passphrase. Nothing keeps that passphrase. */
export async function decryptImport(settings: Settings, file: Buffer, header: string | undefined): Promise<Buffer> {
  const state = header === undefined ? undefined : asEncryptedState(file);
  if (header === undefined || state === undefined) return file;
  // Node reads each byte of a header as one character.
  const keys = { passphrases: [Buffer.from(header, "latin1")] };
  try {
    return await derivations.run(() => decryptState(state, keys, settings.maxPassphraseIterations));
  } catch (error) {
    if (!(error instanceof DecryptionError)) throw error;
    if (error.reason !== "too many iterations") throw new Refusal("invalid_state", error.message);
    const remedy =
      "Raise PLINTH_MAX_PASSPHRASE_ITERATIONS, or use `plinth state push`, which decrypts it before it is sent.";
    throw new Refusal("request_too_large", `${error.message} ${remedy}`);
  }
}

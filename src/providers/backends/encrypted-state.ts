/**
 * Opens a state that OpenTofu has encrypted with a passphrase. Such a file looks like this:
 *
 *     { "meta": { "key_provider.pbkdf2.main": BASE64 }, "encrypted_data": BASE64, "encryption_version": "v0" }
 *
 * An entry of `meta` says how a key is derived from a passphrase. The data is AES-GCM: a nonce, the text, and a tag. The file
 * does not say which key and which passphrase belong together, so each pair is tried, and the tag tells the right one.
 */
import { createDecipheriv, pbkdf2 } from "node:crypto";
import { promisify } from "node:util";
import { decodeText } from "../../base/text-bytes.js";
import { countJsonValues } from "../../language/values/json-scan.js";

export interface StateKeys {
  readonly passphrases: readonly (string | Buffer)[];
  /** The `aad` of each `aes_gcm` method that has one. */
  readonly additionalData?: readonly Buffer[] | undefined;
}

export interface EncryptedState {
  readonly version: unknown;
  readonly meta: Readonly<Record<string, unknown>>;
  readonly data: Buffer;
}

/** Its message quotes no secret. */
export class DecryptionError extends Error {
  override readonly name = "DecryptionError";

  constructor(
    readonly reason: "unsupported" | "no passphrase" | "wrong passphrase" | "too many iterations",
    message: string,
  ) {
    super(message);
  }
}

interface Derivation {
  readonly salt: Buffer;
  readonly iterations: number;
  readonly hash: "sha256" | "sha512";
  readonly length: number;
}

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const CIPHERS = { 16: "aes-128-gcm", 24: "aes-192-gcm", 32: "aes-256-gcm" } as const;
/** An encrypted file has about ten. One with more is not parsed here, since that could take much memory. */
const MOST_VALUES = 200;
const BY_HAND = "Use the output of `tofu state pull`, which is decrypted.";

/** Undefined for any other file. */
export function asEncryptedState(bytes: Buffer): EncryptedState | undefined {
  const text = decodeText(bytes);
  if (countJsonValues(text, MOST_VALUES) > MOST_VALUES) return undefined;
  const { encrypted_data: data, encryption_version: version, meta } = objectIn(text);
  if (typeof data !== "string") return undefined;
  return { version, meta: { ...(typeof meta === "object" && meta) }, data: Buffer.from(data, "base64") };
}

function objectIn(text: string): Readonly<Record<string, unknown>> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

/** Gives the state file. Throws DecryptionError. `mostIterations` is for all the derivations together. */
export async function decryptState(
  { version, meta, data }: EncryptedState,
  { passphrases, additionalData = [] }: StateKeys,
  mostIterations = Number.POSITIVE_INFINITY,
): Promise<Buffer> {
  if (version !== "v0") {
    throw new DecryptionError(
      "unsupported",
      `The state is encrypted in a format other than OpenTofu's "v0". ${BY_HAND}`,
    );
  }
  const derivations = Object.values(meta).flatMap((entry) => derivationOf(entry) ?? []);
  const others = Object.keys(meta).filter((name) => !derivationOf(meta[name]));
  const names = others.map((name) =>
    JSON.stringify((/^key_provider\.([^.]+)\./.exec(name)?.[1] ?? name).slice(0, 100)),
  );
  const source = others.length > 0 ? `the key provider ${[...new Set(names)].join(" and ")}` : "an external method";
  const refusal = `The state is encrypted with ${source}, and Plinth supports only "pbkdf2" with "aes_gcm". ${BY_HAND}`;
  if (derivations.length === 0) throw new DecryptionError("unsupported", refusal);
  if (passphrases.length === 0) throw new DecryptionError("no passphrase", "The state is encrypted with a passphrase.");

  let spent = 0;
  // With `chain`, one key is the passphrase of the next. So each key joins the list, with the derivations that are left.
  const secrets = passphrases.map((secret) => ({ secret, left: derivations }));
  for (const { secret, left } of secrets) {
    for (const derivation of left) {
      spent += derivation.iterations;
      if (spent > mostIterations) {
        throw new DecryptionError(
          "too many iterations",
          `The state's key takes more than ${mostIterations} iterations.`,
        );
      }
      const key = await promisify(pbkdf2)(
        secret,
        derivation.salt,
        derivation.iterations,
        derivation.length,
        derivation.hash,
      );
      for (const additional of [Buffer.alloc(0), ...additionalData]) {
        const text = decrypt(data, key, additional);
        if (text) return text;
      }
      if (left === derivations) secrets.push({ secret: key, left: left.filter((other) => other !== derivation) });
    }
  }
  if (others.length > 0) throw new DecryptionError("unsupported", refusal);
  throw new DecryptionError(
    "wrong passphrase",
    'The passphrase does not open the state. It is wrong, the file is damaged, or its method has an "aad" that was not given.',
  );
}

/** `encrypted_metadata_alias` can give an entry any name, so it is known by its content. */
function derivationOf(entry: unknown): Derivation | undefined {
  const fields = objectIn(typeof entry === "string" ? Buffer.from(entry, "base64").toString() : "");
  const { salt, iterations, hash_function: hash, key_length: length } = fields;
  const isWithin = (number: unknown, least: number, most: number): number is number =>
    typeof number === "number" && Number.isInteger(number) && number >= least && number <= most;
  if (typeof salt !== "string" || (hash !== "sha256" && hash !== "sha512")) return undefined;
  // OpenTofu's own least. It also keeps a file with many entries from costing more than its iterations show.
  if (!isWithin(iterations, 200_000, 2 ** 31 - 1) || !isWithin(length, 1, 64)) return undefined;
  return { salt: Buffer.from(salt, "base64"), iterations, hash, length };
}

function decrypt(data: Buffer, key: Buffer, additionalData: Buffer): Buffer | undefined {
  const { length } = key;
  if ((length !== 16 && length !== 24 && length !== 32) || data.length < NONCE_BYTES + TAG_BYTES) return undefined;
  const decipher = createDecipheriv(CIPHERS[length], key, data.subarray(0, NONCE_BYTES));
  decipher.setAAD(additionalData).setAuthTag(data.subarray(-TAG_BYTES));
  const text = decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES));
  try {
    decipher.final();
    return text;
  } catch {
    return undefined;
  }
}

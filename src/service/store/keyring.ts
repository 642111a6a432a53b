import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from "node:crypto";

// A ciphertext is: format (1 byte), key id (4), nonce (12), AES-256-GCM of the content, tag (16).
const format = 1;
const nonceStart = 5;
const contentStart = 17;
const tagLength = 16;
const digestLength = 16;

let nonces = Buffer.alloc(0);

/** Asking for random bytes costs as much as encrypting a small row, so nonces are drawn in bulk. */
function nextNonce(): Buffer {
  const length = contentStart - nonceStart;
  if (nonces.length === 0) nonces = randomBytes(length * 512);
  const nonce = nonces.subarray(0, length);
  nonces = nonces.subarray(length);
  return nonce;
}

export function encrypt(keyId: number, key: KeyObject, content: Buffer | string): Buffer {
  const header = Buffer.allocUnsafe(nonceStart);
  header.writeUInt8(format, 0);
  header.writeUInt32BE(keyId, 1);
  const nonce = nextNonce();
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  return Buffer.concat([header, nonce, cipher.update(content), cipher.final(), cipher.getAuthTag()]);
}

/** Throws if the key is wrong or the ciphertext was altered. */
export function decrypt(key: KeyObject, sealed: Buffer): Buffer {
  if (sealed[0] !== format) throw new Error("The ciphertext has a format that this release does not know.");
  const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(nonceStart, contentStart));
  decipher.setAuthTag(sealed.subarray(-tagLength));
  const content = decipher.update(sealed.subarray(contentStart, -tagLength));
  decipher.final();
  return content;
}

export class Keyring {
  readonly #dataKeys = new Map<number, KeyObject>();
  readonly #newestId: number;
  readonly #digestKey: KeyObject;

  constructor(dataKeys: ReadonlyMap<number, Buffer>, digestKey: Buffer) {
    for (const [id, key] of dataKeys) this.#dataKeys.set(id, createSecretKey(key));
    this.#newestId = Math.max(...dataKeys.keys());
    this.#digestKey = createSecretKey(digestKey);
  }

  seal(content: Buffer | string): Buffer {
    return encrypt(this.#newestId, this.#key(this.#newestId), content);
  }

  open(sealed: Buffer): Buffer {
    return decrypt(this.#key(sealed.readUInt32BE(1)), sealed);
  }

  /** For the service's own records, in which users' values are held as text. */
  sealJson(record: unknown): Buffer {
    return this.seal(JSON.stringify(record));
  }

  openJson<Record>(sealed: Buffer): Record {
    return JSON.parse(this.open(sealed).toString());
  }

  /** Equal for equal content, and useless for guessing it. */
  digest(content: Buffer | string): Buffer {
    return createHmac("sha256", this.#digestKey).update(content).digest().subarray(0, digestLength);
  }

  #key(id: number): KeyObject {
    const key = this.#dataKeys.get(id);
    if (key === undefined) throw new Error(`Data key ${id} was added after this process started. Restart it.`);
    return key;
  }
}

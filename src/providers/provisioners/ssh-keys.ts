import { createPrivateKey, type KeyObject } from "node:crypto";
import type { ServerHostKeyAlgorithm } from "ssh2";
import { invalidConnection } from "./connection.js";

export interface HostKey {
  readonly bytes: Buffer;
  /** A server has keys of several types, and must be asked for this one. */
  readonly algorithms: ServerHostKeyAlgorithm[];
}

const HOST_KEY_ALGORITHMS: ReadonlyMap<string, ServerHostKeyAlgorithm[]> = new Map([
  ["ssh-ed25519", ["ssh-ed25519"]],
  ["ssh-rsa", ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]],
  ["ecdsa-sha2-nistp256", ["ecdsa-sha2-nistp256"]],
  ["ecdsa-sha2-nistp384", ["ecdsa-sha2-nistp384"]],
  ["ecdsa-sha2-nistp521", ["ecdsa-sha2-nistp521"]],
]);

/** Reads a public key as OpenSSH writes it. */
export function readHostKey(text: string): HostKey {
  const [type = "", content] = text.trim().split(/\s+/);
  const algorithms = HOST_KEY_ALGORITHMS.get(type);
  if (algorithms === undefined || content === undefined) {
    throw invalidConnection('A host key must be an Ed25519, ECDSA or RSA public key, such as "ssh-ed25519 AAAA...".');
  }
  return { bytes: Buffer.from(content, "base64"), algorithms };
}

/** The key in a format that ssh2 reads. That leaves out PKCS #8, which the tls provider writes. */
export function readablePrivateKey(text: string): string {
  if (!text.includes("-----BEGIN PRIVATE KEY-----")) return text.trim();
  try {
    const key = createPrivateKey(text);
    if (key.asymmetricKeyType === "ed25519") return openSshEd25519(key);
    return key.export({ type: key.asymmetricKeyType === "ec" ? "sec1" : "pkcs1", format: "pem" }).toString();
  } catch {
    return text;
  }
}

/** OpenSSH's own format, unencrypted. */
function openSshEd25519(key: KeyObject): string {
  const { d = "", x = "" } = key.export({ format: "jwk" });
  const point = Buffer.from(x, "base64url");
  const publicPart = fields("ssh-ed25519", point);
  const secret = Buffer.concat([Buffer.from(d, "base64url"), point]);
  const privatePart = Buffer.concat([fields(0, 0), publicPart, fields(secret, "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7].slice(0, -privatePart.length & 7));
  const content = fields("none", "none", "", 1, publicPart, Buffer.concat([privatePart, padding]));
  const base64 = Buffer.concat([Buffer.from("openssh-key-v1\0"), content]).toString("base64");
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${base64}\n-----END OPENSSH PRIVATE KEY-----`;
}

/** SSH's wire form: a number is 32 bits, and anything else follows its length. */
function fields(...items: readonly (number | string | Buffer)[]): Buffer {
  return Buffer.concat(
    items.flatMap((item) => {
      const content = typeof item === "number" ? Buffer.alloc(0) : Buffer.from(item);
      const head = Buffer.alloc(4);
      head.writeUInt32BE(typeof item === "number" ? item : content.length);
      return [head, content];
    }),
  );
}

import { constants, createPrivateKey, type KeyObject, privateDecrypt } from "node:crypto";

const OPENSSH_ARMOUR = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-----END OPENSSH PRIVATE KEY-----/;
const OPENSSH_MAGIC = "openssh-key-v1\0";

/** An unencrypted RSA key in PKCS #1, PKCS #8 or OpenSSH form. */
export function parseRsaKey(pem: string): KeyObject | undefined {
  try {
    const openSsh = OPENSSH_ARMOUR.exec(pem)?.[1];
    const key = openSsh === undefined ? createPrivateKey({ key: pem, passphrase: "" }) : readOpenSshKey(openSsh);
    return key?.asymmetricKeyType === "rsa" ? key : undefined;
  } catch {
    return undefined;
  }
}

function readOpenSshKey(base64: string): KeyObject | undefined {
  let rest: Buffer = Buffer.from(base64, "base64");
  const take = (count: number): Buffer => {
    const taken = rest.subarray(0, count);
    rest = rest.subarray(count);
    return taken;
  };
  const field = (): Buffer => take(take(4).readUInt32BE());
  const integer = (): bigint => BigInt(`0x${field().toString("hex")}`);

  if (take(OPENSSH_MAGIC.length).toString() !== OPENSSH_MAGIC) return undefined;
  const [cipher] = [field(), field(), field()];
  const keyCount = take(4).readUInt32BE();
  const [, privateSection] = [field(), field()];
  rest = privateSection.subarray(8);
  if (cipher.toString() !== "none" || keyCount !== 1 || field().toString() !== "ssh-rsa") return undefined;
  const [n, e, d, qi, p, q] = [integer(), integer(), integer(), integer(), integer(), integer()];
  const parts = Object.entries({ n, e, d, qi, p, q, dp: d % (p - 1n), dq: d % (q - 1n) });
  const key = Object.fromEntries(parts.map(([name, part]) => [name, base64url(part)]));
  return createPrivateKey({ key: { kty: "RSA", ...key }, format: "jwk" });
}

function base64url(integer: bigint): string {
  const hex = integer.toString(16);
  return Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, "hex").toString("base64url");
}

/** PKCS #1 v1.5. Node refuses to remove this padding itself; the caller holds the key, so timing tells it nothing. */
export function decryptRsa(key: KeyObject, ciphertext: Buffer): Buffer | undefined {
  let block: Buffer;
  try {
    block = privateDecrypt({ key, padding: constants.RSA_NO_PADDING }, ciphertext);
  } catch {
    return undefined;
  }
  const paddingEnd = block.indexOf(0, 2);
  return block[0] === 0 && block[1] === 2 && paddingEnd >= 10 ? block.subarray(paddingEnd + 1) : undefined;
}

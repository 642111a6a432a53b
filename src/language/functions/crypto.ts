import { createHash, randomBytes, randomUUID } from "node:crypto";
import { types } from "../values/type.js";
import { stringValue, unknownValue, type Value } from "../values/value.js";
import { readBase64 } from "./encodings.js";
import { readFileBytes } from "./file-access.js";
import { lazyModule } from "./formats/lazy-module.js";
import { decryptRsa, parseRsaKey } from "./formats/rsa.js";
import { defineFunction, type FunctionContext, type FunctionDefinition, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { param, readInteger } from "./parameter.js";
import { textFunction } from "./strings.js";

const bcryptjs = lazyModule<typeof import("bcryptjs")>("bcryptjs");

type Digest = "hex" | "base64";

function textHash(algorithm: string, digest: Digest): FunctionDefinition {
  return textFunction((text) => createHash(algorithm).update(text).digest(digest));
}

function fileHash(algorithm: string, digest: Digest): FunctionDefinition {
  return defineFunction({
    params: { path: param.string },
    returns: types.string,
    run: ({ path }, { context }) => createHash(algorithm).update(readFileBytes(path, context)).digest(digest),
  });
}

/** A string that differs from call to call, and so has no place in a plan. */
export function impureString(context: FunctionContext, compute: () => string): Value {
  return context.impureIsUnknown ? unknownValue(types.string) : context.impure(() => stringValue(compute()));
}

function bcrypt(text: string, [given, surplus]: readonly Value[]): string {
  if (surplus !== undefined) throw badArgument(2, "there can be only one cost");
  const wanted = given === undefined ? 0 : readInteger(given, 1);
  if (wanted > 31) throw badArgument(1, "it must be at most 31");
  if (Buffer.byteLength(text) > 72) throw badArgument(0, "it must have at most 72 bytes");
  const cost = String(wanted < 4 ? 10 : wanted).padStart(2, "0");
  return bcryptjs().hashSync(text, `$2a$${cost}$${bcryptjs().encodeBase64(randomBytes(16), 16)}`);
}

const NAMESPACES: ReadonlyMap<string, string> = new Map([
  ["dns", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"],
  ["url", "6ba7b811-9dad-11d1-80b4-00c04fd430c8"],
  ["oid", "6ba7b812-9dad-11d1-80b4-00c04fd430c8"],
  ["x500", "6ba7b814-9dad-11d1-80b4-00c04fd430c8"],
]);

function namespaceBytes(namespace: string): Buffer {
  const text = NAMESPACES.get(namespace) ?? namespace;
  const bare = text.replace(/^urn:uuid:(.{36})$|^[ -~](.{36})[ -~]$/i, "$1$2");
  const hex = bare.replace(/^(.{8})-(.{4})-(.{4})-(.{4})-/, "$1$2$3$4");
  if (!/^[0-9a-f]{32}$/i.test(hex)) throw badArgument(0, 'it must be "dns", "url", "oid", "x500" or a UUID', namespace);
  return Buffer.from(hex, "hex");
}

export const cryptoFunctions = {
  md5: textHash("md5", "hex"),
  sha1: textHash("sha1", "hex"),
  sha256: textHash("sha256", "hex"),
  sha512: textHash("sha512", "hex"),
  base64sha256: textHash("sha256", "base64"),
  base64sha512: textHash("sha512", "base64"),
  filemd5: fileHash("md5", "hex"),
  filesha1: fileHash("sha1", "hex"),
  filesha256: fileHash("sha256", "hex"),
  filesha512: fileHash("sha512", "hex"),
  filebase64sha256: fileHash("sha256", "base64"),
  filebase64sha512: fileHash("sha512", "base64"),

  uuid: defineFunction({ returns: types.string, run: (_, { context }) => impureString(context, randomUUID) }),

  uuidv5: defineFunction({
    params: { namespace: param.string, name: param.string },
    returns: types.string,
    run({ namespace, name }) {
      const bytes = createHash("sha1").update(namespaceBytes(namespace)).update(name).digest();
      bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
      bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
      return bytes.toString("hex", 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    },
  }),

  bcrypt: defineFunction({
    params: { str: param.string },
    rest: { cost: param.number },
    returns: types.string,
    run: ({ str, cost }, { context }) => impureString(context, () => bcrypt(str, cost)),
  }),

  rsadecrypt: defineFunction({
    params: { ciphertext: param.string, privatekey: param.string },
    returns: types.string,
    run({ ciphertext, privatekey }) {
      const bytes = readBase64(ciphertext);
      const key = parseRsaKey(privatekey);
      if (key === undefined) throw badArgument(1, "it is not an unencrypted RSA private key in PEM or OpenSSH form");
      const plain = decryptRsa(key, bytes);
      if (plain === undefined) throw badArgument(0, "it cannot be decrypted with this key");
      return plain.toString();
    },
  }),
} satisfies FunctionTable;

import { constants, generateKeyPairSync, publicEncrypt } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { compareSync } from "bcryptjs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { gzip } from "../../../src/language/functions/formats/gzip/gzip.js";
import { decodeYaml } from "../../../src/language/functions/formats/yaml/reader.js";
import { encodeYaml } from "../../../src/language/functions/formats/yaml/writer.js";
import { FunctionError } from "../../../src/language/functions/function-error.js";
import { parseJson } from "../../../src/language/values/json.js";
import { impliedValue } from "../../../src/language/values/json-value.js";
import { stringValue } from "../../../src/language/values/value.js";
import { evaluateText, scopeOf, show } from "../expressions/support.js";
import { complaintAbout, scopeWith } from "./support.js";

const settings = { seed: 1, numRuns: 300 };

test("zlib reads whatever gzip writes", () => {
  const piece = fc.tuple(fc.uint8Array({ maxLength: 300, size: "max" }), fc.integer({ min: 1, max: 120 }));
  const property = fc.property(fc.array(piece), (pieces) => {
    const input = Buffer.concat(pieces.flatMap(([bytes, times]) => new Array<Uint8Array>(times).fill(bytes)));
    expect(gunzipSync(gzip(input)).equals(input)).toBe(true);
  });
  fc.assert(property, { ...settings, numRuns: 30 });
});

test("YAML that is written reads back the same", () => {
  const lines = fc.string({
    unit: fc.constantFrom("a", " ", "word ", "\n", '"', "é", "\t", "#", ": "),
    size: "medium",
  });
  const json = fc.oneof(fc.jsonValue({ stringUnit: "grapheme" }), fc.dictionary(lines, fc.array(lines)));
  const property = fc.property(json, (data) => {
    const value = impliedValue(parseJson(JSON.stringify(data)));
    expect(show(decodeYaml(encodeYaml(value)))).toBe(show(value));
  });
  fc.assert(property, settings);
});

test("any text is either read as YAML or refused", () => {
  const unit = fc.constantFrom(..."ab1 \n\t-?:,[]{}#&*!|>'\"%\\<\u2028", "---", "...", "- ", ": ", "\n  ");
  const property = fc.property(fc.string({ unit, maxLength: 30, size: "max" }), (text) => {
    try {
      expect(decodeYaml(text).kind).not.toBe("unknown");
    } catch (error) {
      expect(error).toBeInstanceOf(FunctionError);
    }
  });
  fc.assert(property, { ...settings, numRuns: 5000 });
});

test("bcrypt gives a hash of its argument", () => {
  const hash = evaluateText('bcrypt("open sesame", 4)', scopeWith({ impureIsUnknown: false }));
  expect(hash.kind === "string" && compareSync("open sesame", hash.value)).toBe(true);
});

describe("rsadecrypt", () => {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const ciphertext = publicEncrypt({ key: publicKey, padding: constants.RSA_PKCS1_PADDING }, Buffer.from("plain"));
  const call = `rsadecrypt("${ciphertext.toString("base64")}", key)`;

  function openSshForm(): string {
    const field = (content: Buffer | string): Buffer => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(content.length);
      return Buffer.concat([length, Buffer.from(content)]);
    };
    const { n, e, d, qi, p, q } = privateKey.export({ format: "jwk" });
    const integers = [n, e, d, qi, p, q].map((part) => field(Buffer.from(part ?? "", "base64url")));
    const secret = Buffer.concat([Buffer.alloc(8), field("ssh-rsa"), ...integers, field("comment")]);
    const head = [Buffer.from("openssh-key-v1\0"), field("none"), field("none"), field(""), Buffer.of(0, 0, 0, 1)];
    const body = Buffer.concat([...head, field(""), field(secret)]).toString("base64");
    return `-----BEGIN OPENSSH PRIVATE KEY-----\n${body}\n-----END OPENSSH PRIVATE KEY-----\n`;
  }

  test.each([
    { name: "PKCS #1", key: privateKey.export({ type: "pkcs1", format: "pem" }) },
    { name: "PKCS #8", key: privateKey.export({ type: "pkcs8", format: "pem" }) },
    { name: "OpenSSH", key: openSshForm() },
  ])("reads a key in $name form", ({ key }) => {
    expect(show(evaluateText(call, scopeOf({ key: stringValue(String(key)) })))).toBe('"plain"');
  });

  test("refuses an encrypted key", () => {
    const key = privateKey.export({ type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "word" });
    expect(complaintAbout(call, scopeOf({ key: stringValue(String(key)) }))).toContain("unencrypted RSA");
  });
});

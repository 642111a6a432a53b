// What expressions can refer to.
import { constants, generateKeyPairSync, publicEncrypt } from "node:crypto";
import type { Files } from "../../../test/support/temporary.js";

export const LATER =
  '{ string = "later", number = 7, bool = true, object = { a = 1, b = "x" }, ' +
  'list = tolist(["a", "b"]), set = toset(["a", "b"]), map = tomap({ a = 1, b = 2 }) }';

export function fixtureFiles(): Files {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const ciphertext = publicEncrypt({ key: publicKey, padding: constants.RSA_PKCS1_PADDING }, Buffer.from("plain é"));
  return {
    "later.tf": `resource "terraform_data" "later" {\n  input = ${LATER}\n}\nlocals { later = terraform_data.later.output }\n`,
    "data/a.txt": "cafe\u0301\r\n",
    "data/b.tftpl": "%{ for x in b ~}\n  ${a}:${upper(x)}\n%{ endfor ~}\n",
    "data/later": "${a}",
    "data/bytes": Uint8Array.of(0xff, 0, 0xfe),
    "data/.hidden": "",
    "data/sub/c.json": "${jsonencode(b)}\n",
    "data/sub/deep/é.txt": "${missing}",
    "keys/pkcs1": privateKey.export({ type: "pkcs1", format: "pem" }),
    "keys/pkcs8": privateKey.export({ type: "pkcs8", format: "pem" }),
    "keys/ciphertext": ciphertext.toString("base64"),
  };
}

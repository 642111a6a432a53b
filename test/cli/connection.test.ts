import { expect, test } from "vitest";
import { readConnection } from "../../src/cli/client/connection.js";
import { temporaryDirectory } from "../support/temporary.js";

const PLINTH_DATA_DIR = temporaryDirectory({ "admin-token": "local\n" });

test.each([
  { name: "defaults to the local service", env: {}, url: "http://127.0.0.1:8080", token: "local" },
  { name: "knows localhost", env: { PLINTH_URL: "http://localhost:81/" }, url: "http://localhost:81", token: "local" },
  { name: "prefers the given token", env: { PLINTH_TOKEN: "given" }, url: "http://127.0.0.1:8080", token: "given" },
  {
    name: "keeps a path prefix",
    env: { PLINTH_URL: "https://plinth.test/prefix/", PLINTH_TOKEN: "given" },
    url: "https://plinth.test/prefix",
    token: "given",
  },
])("readConnection $name", ({ env, url, token }) => {
  expect(readConnection({ PLINTH_DATA_DIR, ...env })).toEqual({ url, token });
});

test.each([
  { name: "the local token for another machine", env: { PLINTH_URL: "https://plinth.test" }, want: "Set PLINTH_TOKEN" },
  { name: "a URL without a scheme", env: { PLINTH_URL: "localhost:8080" }, want: "PLINTH_URL must be" },
  { name: "a URL with credentials", env: { PLINTH_URL: "http://a:b@localhost" }, want: "without credentials" },
  { name: "a token that is no header", env: { PLINTH_TOKEN: "a\nb" }, want: "PLINTH_TOKEN must be" },
  { name: "a data directory without a token", env: { PLINTH_DATA_DIR: temporaryDirectory() }, want: "cannot be read" },
])("readConnection refuses $name", ({ env, want }) => {
  expect(() => readConnection({ PLINTH_DATA_DIR, ...env })).toThrow(want);
});

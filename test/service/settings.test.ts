import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { matchesAny } from "../../src/service/patterns.js";
import { readSettings } from "../../src/service/settings.js";

test("with no settings the service is embedded and on loopback", () => {
  expect(readSettings({})).toMatchObject({
    host: "127.0.0.1",
    port: 8080,
    databaseUrl: undefined,
    redisUrl: undefined,
  });
});

test.each([
  { name: "a port that is no number", env: { PORT: "http" }, naming: "PORT" },
  { name: "a port that is too high", env: { PORT: "70000" }, naming: "PORT" },
  { name: "another kind of database", env: { DATABASE_URL: "mysql://db" }, naming: "postgres://" },
  {
    name: "a database without a key",
    env: { DATABASE_URL: "postgres://db" },
    naming: "PLINTH_ENCRYPTION_KEY is required",
  },
  { name: "a short key", env: { PLINTH_ENCRYPTION_KEY: "c2hvcnQ=" }, naming: "32 bytes" },
  { name: "a token that no header can carry", env: { PLINTH_ADMIN_TOKEN: "a b" }, naming: "PLINTH_ADMIN_TOKEN" },
])("$name is refused", ({ env, naming }) => {
  expect(() => readSettings(env)).toThrow(naming);
});

test.each([
  { pattern: "web", name: "web-prod", want: false },
  { pattern: "web-*", name: "web-prod", want: true },
  { pattern: "*-prod", name: "web-prod-old", want: false },
  { pattern: "a*b*b", name: "ab", want: false },
  { pattern: "a*b*b", name: "abb", want: true },
  { pattern: "a.c", name: "abc", want: false },
])("the workspace pattern $pattern on $name gives $want", ({ pattern, name, want }) => {
  expect(matchesAny([pattern], name)).toBe(want);
});

test("docs/configuration.md names every setting that is read", () => {
  const read: string[] = [];
  readSettings(new Proxy({}, { get: (_env, name) => void read.push(String(name)) }));
  const page = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8");
  expect(read.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

import { expect, test } from "vitest";
import { newestMeeting, parseVersionConstraint } from "../../../src/engine/config/version-constraint.js";

const VERSIONS = ["0.9.0", "1.2.0", "1.2.9", "1.10.0", "2.0.0-rc.2", "2.0.0", "3.0.0-beta", "latest"];

test.each([
  { text: "1.2", want: "1.2.0" },
  { text: ">= 1.0", want: "2.0.0" },
  { text: ">1.0,<2,!=1.10.0", want: "1.2.9" },
  { text: "<= v1.2.0", want: "1.2.0" },
  { text: "~> 1.2.0", want: "1.2.9" },
  { text: "~> 1.2", want: "1.10.0" },
  { text: "~> 1", want: "1.10.0" },
  { text: "~> 1", subject: "module", want: "2.0.0" },
  { text: "= 2.0.0-rc.2", want: "2.0.0-rc.2" },
  { text: "> 2.0.0", want: undefined },
] as const)("$text picks $want", (row) => {
  const constraint = parseVersionConstraint(row.text, "subject" in row ? row.subject : "provider");
  expect(constraint).toBeDefined();
  expect(newestMeeting(VERSIONS, constraint ?? [])).toBe(row.want);
});

test.each(["", "newest", "^1.0", "1.x", ">= 1 < 2", "1,"])("refuses %j", (text) => {
  expect(parseVersionConstraint(text)).toBeUndefined();
});

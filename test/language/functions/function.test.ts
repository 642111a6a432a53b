import { describe, expect, test } from "vitest";
import { functionContext } from "../../../src/language/expressions/render-template.js";
import { definePositionalFunction } from "../../../src/language/functions/function.js";
import { FunctionError } from "../../../src/language/functions/function-error.js";
import { builtinFunctions } from "../../../src/language/functions/table.js";
import { ephemeralMark, withMarks } from "../../../src/language/values/marks.js";
import { types } from "../../../src/language/values/type.js";
import { stringValue, tupleValue, unknownValue, type Value } from "../../../src/language/values/value.js";
import { runChecked } from "../../support/process.js";
import { referenceEnvironment, tool } from "../../support/toolchain.js";
import { evaluateText, functions, scopeOf, show } from "../expressions/support.js";
import { complaintAbout, scopeWith } from "./support.js";

test.each(["tofu", "terraform"] as const)("every function of %s exists, with as many parameters", async (program) => {
  const listing = await runChecked(tool(program), ["metadata", "functions", "-json"], { env: referenceEnvironment() });
  const signatures: Record<string, { parameters?: unknown[]; variadic_parameter?: unknown }> =
    JSON.parse(listing).function_signatures;
  for (const [name, { parameters = [], variadic_parameter }] of Object.entries(signatures)) {
    if (/^(?:core::.*|try|can|convert)$/.test(name)) continue;
    const own = builtinFunctions.get(name);
    expect([name, own?.parameters.length, own?.variadic !== undefined]).toEqual([
      name,
      parameters.length,
      variadic_parameter !== undefined,
    ]);
  }
});

describe("a function defined from a parameter list", () => {
  const echo = definePositionalFunction({
    parameters: [{ name: "text", type: types.string }],
    variadic: { name: "more", type: types.number, allowNull: true },
    returns: types.dynamic,
    run: tupleValue,
  });
  const scope = scopeOf({ later: unknownValue(types.string) });
  const call = (args: readonly string[]): Value =>
    echo.call(
      args.map((arg) => evaluateText(arg, scope)),
      functionContext(functions),
    );

  test.each([
    { name: "converts arguments", args: ["1", '"2"'], want: '["1",2]' },
    { name: "passes an allowed null", args: ['"a"', "null"], want: '["a",null]' },
    { name: "moves marks to the result", args: ['"a"', "sensitive(1)"], want: 'sensitive(["a",1])' },
    { name: "is not run with an unknown", args: ["later", "sensitive(1)"], want: "sensitive(?any)" },
  ])("$name", ({ args, want }) => {
    expect(show(call(args))).toBe(want);
  });

  test.each([
    { name: "a missing argument", args: [], argument: undefined, says: '"text" is missing' },
    { name: "a null", args: ["null"], argument: 0, says: 'The "text" argument' },
    {
      name: "a variadic argument of the wrong type",
      args: ['"a"', "1", "[]"],
      argument: 2,
      says: 'The "more" argument',
    },
  ])("refuses $name", ({ args, argument, says }) => {
    expect(() => call(args)).toThrow(expect.objectContaining({ argument, message: expect.stringContaining(says) }));
    expect(() => call(args)).toThrow(FunctionError);
  });
});

describe("a refusal quotes an argument only if it is not secret", () => {
  test.each([
    "cidrhost(x, 1)",
    'cidrcontains("10.0.0.0/8", x)',
    'regex("^z", x)',
    'regex("(${x}", "")',
    "parseint(x, 10)",
    "lookup({}, x)",
    'timeadd(x, "1s")',
    'format("${x}%")',
    'textencodebase64("a", x)',
    'uuidv5(x, "a")',
    "file(x)",
    'templatestring("$${${x}}", {})',
    'templatestring("$${{}[a]}", { a = x })',
    'templatestring("", { "${x} y" = 1 })',
    "transpose({ (x) = [[]] })",
  ])("%s", (text) => {
    const secret = stringValue("hunter2");
    expect(complaintAbout(text, scopeOf({ x: secret }))).toContain("hunter2");
    for (const marked of [evaluateText('sensitive("hunter2")'), withMarks(secret, ephemeralMark)]) {
      expect(complaintAbout(text, scopeOf({ x: marked }))).toMatch(/^(?!.*hunter2).+$/s);
    }
  });

  test("no function quotes a secret, wherever it is given", () => {
    const secrets = ['"hunter2"', '["hunter2", {}]', '{ hunter2 = [{}], b = "hunter2" }', '"{hunter2: [%"'];
    for (const [name, { parameters, variadic }] of builtinFunctions) {
      const count = parameters.length + (variadic ? 1 : 0);
      for (const [secret, other] of secrets.flatMap((one) => ['"1"', "{}", "[1]"].map((filler) => [one, filler]))) {
        for (let position = 0; position < count; position++) {
          const args = Array.from({ length: count }, (_, i) => (i === position ? `sensitive(${secret})` : other));
          expect(complaintAbout(`${name}(${args.join(", ")})`)).not.toContain("hunter2");
        }
      }
    }
  });
});

test.each(["uuid()", "timestamp()", 'bcrypt("a", 4)'])("%s is unknown in a plan, and can be replayed", (text) => {
  expect(show(evaluateText(text))).toBe("?string");
  const replaying = scopeWith({ impureIsUnknown: false, impure: () => stringValue("as before") });
  expect(show(evaluateText(text, replaying))).toBe('"as before"');
});

test("ephemeralasnull replaces only the ephemeral parts", () => {
  const scope = scopeOf({ token: withMarks(stringValue("t"), ephemeralMark) });
  const value = evaluateText('ephemeralasnull({ a = [token, "b"], c = sensitive(token) })', scope);
  expect(show(value)).toBe('{a=[null,"b"],c=sensitive(null)}');
});

test.each([
  { name: "a huge indent", text: 'indent(1e12, "a\\nb")', says: "too large" },
  { name: "a huge width", text: 'format("%9999999999d", 1)', says: "too large" },
  { name: "a huge product", text: "setproduct(range(999), range(999), range(999))", says: "more than" },
  { name: "deep YAML", text: 'yamldecode(replace(format("%9999s", ""), " ", "["))', says: "nested too deeply" },
  { name: "an encoding that is not supported", text: 'textencodebase64("a", "IBM037")', says: '"IBM037"' },
])("$name is refused", ({ text, says }) => {
  expect(complaintAbout(text)).toContain(says);
});

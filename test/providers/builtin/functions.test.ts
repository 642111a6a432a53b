import { expect, test } from "vitest";
import { builtinFunctions } from "../../../src/providers/builtin/functions.js";
import { evaluateText, show } from "../../language/expressions/support.js";
import { present } from "../support.js";

function call(name: string, source: string): string {
  const reply = present(builtinFunctions.get(name)).call(evaluateText(source));
  if ("error" in reply) return `error: ${reply.error}`;
  return reply.result.kind === "string" ? reply.result.value : show(reply.result);
}

test.each([
  { name: "numbers", source: "[2.50, 1e21, -1, 1/0, null]", want: "[2.5, 1000000000000000000000, -1, +Inf, null]" },
  {
    name: "escapes",
    source: String.raw`"\"\r\u007f\u00a0 $$$${"$"}{ %%{ $z \U000e0001é"`,
    want: String.raw`"\"\r\u007f\u00a0 $$$${"$"}{ %%{ $z \U000e0001é"`,
  },
  { name: "keys", source: '{ "" = 2, "😀é" = 1, c-d = {} }', want: '{\n  ""   = 2\n  c-d  = {}\n  "😀é" = 1\n}' },
  {
    name: "runs of arguments",
    source: "{ a = 1, bbb = [{ x = 1 }, { y = 2 }], cc = 2, ddddd = 3 }",
    want: "{\n  a = 1\n  bbb = [{\n    x = 1\n    }, {\n    y = 2\n  }]\n  cc    = 2\n  ddddd = 3\n}",
  },
  {
    name: "brackets that close apart",
    source: "[[[{ a = [[{ b = 1 }], [{ c = 1 }]] }]], [{ d = 1 }]]",
    want: "[[[{\n  a = [[{\n    b = 1\n    }], [{\n    c = 1\n  }]]\n  }]], [{\n  d = 1\n}]]",
  },
  {
    name: "brackets that open apart",
    source: "[{ a = 1 }, 1, {}, [{ b = 2 }], { c = 3 }]",
    want: "[{\n  a = 1\n  }, 1, {}, [{\n    b = 2\n  }], {\n  c = 3\n}]",
  },
])("encode_expr lays out $name as the CLIs do", ({ source, want }) => {
  expect(call("encode_expr", source)).toBe(want);
});

test.each([
  { name: "encode_tfvars", source: '{ region = "north", n = 2 }', want: /^n {6}= 2\nregion = "north"\n$/ },
  { name: "encode_tfvars", source: "{}", want: /^$/ },
  { name: "encode_tfvars", source: '{ "not valid" = 1 }', want: /^error: "not valid" is not/ },
  { name: "encode_tfvars", source: "[1]", want: /^error: an object/ },
  { name: "decode_tfvars", source: '"a = [for n in [1, 2] : n * 2]"', want: /^\{a=\[2,4\]\}$/ },
  { name: "decode_tfvars", source: '"a = 1\\nb = var.b"', want: /^error: line 2: Variables not allowed/ },
  { name: "decode_tfvars", source: '"a {\\n}"', want: /^error: line 1/ },
  { name: "decode_tfvars", source: '"a = 1\\na = 2"', want: /^error: line 2/ },
])("$name($source)", ({ name, source, want }) => {
  expect(call(name, source)).toMatch(want);
});

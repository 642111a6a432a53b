// Where one place in the code reports several problems, the code has to come from the place that knows the cause.
import { expect, test } from "vitest";
import { engineWorkspace } from "../support/engine.js";
import type { Files } from "../support/temporary.js";

const output = (value: string): string => `output "o" {\nvalue = ${value}\n}\n`;
const resource = (body: string): string => `resource "terraform_data" "a" {\n${body}\n}\n`;
const call = (source: string): string => `module "m" { source = "${source}" }\n`;
const condition = (type: string): string =>
  resource(`lifecycle {\n${type} {\ncondition = path.module == ""\nerror_message = "Unsupported feature: no."\n}\n}`);
const chain = Array.from({ length: 120 }, (_, index) => [`m${index}/main.tf`, call(`../m${index + 1}`)]);

test.each<{ name: string; main: string; files?: Files; want: string }>([
  { name: "a syntax error", main: output("(1"), want: "mistake invalid_syntax" },
  { name: "deep nesting", main: output(`${"[".repeat(600)}${"]".repeat(600)}`), want: "limit nesting_too_deep" },
  { name: "a bad argument", main: output('tonumber("x")'), want: "mistake invalid_function_argument" },
  { name: "a file outside the bundle", main: output('file("../x")'), want: "limit file_outside_bundle" },
  ...[
    'try(file("../x"), "")',
    'can(fileexists("/x"))',
    'try(fileset("..", "*"), [])',
    'can(templatefile("t", {}))',
  ].map((text) => ({
    name: text,
    main: output(text),
    files: { t: '${try(file("../x"), "")}' },
    want: "limit file_outside_bundle",
  })),
  { name: "a function's limit", main: output('format("%9999999999d", 1)'), want: "limit function_limit" },
  {
    name: "a limit inside a template",
    main: output('templatefile("t", {})'),
    files: { t: '${file("../x")}' },
    want: "limit file_outside_bundle",
  },
  {
    name: "a mistake inside a template",
    main: output('templatefile("t", {})'),
    files: { t: "${nothing}" },
    want: "mistake invalid_function_argument",
  },
  { name: "a negative count", main: resource("count = -1"), want: "mistake invalid_repetition" },
  { name: "an unknown count", main: resource("count = length(uuid())"), want: "mistake unknown_instances" },
  { name: "a missing local module", main: call("./gone"), want: "mistake unreadable_path" },
  { name: "a module that cannot be fetched", main: call("a/b/c"), want: "environment source_unavailable" },
  { name: "a module that calls itself", main: call("./"), want: "mistake endless_recursion" },
  {
    name: "a long chain of modules",
    main: call("./m0"),
    files: Object.fromEntries(chain),
    want: "limit too_many_module_calls",
  },
  { name: "a precondition", main: condition("precondition"), want: "condition precondition_failed" },
  { name: "a postcondition", main: condition("postcondition"), want: "condition postcondition_failed" },
  {
    name: "a built-in provider's limit",
    main: 'data "terraform_remote_state" "r" {\nbackend = "consul"\nconfig = {}\n}',
    want: "limit unsupported_backend",
  },
  {
    name: "a provisioner's command",
    main: resource('provisioner "local-exec" { command = "exit 1" }'),
    want: "provider provisioner_failed",
  },
  {
    name: "a plugin's own message",
    main: 'resource "random_integer" "a" {\nmin = 2\nmax = 1\n}',
    want: "provider provider_message",
  },
])("$name is $want", async ({ main, files, want }) => {
  const { diagnostics = [] } = await engineWorkspace().step({ files: { ...files, "main.tf": main }, options: {} });
  expect(diagnostics.map(({ category, code }) => `${category} ${code}`)).toEqual([want]);
});

import { expect, test } from "vitest";
import { isRunning, waitFor } from "../../support/process.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { provision } from "./support.js";

test.each([
  {
    name: "keeps both streams in order",
    body: 'command = "echo a; echo b > /dev/stderr; printf c"',
    want: ["a", "b", "c"],
  },
  {
    name: "has the run's environment and its own, and no other",
    body: 'command = "echo $FROM_RUN $OWN $VITEST"\nenvironment = { OWN = "a b", NONE = null }',
    want: ["run a b"],
  },
  { name: "works in a directory", body: 'command = "cat file"\nworking_dir = "sub"', want: ["content"] },
  { name: "uses an interpreter", body: 'command = "$HOME; x"\ninterpreter = ["echo", "it"]', want: ["it $HOME; x"] },
  { name: "has no input", body: 'command = "cat; echo done"', want: ["done"] },
])("local-exec $name", async ({ body, want }) => {
  const { lines, error } = await provision("local-exec", body, {
    directory: temporaryDirectory({ "sub/file": "content" }),
  });
  expect([error, lines.slice(1)]).toEqual(["", want]);
});

test.each([
  { name: "an exit status", body: 'command = "echo no $((1 + 1)); exit 3"', want: /exit status 3.*no 2/s },
  { name: "an empty command", body: 'command = ""', want: /empty/ },
  { name: "a missing interpreter", body: 'command = "x"\ninterpreter = ["no-such-program"]', want: /not found/ },
  { name: "a missing directory", body: 'command = "true"\nworking_dir = "none"', want: /none" does not exist/ },
  { name: "a zero byte", body: 'command = "true"\nenvironment = { A = "\\u0000" }', want: /could not be started/ },
])("local-exec fails on $name", async ({ body, want }) => {
  expect((await provision("local-exec", body)).error).toMatch(want);
});

test("quiet hides the command, but not its output", async () => {
  const result = await provision("local-exec", 'command = "echo shown; false hidden"\nquiet = true');
  expect(result.lines).toContain("shown");
  expect(JSON.stringify(result)).not.toContain("false hidden");
});

test("cancelling ends the command's children, even stubborn ones", async () => {
  const body = `command = "trap '' TERM; sleep 1000 & echo $!; wait"`;
  const { lines, error } = await provision("local-exec", body, { cancelAt: /^\d+$/ });
  expect(error).toContain("was cancelled");
  await waitFor("the child has ended", () => !isRunning(Number(lines[1])));
});

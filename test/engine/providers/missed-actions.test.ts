// An `after_` event does not come again, so an action that misses it must be named.
import { expect, test } from "vitest";
import { call, labProject, on, thing } from "./lab-project.js";

const TRIGGER = on("after_create", "c");
const withCondition = (type: string, condition: string): string =>
  TRIGGER.replace("{", `{\n${type} {\ncondition = ${condition}\nerror_message = "No."\n}`);

test.each([
  {
    name: "a failed postcondition",
    body: withCondition("postcondition", 'self.id == ""'),
    says: "That operation is done",
  },
  { name: "a create in doubt", body: `fault = "timeout"\n${TRIGGER}`, says: "If that operation took effect" },
  { name: "a failed precondition", body: withCondition("precondition", 'lab_thing.b.id == ""'), says: undefined },
])("after $name the action does not run, and the warning says $says", async ({ body, says }) => {
  const { lab, project } = await labProject();
  const { failed, messages } = await project.run(lab.header() + call("c") + thing("b") + thing("a", body));
  expect([failed, lab.calls("invoke")]).toEqual(["apply", []]);
  expect(
    /action\.lab_call\.c was to run on after_create of lab_thing\.a, and did not\. ([^,]+)/.exec(messages)?.[1],
  ).toBe(says);
});

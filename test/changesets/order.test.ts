import fc from "fast-check";
import { expect, test } from "vitest";
import { statusOf, takeTurns } from "../../src/service/changesets/order.js";
import type { Member } from "../../src/service/store/changeset-record.js";

const names = ["a", "b", "c", "d", "e", "f"];

/** A root as it really is, and what the service thinks of it at first, which may be wrong in any way. */
const root = fc.record({
  reads: fc.subarray(names),
  after: fc.subarray(names),
  expects: fc.subarray(names),
  fails: fc.oneof({ weight: 5, arbitrary: fc.constant(false) }, fc.constant(true)),
});

test("whatever is guessed, each root is done after those it reads, and a failure stops its readers", () => {
  const property = fc.property(fc.array(root, { minLength: 6, maxLength: 6 }), (roots) => {
    // A root reads only earlier ones, so there is no real cycle.
    const truth = new Map(
      roots.map((each, at) => [
        names[at] ?? "",
        { ...each, reads: each.reads.filter((name) => names.indexOf(name) < at) },
      ]),
    );
    let members = Array.from(truth, ([workspace, { after, expects }]): Member => {
      const others = (list: string[]): string[] => list.filter((name) => name !== workspace);
      return {
        workspace,
        role: "chosen",
        reasons: [],
        status: "pending",
        after: others(after),
        expects: others(expects),
      };
    });
    const statusIn = (list: Member[], name: string) => list.find(({ workspace }) => workspace === name)?.status;
    for (let steps = 0; ; steps++) {
      members = takeTurns(members);
      if (statusOf({ operation: "apply", members }) !== "applying") break;
      expect(steps).toBeLessThan(40);
      members = members.map((member, _, all): Member => {
        const { reads = [], fails } = truth.get(member.workspace) ?? {};
        if (member.status !== "running") return member;
        const isEarly = reads.some((name) => statusIn(all, name) !== "applied");
        return { ...member, after: reads, observed: true, status: isEarly ? "pending" : fails ? "failed" : "applied" };
      });
    }
    for (const { workspace, status, cycle, after } of members) {
      const { reads = [], fails } = truth.get(workspace) ?? {};
      expect(cycle).toBeUndefined();
      if (status === "blocked") expect(after.some((name) => statusIn(members, name) !== "applied")).toBe(true);
      else
        expect([status, reads.filter((name) => statusIn(members, name) !== "applied")]).toEqual([
          fails ? "failed" : "applied",
          [],
        ]);
    }
  });
  fc.assert(property, { seed: 17, numRuns: 500 });
});

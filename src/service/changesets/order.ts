/**
 * Decides whose turn it is in a changeset. Nothing here reads the database.
 *
 * `network` was chosen. `data` reads it, `app` reads `data`, and `dns` was chosen too and reads nothing:
 *
 *     at first                       network and dns start
 *     network changes an output      data starts
 *     data changes no output         app is left out
 *
 * Had `network` failed, `data` and `app` would be blocked, and `dns` would go on.
 */
import type { ChangesetRecord, ChangesetStatus, Member, MemberStatus } from "../store/changeset-record.js";
import { activeStatus } from "../store/changesets.js";

const unfinished: readonly MemberStatus[] = ["pending", "running", "waiting"];
const unsuccessful: readonly MemberStatus[] = ["failed", "blocked", "canceled"];

export function isUnfinished({ status }: Member): boolean {
  return unfinished.includes(status);
}

/** A reader outside the repository is no part of the change, so its failure stops nothing. */
export function stopsReaders({ status, role }: Member): boolean {
  return role !== "outside" && unsuccessful.includes(status);
}

/** Settles what can be settled without a run. A member that is to start comes back as `running`, with no `runId`. */
export function takeTurns(members: readonly Member[]): Member[] {
  const turns = new Turns(members);
  // Only when nothing else can happen is a guess given up, or a cycle looked for.
  while (turns.followOrder() || (!turns.has("running") && (turns.dropExpectations() || turns.breakCycle())));
  return [...turns.members.values()];
}

class Turns {
  readonly members: Map<string, Member>;

  constructor(members: readonly Member[]) {
    this.members = new Map(members.map((member) => [member.workspace, member]));
  }

  has(status: MemberStatus): boolean {
    return [...this.members.values()].some((member) => member.status === status);
  }

  /** Each of these three says whether it has moved any member on. */
  followOrder(): boolean {
    return this.#move((member) => {
      const upstreams = this.#named(member.after);
      if (upstreams.some(stopsReaders)) return "blocked";
      if (upstreams.some(isUnfinished) || this.#named(member.expects).some(isUnfinished)) return undefined;
      return this.#isDue(member) ? "running" : "left_out";
    });
  }

  dropExpectations(): boolean {
    return this.#move(({ after }) => (this.#named(after).some(isUnfinished) ? undefined : "running"));
  }

  /** A recorded read may be one that this very change removes, so a cycle counts only once its runs have shown it. */
  breakCycle(): boolean {
    const group = this.#firstCycle();
    const [first] = group;
    if (first === undefined) return false;
    const isIn = (member: Member): boolean => group.includes(member);
    if (!group.some((member) => this.#isDue(member)))
      return this.#move((member) => (isIn(member) ? "left_out" : undefined));
    const unobserved = group.filter(({ observed }) => !observed);
    const next = unobserved.find((member) => this.#isDue(member)) ?? unobserved[0];
    if (next !== undefined) return this.#move((member) => (member === next ? "running" : undefined));
    for (const member of group) {
      this.members.set(member.workspace, { ...member, status: "failed", cycle: this.#wayBack(member, group) });
    }
    return true;
  }

  #move(next: (pending: Member) => MemberStatus | undefined): boolean {
    let moved = false;
    for (const member of this.members.values()) {
      const status = member.status === "pending" ? next(member) : undefined;
      if (status !== undefined) this.members.set(member.workspace, { ...member, status });
      moved ||= status !== undefined;
    }
    return moved;
  }

  #named(names: readonly string[]): Member[] {
    return names.flatMap((name) => this.members.get(name) ?? []);
  }

  #isDue({ role, after }: Member): boolean {
    return role === "chosen" || this.#named(after).some(({ changesOutputs }) => changesOutputs);
  }

  /** Pending members that all wait for each other, and for nobody else. */
  #firstCycle(): Member[] {
    const waitsFor = (member: Member): Set<Member> => {
      const found = new Set(this.#named(member.after).filter(isUnfinished));
      for (const each of found) for (const next of this.#named(each.after).filter(isUnfinished)) found.add(next);
      return found;
    };
    const groups = [...this.members.values()]
      .filter(({ status }) => status === "pending")
      .map((member) => ({ member, upstreams: waitsFor(member) }))
      .filter(
        ({ member, upstreams }) => upstreams.has(member) && [...upstreams].every(({ status }) => status === "pending"),
      );
    // A cycle that waits for another cycle has all of that one's members too, so the smallest waits for none.
    return [...(groups.sort((a, b) => a.upstreams.size - b.upstreams.size)[0]?.upstreams ?? [])];
  }

  /** The shortest chain of reads that leads from `start` back to it, as in [a, b, a]. */
  #wayBack(start: Member, group: readonly Member[]): string[] {
    const ways = new Map([[start.workspace, [start.workspace]]]);
    for (const [name, way] of ways) {
      const after = group.find(({ workspace }) => workspace === name)?.after ?? [];
      if (after.includes(start.workspace)) return [...way, start.workspace];
      for (const next of after) if (!ways.has(next)) ways.set(next, [...way, next]);
    }
    return [];
  }
}

export function statusOf(changeset: Pick<ChangesetRecord, "operation" | "members" | "stop">): ChangesetStatus {
  const { operation, members, stop } = changeset;
  const has = (status: MemberStatus, among = members): boolean => among.some((member) => member.status === status);
  if (has("running")) return activeStatus(changeset);
  if (has("waiting")) return "waiting";
  const own = members.filter(({ role }) => role !== "outside");
  if (stop !== undefined && has("canceled")) return "canceled";
  if (has("failed", own)) return "failed";
  if (has("canceled", own)) return "canceled";
  return operation === "plan" ? "planned" : "applied";
}

/** Each member after those that it reads, and otherwise as they were listed. */
export function upstreamFirst(members: readonly Member[]): Member[] {
  const byName = new Map(members.map((member) => [member.workspace, member]));
  const [seen, ordered] = [new Set<Member>(), [] as Member[]];
  const visit = (member: Member | undefined): void => {
    if (member === undefined || seen.has(member)) return;
    seen.add(member);
    for (const name of member.after) visit(byName.get(name));
    ordered.push(member);
  };
  members.forEach(visit);
  return ordered;
}

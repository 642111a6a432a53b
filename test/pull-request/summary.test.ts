import { expect, test } from "vitest";
import type { Member } from "../../src/cli/pull-request/outcome.js";
import type { Change, PlanExcerpt } from "../../src/cli/pull-request/plan-excerpt.js";
import { formatSummary } from "../../src/cli/pull-request/summary.js";
import type { Changeset } from "../../src/client/schema.js";
import { countsBy } from "../../src/engine/render/change-list.js";

const NONE = { add: 0, change: 0, destroy: 0, import: 0, move: 0, forget: 0, defer: 0 };

function change(action: Change["action"], address: string, text = "id = 1", reasons: string[] = []): Change {
  return {
    address,
    module: "",
    action,
    plannedAction: "update",
    destructive: action === "delete" || action === "replace",
    imported: false,
    headline: `${address}: ${action}`,
    reasons,
    forcesReplacement: [],
    lines: [{ kind: action === "create" ? "add" : "change", text }],
  };
}

type Row = Partial<Member> & { readonly workspace: string; readonly changes?: readonly Change[] };

function summaryOf(rows: readonly Row[], fields: Partial<Changeset> = {}, bytes?: number): string {
  const excerpts = new Map<string, PlanExcerpt>();
  const runs = rows.map(({ changes = [], ...row }): Member => {
    const having = (...actions: string[]): Change[] => changes.filter(({ action }) => actions.includes(action));
    const counts = countsBy((action) => having(action).length);
    const first = { items: changes, next: null, total: changes.length, counts, notices: [] };
    excerpts.set(row.workspace, { first, losses: having("delete", "replace", "forget"), deferred: having("defer") });
    const { create, replace, update, defer } = counts;
    return {
      runId: `run-${row.workspace}`,
      status: "planned",
      runStatus: "planned",
      role: "chosen",
      hasChanges: changes.length > 0,
      summary: { ...NONE, add: create + replace, change: update, destroy: counts.delete + replace, defer },
      ...{ after: [], reasons: [], detail: "", diagnostics: [], gates: [], approvals: [], approvable: false },
      ...row,
    };
  });
  const changeset = {
    id: "ID",
    operation: "plan",
    status: "planned",
    settled: true,
    refresh: true,
    hidden: 0,
    leftOut: [],
  };
  const whole = { ...changeset, pullRequest: null, source: null, runs, ...fields } as Changeset;
  return formatSummary("https://plinth.example", whole, excerpts, { bytes });
}

/** What is left once code blocks and spans are taken out, as CommonMark reads them. */
function outsideCode(markdown: string): string {
  return markdown.replace(/^(`{3,})\w+\n.*?^\1$/gms, "").replace(/(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)/g, "");
}

const error = (summary: string): Member["diagnostics"][number] =>
  ({ severity: "error", summary, detail: "" }) as Member["diagnostics"][number];

test("shows the workspaces that lose objects first, with gates, reasons and folded plans", () => {
  const approvals = { required: 2, given: 1, teams: [] };
  const rows: Row[] = [
    { workspace: "idle", reasons: ["idle/main.tf changed"] },
    {
      workspace: "app",
      role: "reader",
      reasons: ["reads network"],
      changes: [
        change("create", "aws_instance.a"),
        change("defer", "aws_instance.b", "id = 1", ["its count is unknown"]),
      ],
    },
    {
      workspace: "network",
      reasons: ["modules/vpc/main.tf changed"],
      changes: [change("replace", "aws_vpc.main", 'cidr = "a" -> "b"', ["cidr forces it"])],
      gates: [
        { name: "production", status: "pending", message: "It needs 2.", enforcement: "mandatory", approvals },
        { name: "deletes-all", status: "held", message: "It deletes everything." },
        { name: "quiet", status: "passed", message: "" },
      ],
    },
  ];
  expect(summaryOf(rows, { hidden: 2, leftOut: ["dns"] })).toMatchInlineSnapshot(`
    "### Plan: 2 to add, 0 to change, 1 to destroy in 2 workspaces

    > **This change destroys 1 object.**

    **It also affects 2 workspaces that cannot be shown here.**

    [Review and approve in Plinth](<https://plinth.example/#/changesets/ID>)

    | Workspace | Result | Add | Change | Destroy | Gates |
    |---|---|--:|--:|--:|---|
    | [\`network\`](<https://plinth.example/#/runs/run-network>) | planned | 1 | 0 | **1** | \`production\` pending (1 of 2 approvals), \`deletes-all\` **held** |
    | [\`app\`](<https://plinth.example/#/runs/run-app>) | planned, 1 to defer | 1 | 0 | 0 |  |
    | [\`idle\`](<https://plinth.example/#/runs/run-idle>) | no changes | 0 | 0 | 0 |  |

    #### Destructive changes

    - \`network\`: **replace** \`aws_vpc.main\`: \`cidr forces it\`

    #### Gates

    \`network\`: \`deletes-all\` **held**

    \`\`\`text
     It deletes everything.
    \`\`\`


    #### Deferred until the workspaces upstream are applied

    - \`app\`: update \`aws_instance.b\`: \`its count is unknown\`

    <details><summary>Why these workspaces</summary>

    - \`network\`: \`modules/vpc/main.tf changed\`
    - \`app\`: \`reads network\`
    - \`idle\`: \`idle/main.tf changed\`
    - \`dns\` is left out: what it reads would not change

    </details>

    <details><summary><code>network</code>: 1 to add, 0 to change, 1 to destroy</summary>

    \`\`\`diff
    # aws_vpc.main: replace
    # cidr forces it
    ! cidr = "a" -> "b"

    \`\`\`

    </details>

    <details><summary><code>app</code>: 1 to add, 0 to change, 0 to destroy</summary>

    \`\`\`diff
    # aws_instance.a: create
    + id = 1

    # aws_instance.b: defer
    # its count is unknown
    ! id = 1

    \`\`\`

    </details>

    "
  `);
});

test("gives of a reader outside the repository only counts, verdicts and a link", () => {
  const text = summaryOf([
    {
      workspace: "billing",
      role: "outside",
      detail: "private",
      diagnostics: [error("private")],
      gates: [{ name: "protect", status: "failed", message: "private" }],
      changes: [change("delete", "private.a", "private"), change("defer", "private.b")],
    },
  ]);
  expect(text).toContain(
    "run-billing>) (outside this repository) | planned, 1 to defer | 0 | 0 | **1** | `protect` **failed** |",
  );
  expect(text).not.toContain("private");
});

test.each([
  "@evil #12 <img src=evil> [evil](x) | evil",
  "`evil` `` evil ``` evil",
  "a\n/close evil\n```\n````\n/merge evil\n</details>\n# evil",
  "a\r/close evil\u2028/merge evil",
  `${"`".repeat(499)}evil${"😀".repeat(4000)}`,
])("keeps a user's text in code: %#", (text) => {
  const source = { issuer: "", repository: "acme/infra", ref: text, commit: "abc" };
  const row: Row = {
    workspace: "web",
    status: "failed",
    reasons: [text],
    detail: text,
    diagnostics: [error(text)],
    gates: [{ name: "rule", status: "failed", message: text }],
    changes: [change("delete", text, text, [text]), change("defer", text, text, [text])],
  };
  const markdown = summaryOf([row, { workspace: "idle", detail: text }], { source }, 1e6);
  expect(markdown).toContain("evil");
  expect(outsideCode(markdown)).not.toMatch(/evil|😀/u);
  expect(markdown).not.toMatch(/^\/|\r|\p{Cs}/mu);
});

test.each([2_000, 20_000, 63_000])("cuts to %i bytes, and keeps what is destructive", (bytes) => {
  const many = (action: Change["action"], count: number): Change[] =>
    Array.from({ length: count }, (_, index) => change(action, `r.n${index}`, "é".repeat(400)));
  const rows: Row[] = Array.from({ length: 600 }, (_, index) => ({
    workspace: `w${index}`,
    changes: many("create", 3),
  }));
  rows.push({ workspace: "purge", changes: many("delete", 2000) });
  rows.push({ workspace: "last", changes: [change("delete", "aws_db_instance.main"), ...many("create", 50)] });
  const text = summaryOf(rows, {}, bytes);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(bytes);
  expect(Buffer.byteLength(text)).toBeGreaterThan(bytes - 500);
  for (const part of [
    "destroys 2001 objects",
    "run-purge",
    "run-last",
    "**destroy** `aws_db_instance.main`",
    "more not shown",
    "cut to fit",
  ]) {
    expect(text).toContain(part);
  }
});

test("keeps the diff of a destructive change before any other, and closes what it cuts", () => {
  const creations = Array.from({ length: 100 }, (_, index) => change("create", `r.n${index}`, "x".repeat(9000)));
  const text = summaryOf(
    [
      { workspace: "large", changes: creations },
      {
        workspace: "small",
        changes: [change("create", "r.small", "y".repeat(5000)), change("replace", "r.db", "size = 2")],
      },
    ],
    {},
    30_000,
  );
  expect(text).toMatch(/! size = 2.*(the rest is in the dashboard).*97 more not shown/s);
  expect(text).toContain("r.small");
  expect(
    outsideCode(text)
      .match(/<\/?details>|`|x{9}/g)
      ?.join(""),
  ).toBe("<details></details>".repeat(3));
});

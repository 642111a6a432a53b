import Type from "typebox";
import { type ChangePage, type ChangeQuery, lineKinds, listedActions } from "../../../engine/render/change-list.js";
import { nodeActions } from "../../../engine/render/graph-picture.js";
import { outcomes } from "../../../engine/render/outcomes.js";
import { type Waiting as WaitingRecord, waitingReasons } from "../../runs/waiting-reason.js";
import { Choice, Id, Limit, List, Nullable, NumberCursor, Reveal, Text, Time } from "./common.js";

const { Optional } = Type;

const ListedAction = Choice(listedActions);

export const changeFilters = {
  action: Optional(ListedAction),
  search: Optional(Type.String({ ...Text, description: "Text in the address, in any letter case." })),
  diff: Type.Boolean({ default: true, description: "False leaves out the lines of each diff." }),
  reveal: Reveal,
  limit: Limit,
  after: Optional(Type.String({ ...NumberCursor, description: "How many matching entries to pass over." })),
};

export const planChangeFilters = {
  ...changeFilters,
  outcome: Optional(Choice(outcomes, { description: "Nothing matches before the apply has started." })),
};

export function toChangeQuery({ after, ...query }: Type.Static<Type.TObject<typeof planChangeFilters>>): ChangeQuery {
  return { ...query, skip: Number(after ?? 0) };
}

export const DiffLine = Type.Object({
  kind: Choice(lineKinds),
  text: Type.String({ description: "Indented, without a symbol." }),
  texts: Optional(
    Type.Object(
      { before: Optional(Type.String()), after: Optional(Type.String()) },
      { description: "Where a string of several lines begins: its two sides, exactly." },
    ),
  ),
});

const Change = Type.Object({
  address: Type.String({ description: "The address of a resource's or an action's instance, or `output.NAME`." }),
  module: Type.String({ description: "A module or component instance's address; empty for the root module." }),
  deposed: Optional(Type.String()),
  action: ListedAction,
  plannedAction: Choice(
    [
      "no-op",
      "create",
      "read",
      "update",
      "delete",
      "forget",
      "delete-then-create",
      "create-then-delete",
      "forget-then-create",
      "invoke",
    ],
    { description: "The kind of a replacement, or what happens to an output, a deferred or a drifted object." },
  ),
  destructive: Type.Boolean({ description: "The apply destroys an object." }),
  movedFrom: Optional(Type.String()),
  imported: Type.Boolean(),
  tainted: Optional(Type.Boolean({ description: "Of a state's version: the object is tainted in it." })),
  outcome: Optional(
    Choice(outcomes, {
      description: "What the apply made of it. Absent before the apply, while it is `running`, and for old runs.",
    }),
  ),
  outcomeDetail: Optional(Type.String({ description: "Such as `deleted, not yet created`." })),
  running: Optional(Type.Boolean({ description: "One of its operations is under way." })),
  headline: Type.String({ description: "A sentence that names the address, without a full stop." }),
  reasons: List(Type.String(), { description: "Clauses such as `because it is tainted`." }),
  forcesReplacement: List(Type.String(), { description: "The paths of the attributes that cannot change in place." }),
  lines: List(DiffLine, { description: "The diff. Empty with `diff=false`." }),
});

export const Changes = Type.Unsafe<ChangePage>(
  Type.Object(
    {
      items: List(Change),
      next: Nullable(Type.String({ description: "Pass it as `after` for the next page. Null on the last." })),
      total: Type.Integer({ description: "How many entries pass the filters." }),
      counts: Type.Object(Object.fromEntries(listedActions.map((action) => [action, Type.Integer()])), {
        description: "Of all entries, whatever the filters.",
      }),
      outcomes: Optional(
        Type.Object(Object.fromEntries(outcomes.map((outcome) => [outcome, Type.Integer()])), {
          description: "Of all entries, once the apply has started.",
        }),
      ),
      notices: List(Type.String(), { description: "Sentences about the plan as a whole." }),
    },
    { title: "Changes", description: "One page of changes." },
  ),
);

const GraphNode = Type.Object({
  address: Type.String({ description: "The resource block's address, without the keys of modules and instances." }),
  module: Type.String(),
  resource: Type.String({ description: "The address within the module." }),
  action: Choice(nodeActions, {
    description: "A `join` stands where many nodes wait for many. It has no address and no operations.",
  }),
  operations: Type.Integer(),
  running: Type.Integer(),
  completed: Type.Integer(),
  failed: Type.Integer({ description: "With those that failed a condition, or left their object tainted." }),
  inDoubt: Type.Integer(),
  after: List(Type.Integer(), { description: "The indexes of the nodes that it waits for. All are below its own." }),
});

export const Graph = Type.Unsafe<unknown>(
  Type.Object(
    { nodes: List(GraphNode), seq: Type.Integer({ description: "The last event that the progress includes." }) },
    { title: "Graph", description: "The execution graph, with a node for each action on each resource block." },
  ),
);

export const Waiting = Type.Unsafe<WaitingRecord>(
  Type.Object(
    {
      reason: Choice(waitingReasons),
      message: Type.String(),
      pool: Optional(Type.String({ description: "The pool, if the run waits for nothing but one of its agents." })),
      runId: Optional(Type.String({ ...Id, description: "With `earlier_run`: the run whose turn it is." })),
      runsAhead: Optional(Type.Integer({ description: "With `earlier_run`." })),
      lock: Optional(Type.Object({ lockedBy: Type.String(), lockedAt: Time, reason: Type.String() })),
    },
    { title: "Waiting", description: "What the run waits for." },
  ),
);

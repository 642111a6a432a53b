import Type from "typebox";
import { objectActions } from "../../state/object-trail.js";
import type { HistoryEntry } from "../../state/objects.js";
import type { RelationPage } from "../../views/object-relations.js";
import { Choice, List, Nullable, Text } from "./common.js";
import { DiffLine } from "./plans.js";
import { Resource, resourceFields, StateVersion, stateQuery } from "./state.js";

export const objectQuery = {
  ...stateQuery,
  address: Type.String({ ...Text, description: "An instance's address, with its keys." }),
  deposed: Type.Optional(Type.String({ ...Text, description: "The key of one of its deposed objects." })),
};

export const StateObject = Type.Unsafe<unknown>(
  Type.Object(
    {
      ...Resource.properties,
      version: Type.Integer({ description: "The current version of the state, or the last that held the object." }),
      removedIn: Nullable(Type.Integer({ description: "The version in which it left this address." })),
      movedTo: Nullable(
        Type.Object(
          { address: Type.String(), deposed: Nullable(Type.String()) },
          { description: "Where that version put it, if it stayed in the state." },
        ),
      ),
      deposedKeys: List(Type.String(), { description: "Of the deposed objects that the address has now." }),
      values: Type.Unknown({ description: "Its attributes. Null wherever they are hidden." }),
      sensitiveValues: Type.Unknown({
        description: "Has the shape of `values`, and is true where they are sensitive.",
      }),
    },
    { title: "StateObject", description: "One object of a state." },
  ),
);

export const Relations = Type.Unsafe<RelationPage>(
  Type.Object(
    {
      items: List(
        Type.Object({
          ...resourceFields,
          indirect: Type.Boolean({ description: "Another of the listed objects lies between the two." }),
        }),
      ),
      next: Nullable(Type.String({ description: "Pass it as `after` for the next page. Null on the last." })),
      total: Type.Integer(),
    },
    { title: "Relations", description: "One page of related objects, the nearest first." },
  ),
);

export const ObjectHistoryEntry = Type.Unsafe<HistoryEntry>(
  Type.Object({
    action: Choice(objectActions),
    stateVersion: StateVersion,
    address: Type.String({ description: "Where the object was after this version, or before it if it was removed." }),
    deposed: Nullable(Type.String()),
    movedFrom: Nullable(Type.String()),
    tainted: Type.Boolean(),
    attributes: List(Type.String(), { description: "The paths of the attributes that changed." }),
    metadata: List(Type.String(), { description: "What else changed, by its name in a state file, such as `status`." }),
    lines: List(DiffLine, { description: "The diff. Empty with `diff=false`." }),
  }),
);

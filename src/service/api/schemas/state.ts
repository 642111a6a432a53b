import Type from "typebox";
import { versionCauses } from "../../store/state-versions.js";
import { Choice, DeploymentName, Id, Name, Nullable, Time } from "./common.js";

export const StateVersion = Type.Object(
  {
    version: Type.Integer({ description: "Only rises, whatever the serial does." }),
    serial: Type.Integer(),
    lineage: Type.String(),
    cause: Choice(versionCauses),
    runId: Nullable(Id),
    objects: Type.Integer(),
    createdBy: Type.String(),
    createdAt: Time,
  },
  { title: "StateVersion", description: "A version of the state." },
);
export type StateVersion = Type.Static<typeof StateVersion>;

export const resourceFields = {
  address: Type.String(),
  deposed: Nullable(Type.String()),
  module: Type.String(),
  mode: Type.String(),
  type: Type.String(),
  name: Type.String(),
  provider: Type.String(),
  id: Nullable(Type.String({ description: "Null if the object has none, or a sensitive one." })),
  tainted: Type.Boolean(),
};

export const Resource = Type.Object({ workspace: Name, deployment: Type.Optional(DeploymentName), ...resourceFields });

export const Doubt = Type.Object(
  {
    id: Type.String(),
    runId: Id,
    address: Type.String(),
    deposed: Nullable(Type.String()),
    action: Type.String(),
    hasLateResult: Type.Boolean({ description: "The result came after the run had ended, and can be adopted." }),
    objectId: Nullable(Type.String({ description: "The id that it was adopted with, for the next plan to import." })),
    resolution: Nullable(Type.String({ description: "`dismissed` or `adopted`." })),
    resolvedBy: Nullable(Type.String()),
    resolvedAt: Nullable(Time),
    createdAt: Time,
  },
  { title: "Doubt", description: "An operation whose outcome is unknown." },
);

/** Query parameters of every route that reads or writes a state. */
export const stateQuery = {
  deployment: Type.Optional(DeploymentName),
};

export const componentQuery = {
  component: Type.Optional(Type.String({ description: "With `deployment`: a component instance's address." })),
};

export const changeQuery = {
  ...stateQuery,
  lockId: Type.Optional(Type.String({ description: "Needed while the workspace is locked." })),
};

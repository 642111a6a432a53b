import Type, { type TSchema } from "typebox";
import { actionEvents } from "../../../engine/config/actions.js";
import { inputOrigins } from "../../review/inputs.js";
import { pinStatuses } from "../../review/pins.js";
import { omissions } from "../../review/source-comparison.js";
import { fileKinds } from "../../review/source-tree.js";
import { Choice, Dictionary, Id, List, Nullable, Strict, Text } from "./common.js";
import { VerifiedSource } from "./principals.js";
import { Dialect, Refresh } from "./runs.js";

const Texts = List(Type.String());

export const ReviewQuery = Strict({
  reveal: Type.Optional(
    Type.Boolean({ description: "By default, whether the reader has `secrets`. False masks for any reader." }),
  ),
  diff: Type.Boolean({ default: true, description: "False leaves out the files' diffs." }),
  path: Type.Optional(Type.String({ ...Text, description: "Only this file, as `files` names it." })),
});

const File = Type.Object({
  path: Type.String({ description: "In the run's bundle, or for a removed file in the base's." }),
  previousPath: Nullable(Type.String({ description: "Its path in the base's bundle, if that is another." })),
  status: Choice(["added", "changed", "removed", "unknown"], {
    description: "`unknown` if the base is not known or kept.",
  }),
  kind: Choice(fileKinds),
  diff: Nullable(Type.String({ description: "The hunks of a unified diff. Of a masked variable file, only names." })),
  omitted: Nullable(Choice(omissions, { description: "Why `diff` is null." })),
  notes: List(Type.String(), { description: "Sentences on what the diff does not show, such as a link or a mode." }),
});

const Command = Type.Object({
  address: Type.String(),
  kind: Type.String({ description: "`local-exec`, `remote-exec`, `file`, `external` or `action`." }),
  when: Choice(["plan", "apply", "create", "destroy", ...actionEvents, "invoke"], {
    description:
      "A provisioner runs on `create` or `destroy`. A program has run in the `plan`, or runs in the `apply`. An action has its event, or `invoke` if the run asks for it.",
  }),
  deferred: Type.Boolean({ description: "It may run in a later round, whose plan will list it again." }),
  file: Type.String(),
  line: Type.Integer(),
  command: Type.String({ description: "As far as it is known and not secret." }),
  arguments: List(Type.Object({ name: Type.String(), value: Type.String() }), { description: "All the others." }),
});

const NamedInput = Type.Object({
  name: Type.String(),
  from: Choice(inputOrigins),
  set: Nullable(Type.String({ description: "The variable set's name." })),
  applyOnly: Type.Boolean(),
  overrides: List(Choice(inputOrigins), { description: "The other origins that have this name, and lose." }),
});

function pinChange<Pin extends TSchema>(pin: Pin) {
  return {
    status: Choice(pinStatuses, { description: "`unknown` if the base's are not known." }),
    before: Nullable(pin),
    after: Nullable(pin),
  };
}

const ProviderPin = Type.Object({
  version: Type.String(),
  host: Nullable(Type.String({ description: "The registry that it comes from." })),
  checksum: Nullable(Type.String()),
});

const ModulePin = Type.Object({
  source: Nullable(Type.String({ description: "Without credentials. Null in a plan of an earlier release." })),
  version: Nullable(Type.String({ description: "A registry's version, or a git commit." })),
  subdirectory: Type.String(),
  digest: Type.String({ description: "The SHA-256 of the package that the plan holds." }),
});

export const Review = Type.Object(
  {
    base: Type.Object(
      { status: Choice(["compared", "none", "removed", "unknown"]), run: Nullable(Id) },
      { description: "The run that had been applied last when the plan was made." },
    ),
    newerRun: Nullable(Type.String({ ...Id, description: "A later plan that waits too, and would go stale." })),
    revealed: Type.Boolean({ description: "The diffs are not masked." }),
    notices: List(Type.String(), { description: "Sentences on what keeps the review from being whole." }),
    files: List(File, { description: "Every file that differs from the base's." }),
    writtenFiles: List(Type.String(), {
      description: "Paths that were written or removed while planning. The apply finds them as the plan left them.",
    }),
    commands: Nullable(List(Command, { description: "The apply runs no others. Null if they are not known." })),
    env: List(Type.String(), { description: "The names of the environment variables that the apply gets." }),
    inputs: Type.Object(
      { env: List(NamedInput), variables: List(NamedInput) },
      { description: "Where each comes from." },
    ),
    providers: List(Type.Object({ source: Type.String(), ...pinChange(ProviderPin) }), {
      description: "Those that differ from the base's.",
    }),
    modules: List(Type.Object({ call: Type.String(), ...pinChange(ModulePin) }), {
      description: "The remote modules that differ from the base's.",
    }),
    source: Nullable(VerifiedSource),
    labels: Dictionary(Type.String(), { description: "Whatever the run's author wrote. Nothing has checked them." }),
    options: Type.Object({
      mode: Choice(["normal", "destroy", "refresh-only"]),
      directory: Type.String(),
      dialect: Dialect,
      deployment: Nullable(Type.String()),
      varFiles: Texts,
      targets: Texts,
      excludes: Texts,
      replace: Texts,
      invoke: Texts,
      refresh: Refresh,
      upgrade: Type.Boolean(),
      forget: Type.Boolean(),
      providerInputs: Type.Boolean({ description: "The run sets arguments of providers." }),
    }),
  },
  { title: "Review", description: "What an approver must know of a plan besides its changes." },
);
export type Review = Type.Static<typeof Review>;

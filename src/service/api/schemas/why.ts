import Type from "typebox";
import { stepKinds } from "../../../engine/why/chain.js";
import { Strict } from "./common.js";

export const WhyQuestion = Strict({
  address: Type.String({
    minLength: 1,
    maxLength: 4096,
    description: "A resource, one of its instances or `output.NAME`, and after it the way to a value, if any.",
  }),
});

const text = (description: string): Type.TOptional<Type.TString> => Type.Optional(Type.String({ description }));

const Step = Type.Object({
  depth: Type.Integer({ description: "It explains the nearest step above it that is less deep." }),
  kind: Type.Enum(stepKinds),
  subject: Type.String({ description: "Such as `module.app.var.size`." }),
  text: text("Sentences about the subject."),
  before: text("The old value in one line, if it is known and differs."),
  after: text("The planned value in one line."),
  file: text("Where it is written."),
  line: Type.Optional(Type.Integer()),
  source: text("The expression in one line. Absent where it might hold a secret."),
});

export const Chain = Type.Object(
  {
    steps: Type.Immutable(Type.Array(Step)),
    truncated: Type.Boolean({ description: "There are more causes than are listed." }),
    comparedWith: Type.Union([Type.String(), Type.Null()], {
      description:
        "The applied run that tells which inputs changed. Without one, all that a value is made from is listed.",
    }),
  },
  { title: "Chain", description: "The steps from a planned change back to its causes." },
);

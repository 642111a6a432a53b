import { recordBaseline } from "../../src/engine/why/baseline.js";
import { why } from "../../src/engine/why/why.js";
import { present } from "../providers/support.js";
import { type Outcome, Project, type RunOptions } from "./providers/project.js";

interface Asking {
  readonly reveal?: boolean;
  readonly secrets?: readonly string[];
}

/** Applies `before` if it is given, plans `after`, and gives the function that asks about that plan. */
export async function planned(
  before: string | undefined,
  after: string,
  options: RunOptions & { was?: RunOptions; project?: Project; between?: () => void } = {},
) {
  const project = options.project ?? new Project();
  const applied =
    before === undefined ? undefined : await project.apply(before, { files: options.files, ...options.was });
  options.between?.();
  const outcome = await project.apply(after, { ...options, planOnly: true });
  return async (address: string, { reveal = false, secrets = [] }: Asking = {}) => {
    const optionsFor = ({ plan }: Outcome) => {
      const inputs = new Map(
        Array.from(present(plan).variables, ([name, value]) => [name, { value, origin: "the plan" }]),
      );
      return { plan: present(plan), inputs, reveal, secrets };
    };
    const baseline = applied && (await recordBaseline(applied.environment, optionsFor(applied)));
    const chain = await why(outcome.environment, { ...optionsFor(outcome), stored: outcome.stored, address, baseline });
    if (!("steps" in chain)) return { steps: [], truncated: false, outline: [], error: chain.detail };
    const outline = chain.steps.map(({ depth, kind, subject }) => `${" ".repeat(depth)}${kind} ${subject}`);
    return { ...chain, outline, error: undefined };
  };
}

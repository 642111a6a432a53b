import type { BlockSchema } from "../../../language/expressions/schema.js";
import { warningAt } from "../../../language/syntax/diagnostic.js";
import { isSecret, maskedMark, withMarks } from "../../../language/values/marks.js";
import { compareText } from "../../../language/values/text.js";
import type { Value } from "../../../language/values/value.js";
import { walk } from "../../../language/values/walk.js";
import { SHORTEST_SECRET } from "../../../providers/redaction/forms.js";
import type { ProviderReference } from "../../config/configuration.js";
import type { Evaluator } from "../../evaluate/evaluator.js";
import type { Served } from "../../evaluate/provider-instances.js";
import type { ResourceInstance } from "../../evaluate/resource-instance.js";
import type { Work } from "../../evaluate/work.js";
import { stringsIn } from "../../objects/masks.js";
import { involves, shapeOf } from "../../objects/shape.js";
import { walkMembers } from "../../objects/traverse.js";
import { formatKey } from "../../state/address.js";
import { distinctiveTexts, secretFinder } from "../../state/secret-texts.js";
import type { Decision } from "../decide.js";
import type { Existing } from "../refresh.js";
import type { SecretTest } from "./literal.js";
import { BlockSearch, type Trial } from "./search.js";
import type { GeneratedBlock } from "./write.js";

export interface Generated {
  readonly block: GeneratedBlock;
  /** The block's value, and what the provider plans for it. */
  readonly config: Value;
  readonly decision: Decision;
}

/** For an instance that only an import block declares. `imported` is absent if the state has the object already. */
export function generateForImport(
  evaluator: Evaluator,
  work: Work,
  served: Served,
  { node, text }: ResourceInstance,
  imported: Existing | undefined,
): Promise<Generated> {
  if (imported) return generateBlock(evaluator, work, served, node.resource, imported);
  const detail = `${text} is in the state already, so nothing is imported, and no block is generated. Put its resource block back, or delete the import block.`;
  return work.fail("import_without_resource", "Import target is not declared", detail);
}

/** Gives the best block that can be found, with a warning unless it plans with no changes. */
export async function generateBlock(
  evaluator: Evaluator,
  work: Work,
  served: Served,
  { name, provider }: { readonly name: string; readonly provider: ProviderReference },
  existing: Existing,
  inputs: readonly Value[] = [],
): Promise<Generated> {
  const { connected, type, schema } = served;
  const { remote, marked } = existing;
  work.protect(marked);
  // A provider that has no suggestion, or fails to make one, loses nothing but a few trials.
  const suggested = connected.factory.schema.generatesConfig
    ? await connected.provider.generateConfig?.(type, remote.value)
    : undefined;
  const suggestion = suggested?.value.kind === "object" ? suggested.value : undefined;
  const subject = { schema: schema.block, object: marked, suggestion };
  const holdsSecret = secretTest(evaluator, served, marked, inputs);
  const trial = await new BlockSearch(evaluator, work, served, existing, { ...subject, holdsSecret }).run();

  const flaw = flawOf(trial);
  if (flaw) {
    const summary = "The generated block needs editing";
    const warning = warningAt(work.rangeOf(undefined), "generated_block_flawed", summary, explain(work, trial));
    work.diagnostics.push({ ...warning, address: work.address });
  }
  const isImplied = provider.name === type.split("_")[0];
  const reference = isImplied ? undefined : provider.name + formatKey(connected.address.key);
  const asItIs = { planned: remote, after: marked, sensitivePaths: [], replacePaths: [], valueUnchanged: true };
  return {
    block: { type, name, provider: reference, body: trial.body, flaw },
    config: trial.config,
    decision: trial.decision ?? { action: "no-op", ...asItIs },
  };
}

export function byTypeAndName(a: GeneratedBlock, b: GeneratedBlock): number {
  return compareText(a.type, b.type) || compareText(a.name, b.name);
}

function flawOf({ decision }: Trial): GeneratedBlock["flaw"] {
  if (!decision) return "refused";
  return decision.action === "no-op" ? undefined : decision.action === "update" ? "updates" : "replaces";
}

function explain({ address }: Work, { decision, errors, faults }: Trial): string {
  if (!decision) {
    const reasons = errors.map(({ summary, detail }) => `- ${summary}${detail && `: ${detail}`}`);
    return [`The provider accepts no block that could be generated for ${address}:`, ...reasons].join("\n");
  }
  const names = [...new Set(faults.map((fault) => fault.join(".")))].join(", ");
  const change = decision.action === "update" ? "an update" : "a replacement";
  return `The provider plans ${change} of ${address} for any block that could be generated${names && `, because of ${names}`}.`;
}

/**
 * No expression leads to what a provider has read, so marks cannot tell that it repeats a secret. Its text can. The
 * secrets are the run's, the object's own, and those in the variables, the provider's configuration and `inputs`.
 */
export function secretTest(
  { session, pass }: Evaluator,
  { connected, schema }: Served,
  object: Value,
  inputs: readonly Value[],
): SecretTest {
  const { configuration, holdsSecret } = session.environment;
  const secrets: string[] = [];
  const add = (value: Value): false => {
    for (const text of stringsIn(value)) secrets.push(text);
    return false;
  };
  const variables = Array.from(configuration.root.module.variables.values(), (variable) => {
    const value = pass.inputs?.get(variable.name)?.value ?? variable.default;
    return value && (variable.sensitive || variable.ephemeral) ? withMarks(value, maskedMark) : value;
  });
  for (const value of [...variables, ...inputs, connected.config]) {
    if (value) walk(value, (part) => !isSecret(part.marks) || add(part));
  }
  const addSensitive = (block: BlockSchema, value: Value): void =>
    walkMembers(
      shapeOf(block),
      value,
      (member) => involves(member, "sensitive"),
      (part, { attribute }) => !attribute?.sensitive || add(part),
    );
  addSensitive(schema.block, object);
  // A short secret turns up inside other text by chance, so it counts only as a whole value.
  const wholeValues = new Set(secrets.filter(({ length }) => length >= SHORTEST_SECRET));
  addSensitive(connected.factory.schema.config, connected.config);
  const quotes = secretFinder(distinctiveTexts(secrets));
  return (text) => wholeValues.has(text) || quotes(text) || holdsSecret?.(text) === true;
}

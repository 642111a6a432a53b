import { references } from "../../../language/expressions/references.js";
import type { Attribute, Block, Expression } from "../../../language/syntax/ast.js";
import { bodyShape, emptyBody, readBody } from "../../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../../language/syntax/diagnostic.js";
import { staticKeyword } from "../../../language/syntax/static.js";
import {
  type ActionBlock,
  type ActionReference,
  type ActionTrigger,
  actionEvents,
  failurePolicies,
} from "../actions.js";
import type { Module } from "../configuration.js";
import { providerSource } from "../provider-source.js";
import { checkName, onlyBlock, readList, readRepetition } from "./arguments.js";
import { nameOf, readChain } from "./chain.js";
import { type Declaration, mergedBody } from "./declaration.js";
import { impliedProvider, readProviderReference } from "./provider.js";
import { isInstanceKey } from "./provisioner.js";

const ACTION = bodyShape({ optional: ["count", "for_each", "provider"], blocks: { config: 0 } });
const TRIGGER = bodyShape({ required: ["events", "actions"], optional: ["condition", "on_failure"] });

export function decodeAction(
  declaration: Declaration,
  module: Pick<Module, "requiredProviders">,
  diagnostics: Diagnostic[],
): ActionBlock {
  const { block } = declaration;
  const [type = "", name = ""] = block.labels;
  const [typeRange = block.range, nameRange] = block.labelRanges;
  checkName(type, typeRange, "action type", diagnostics);
  checkName(name, nameRange, "action name", diagnostics);
  const problems: Diagnostic[] = [];
  const content = readBody(mergedBody(declaration), ACTION, problems);
  for (const problem of problems) {
    const hint =
      problem.code === "unexpected_argument" ? " A provider's arguments go in the action's config block." : "";
    diagnostics.push({ ...problem, detail: problem.detail + hint });
  }
  const written = content.attributes.get("provider");
  const provider =
    (written && readProviderReference(written.expression, diagnostics)) ?? impliedProvider(block, diagnostics);
  return {
    type,
    name,
    key: `action.${type}.${name}`,
    body: onlyBlock(content, "config", diagnostics)?.body ?? emptyBody(block.range),
    repetition: readRepetition(content, undefined, diagnostics),
    provider,
    providerSource: providerSource(module, provider.localName),
    range: block.range,
    typeRange,
  };
}

export function decodeActionTrigger({ body, range }: Block, diagnostics: Diagnostic[]): ActionTrigger {
  const { attributes } = readBody(body, TRIGGER, diagnostics);
  const items = (argument: Attribute | undefined): readonly Expression[] => {
    const before = diagnostics.length;
    const list = readList(argument, diagnostics);
    if (argument && list.length === 0 && diagnostics.length === before) {
      diagnostics.push(invalid(argument.expression, `"${argument.name}" needs at least one item.`));
    }
    return list;
  };
  const events: ActionTrigger["events"][number][] = [];
  for (const item of items(attributes.get("events"))) {
    const event = readKeyword(item, actionEvents, "An event", diagnostics);
    if (event && events.includes(event)) diagnostics.push(invalid(item, `${event} is already in this list.`));
    else if (event) events.push(event);
  }
  const onFailure = attributes.get("on_failure")?.expression;
  return {
    events,
    actions: items(attributes.get("actions")).flatMap((item) => readReference(item, diagnostics) ?? []),
    condition: attributes.get("condition")?.expression,
    onFailure: onFailure && readKeyword(onFailure, failurePolicies, '"on_failure"', diagnostics),
    range,
  };
}

function readKeyword<Word extends string>(
  expression: Expression,
  words: readonly Word[],
  what: string,
  diagnostics: Diagnostic[],
): Word | undefined {
  const word = words.find((candidate) => candidate === staticKeyword(expression));
  if (word) return word;
  const detail = `${what} is one of ${words.join(", ")}, without quotes.`;
  diagnostics.push(errorAt(expression.range, "invalid_keyword", "Invalid keyword", detail));
  return undefined;
}

function readReference(written: Expression, diagnostics: Diagnostic[]): ActionReference | undefined {
  const [root, type, name, index, extra] = readChain(written) ?? [];
  if (nameOf(root) !== "action" || !nameOf(type) || !nameOf(name) || index?.kind === "attribute" || extra) {
    const detail = "Each item is an action of this module, as in action.TYPE.NAME, or one of its instances.";
    diagnostics.push(invalid(written, detail));
    return undefined;
  }
  const { traversals } = index?.kind === "expression" ? references(index.key) : { traversals: [] };
  for (const { traversal } of traversals.filter((each) => !isInstanceKey(each.traversal))) {
    diagnostics.push(invalid(traversal, "An index here can refer only to count.index or each.key."));
  }
  return { action: `action.${nameOf(type)}.${nameOf(name)}`, key: index?.key, range: written.range };
}

function invalid({ range }: Expression, detail: string): Diagnostic {
  return errorAt(range, "invalid_action_trigger", "Invalid action_trigger", detail);
}

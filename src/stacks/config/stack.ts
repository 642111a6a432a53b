import {
  constantBool,
  constantString,
  constantValue,
  onlyBlock,
  readConditions,
} from "../../engine/config/blocks/arguments.js";
import { decodeRequiredProvider } from "../../engine/config/blocks/required-providers.js";
import type { RequiredProvider, Variable } from "../../engine/config/configuration.js";
import { decodeLocals } from "../../engine/config/module.js";
import { anyConstraint, convertToConstraint, type TypeConstraint } from "../../language/expressions/type-constraint.js";
import type { Attribute, Block } from "../../language/syntax/ast.js";
import { type BodyContent, bodyShape, emptyBody, readAttributes, readBody } from "../../language/syntax/body.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { staticKeyword, staticMap } from "../../language/syntax/static.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import type { Value } from "../../language/values/value.js";
import { BUILTIN_PROVIDER } from "../../providers/provider.js";
import { decodeCaller, decodeRemoved } from "./callers.js";
import type { Stack, StackOutput, StackProvider } from "./configuration.js";
import type { MergedFiles } from "./files.js";
import { parseStackType } from "./provider-type.js";

export const STACK_SHAPE = bodyShape({
  optional: ["language"],
  blocks: {
    required_providers: 0,
    provider: 2,
    variable: 1,
    locals: 0,
    output: 1,
    component: 1,
    stack: 1,
    removed: 0,
  },
});

const PROVIDER = bodyShape({ optional: ["for_each"], blocks: { config: 0 } });
const VARIABLE = bodyShape({
  required: ["type"],
  optional: ["default", "description", "sensitive", "ephemeral"],
  blocks: { validation: 0 },
});
const OUTPUT = bodyShape({ required: ["type", "value"], optional: ["description", "sensitive", "ephemeral"] });
const EDITION = "TFStack2023";

type Required = Stack["requiredProviders"];

export function decodeStack(files: MergedFiles, diagnostics: Diagnostic[]): Stack {
  for (const { expression } of files.attributes) {
    if (staticKeyword(expression) === EDITION) continue;
    diagnostics.push(
      errorAt(
        expression.range,
        "invalid_language_edition",
        "Invalid language edition",
        `The only edition is ${EDITION}.`,
      ),
    );
  }
  const block = onlyBlock({ blocks: files.blocks("required_providers") }, "required_providers", diagnostics);
  const entries = block ? [...readAttributes(block.body, diagnostics)] : [];
  const required = new Map(entries.map(([name, entry]) => [name, decodeRequirement(entry, diagnostics)]));
  const caller = (each: Block, name: string) => {
    const decoded = decodeCaller(each, diagnostics);
    return decoded && { ...decoded, name };
  };
  return {
    requiredProviders: required,
    providers: files.declare("provider", (each, name) => decodeProvider(each, name, required, diagnostics)),
    variables: files.declare("variable", (each, name) => decodeVariable(each, name, required, diagnostics)),
    locals: decodeLocals(files.blocks("locals"), [], diagnostics),
    outputs: files.declare("output", (each, name) => decodeOutput(each, name, required, diagnostics)),
    components: files.declare("component", caller),
    calls: files.declare("stack", caller),
    removed: files.blocks("removed").flatMap((each) => decodeRemoved(each, diagnostics) ?? []),
  };
}

function decodeRequirement(entry: Attribute, diagnostics: Diagnostic[]): RequiredProvider {
  const required = decodeRequiredProvider(entry, diagnostics);
  const fields = staticMap(entry.expression)?.map(({ key }) => constantString({ name: "key", expression: key }, []));
  const builtin = required.source === BUILTIN_PROVIDER;
  const rules: [broken: boolean, detail: string][] = [
    [required.open !== undefined, "In a stack, the source and the version are constants."],
    [!fields?.includes("source"), 'In a stack, an entry is written { source = "…", version = "…" }.'],
    [!builtin && !fields?.includes("version"), `"${entry.name}" needs a version constraint.`],
    [builtin && required.version !== undefined, "The built-in provider has no versions."],
    [required.aliases.length > 0, "A stack has no configuration_aliases: it declares provider blocks instead."],
  ];
  const detail = rules.find(([broken]) => broken)?.[1];
  if (detail)
    diagnostics.push(
      errorAt(entry.expression.range, "invalid_required_provider", "Invalid required_providers entry", detail),
    );
  return required;
}

function decodeProvider(
  block: Block,
  name: string,
  required: Required,
  diagnostics: Diagnostic[],
): StackProvider | undefined {
  const content = readBody(block.body, PROVIDER, diagnostics);
  const [localName = ""] = block.labels;
  const source = required.get(localName)?.source;
  if (source === undefined) {
    const detail = `"${localName}" is not in this stack's required_providers.${didYouMean(localName, required.keys())}`;
    diagnostics.push(errorAt(block.range, "undeclared_provider", "Undeclared provider", detail));
    return undefined;
  }
  const body = onlyBlock(content, "config", diagnostics)?.body ?? emptyBody(block.range);
  return { name, source, forEach: content.attributes.get("for_each")?.expression, body, range: block.range };
}

interface Typed {
  readonly description: string | undefined;
  readonly constraint: TypeConstraint;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
}

function readTyped({ attributes }: BodyContent, required: Required, diagnostics: Diagnostic[]): Typed {
  const type = attributes.get("type")?.expression;
  return {
    description: constantString(attributes.get("description"), diagnostics),
    constraint: type ? parseStackType(type, required, diagnostics) : anyConstraint,
    sensitive: constantBool(attributes.get("sensitive"), diagnostics) ?? false,
    ephemeral: constantBool(attributes.get("ephemeral"), diagnostics) ?? false,
  };
}

function decodeVariable(block: Block, name: string, required: Required, diagnostics: Diagnostic[]): Variable {
  const content = readBody(block.body, VARIABLE, diagnostics);
  const typed = readTyped(content, required, diagnostics);
  return {
    ...typed,
    name,
    default: readDefault(content.attributes.get("default"), typed, block, diagnostics),
    nullable: true,
    const: undefined,
    deprecated: undefined,
    validations: readConditions(content, "validation", diagnostics),
    range: block.range,
  };
}

function readDefault(
  written: Attribute | undefined,
  { constraint, sensitive, ephemeral }: Typed,
  block: Block,
  diagnostics: Diagnostic[],
): Value | undefined {
  if (!written) return undefined;
  const conversion = convertToConstraint(constantValue(written.expression, diagnostics), constraint);
  if (conversion.ok) return conversion.value;
  // A snippet would show a secret default, and a path its keys.
  const secret = sensitive || ephemeral;
  const detail = `The default does not fit the variable's type: ${conversion.error[secret ? "reason" : "message"]}.`;
  diagnostics.push(
    errorAt(secret ? block.range : written.expression.range, "invalid_default", "Invalid default value", detail),
  );
  return undefined;
}

function decodeOutput(
  block: Block,
  name: string,
  required: Required,
  diagnostics: Diagnostic[],
): StackOutput | undefined {
  const content = readBody(block.body, OUTPUT, diagnostics);
  const typed = readTyped(content, required, diagnostics);
  const expression = content.attributes.get("value")?.expression;
  return expression && { ...typed, name, expression, range: block.range };
}

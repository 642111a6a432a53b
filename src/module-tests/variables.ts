import { bareVariable } from "../engine/config/blocks/variable.js";
import type { Variable } from "../engine/config/configuration.js";
import type { InputValue } from "../engine/config/inputs.js";
import { SyncDemands } from "../engine/demand.js";
import { conflicts } from "../engine/dialect.js";
import { applyDefaults } from "../language/expressions/defaults.js";
import { evaluate } from "../language/expressions/evaluate.js";
import { references } from "../language/expressions/references.js";
import { type Scope, type ScopeFunctions, unresolved } from "../language/expressions/scope.js";
import { anyConstraint, convertToConstraint } from "../language/expressions/type-constraint.js";
import type { Attribute, Expression, Traversal } from "../language/syntax/ast.js";
import { type Diagnostic, errorAt, hasErrors, warningAt } from "../language/syntax/diagnostic.js";
import type { Range } from "../language/syntax/source.js";
import { didYouMean } from "../language/syntax/suggest.js";
import {
  markPaths,
  maskedMark,
  pathsWithMark,
  sensitiveMark,
  unmarkDeep,
  withMarks,
} from "../language/values/marks.js";
import { containsMarks, dynamicValue, isWhollyKnown, objectValue, type Value } from "../language/values/value.js";
import type { TestEnvironment } from "./environment.js";
import type { Subject } from "./load.js";
import type { RunBlock, TestFile } from "./test-file.js";

/** The outputs of the file's earlier runs, as one object for each. */
export type RunOutputs = ReadonlyMap<string, Value>;

const NOWHERE: Range = { file: { name: "", text: "" }, start: 0, end: 0 };

/** Stands for a name that a test file uses and the module does not declare. */
export function untypedVariable(name: string): Variable {
  return bareVariable(name, NOWHERE);
}

/** The NAME of `var.NAME` or `run.NAME`. */
export function nameAfter(root: string, traversal: Traversal): string | undefined {
  const [step] = traversal.steps;
  if (traversal.root !== root || !step) return undefined;
  if (step.kind === "attribute") return step.name;
  return step.key.kind === "string" ? step.key.value : undefined;
}

function variablesIn(expressions: readonly Expression[]): string[] {
  return expressions.flatMap((expression) =>
    references(expression).traversals.flatMap(({ traversal }) => nameAfter("var", traversal) ?? []),
  );
}

function assertExpressions({ asserts }: RunBlock): Expression[] {
  return asserts.flatMap(({ condition, errorMessage }) => [condition, errorMessage]);
}

/** The variables that a file's own variables and assertions read, and those that it declares. */
export function mentionedVariables({ variables, declarations, runs }: TestFile): string[] {
  const attributes = [variables, ...runs.map((run) => run.variables)].flatMap((block) => [...block.values()]);
  const expressions = [...attributes.map(({ expression }) => expression), ...runs.flatMap(assertExpressions)];
  return [...declarations.keys(), ...variablesIn(expressions)];
}

/** A misspelt name in a run's `variables` leaves the module's variable at its default, and the run may still pass. */
export function unusedValues(file: TestFile, run: RunBlock, declared: ReadonlyMap<string, Variable>): Diagnostic[] {
  const undeclared = [...run.variables.values()].filter(({ name }) => !declared.has(name));
  const mentioned = new Set(undeclared.length > 0 ? mentionedVariables(file) : []);
  return undeclared
    .filter(({ name }) => !mentioned.has(name))
    .map(({ name, nameRange }) => {
      const detail = `The run's module declares no variable "${name}", and the test file does not read it.${didYouMean(name, declared.keys())}`;
      return warningAt(nameRange, "undeclared_variable_value", "Value for undeclared variable", detail);
    });
}

export interface VariableContext {
  readonly environment: TestEnvironment;
  readonly file: TestFile;
  readonly run: RunBlock;
  readonly subject: Subject;
  readonly outputs: RunOutputs;
}

/** The variables of one run. Each is evaluated once and only if needed: a file's may read a run that is still to come. */
export class RunVariables {
  private readonly values = new SyncDemands<Attribute, Value>();
  private readonly evaluating = new Set<Attribute>();
  private readonly declared: ReadonlyMap<string, Variable>;

  constructor(
    private readonly context: VariableContext,
    private readonly diagnostics: Diagnostic[],
  ) {
    this.declared = context.subject.configuration.root.module.variables;
  }

  /** The module's inputs. Under OpenTofu a secret loses its mark on the way in, so it is masked and its text concealed instead. */
  inputs(names: Iterable<string>): Map<string, InputValue> {
    const inputs = new Map<string, InputValue>();
    for (const name of names) {
      const given = this.given(name);
      if (!given) continue;
      const declared = this.declared.get(name);
      const secret = declared?.sensitive || declared?.ephemeral;
      if (secret || containsMarks(given.value)) {
        this.context.environment.conceal(secret ? withMarks(given.value, sensitiveMark) : given.value);
      }
      const hidden = (["masked", "sensitive", "ephemeral"] as const).flatMap((kind) =>
        pathsWithMark(given.value, kind),
      );
      const value = markPaths(unmarkDeep(given.value), hidden, maskedMark);
      inputs.set(name, { ...given, value });
    }
    return inputs;
  }

  /** What `var` is in an assertion: as under OpenTofu, the values are not converted to their declared types. */
  forAssertions(): Value {
    const { run } = this.context;
    const names = new Set([...this.declared.keys(), ...run.variables.keys(), ...variablesIn(assertExpressions(run))]);
    const inputs = this.inputs(names);
    return objectValue(
      [...names].flatMap((name) => {
        const value = inputs.get(name)?.value ?? this.declared.get(name)?.default;
        return value ? [[name, this.asDeclared(name, value)] as const] : [];
      }),
    );
  }

  private asDeclared(name: string, value: Value): Value {
    const declared = this.declared.get(name);
    const complete = applyDefaults(value, declared?.constraint?.defaults);
    return declared?.sensitive || declared?.ephemeral ? withMarks(complete, sensitiveMark) : complete;
  }

  private given(name: string): InputValue | undefined {
    const { file, run, subject } = this.context;
    const own = run.variables.get(name);
    const attribute = own ?? file.variables.get(name);
    const declaration = file.declarations.get(name);
    if (!attribute && !declaration) return subject.inputs.get(name);
    if (!attribute) {
      const value = this.declaredValue(name);
      return value && { value, origin: "the test file", range: declaration?.range };
    }
    return { value: this.evaluate(attribute, own ? "run" : "file"), origin: "the test file", range: attribute.range };
  }

  private evaluate(attribute: Attribute, level: "file" | "run"): Value {
    return this.values.demand(attribute, () => this.compute(attribute, level));
  }

  private compute(attribute: Attribute, level: "file" | "run"): Value {
    const { diagnostics } = this;
    this.evaluating.add(attribute);
    const value = evaluate(attribute.expression, this.scope(level), diagnostics);
    this.evaluating.delete(attribute);
    if (!isWhollyKnown(value) && !hasErrors(diagnostics)) {
      const detail = `The value of "${attribute.name}" is not known. An output of a plan may be known only after an apply.`;
      diagnostics.push(
        errorAt(attribute.expression.range, "unknown_variable_value", "Unknown value for variable", detail),
      );
    }
    return value;
  }

  private scope(level: "file" | "run"): Scope {
    return {
      functions: plainFunctions(this.context.environment),
      resolve: (traversal, diagnostics) => {
        const variable = nameAfter("var", traversal);
        const run = nameAfter("run", traversal);
        const { outputs } = this.context;
        const value = variable === undefined ? outputs.get(run ?? "") : this.outerValue(variable, level);
        if (value) return { value, stepsUsed: 1 };
        let detail = "A test's variables can read only var.NAME and run.NAME.OUTPUT.";
        if (variable !== undefined) detail = `Nothing outside this block gives "${variable}" a value.`;
        if (run !== undefined) detail = `No earlier run is named "${run}".${didYouMean(run, outputs.keys())}`;
        diagnostics.push(errorAt(traversal.range, "invalid_reference", "Invalid reference", detail));
        return unresolved;
      },
    };
  }

  /** OpenTofu reads given values and defaults here, and Terraform the file's variables. Each falls back on the other's. */
  private outerValue(name: string, level: "file" | "run"): Value | undefined {
    const { file, subject } = this.context;
    const fileComesFirst = conflicts.testFileVariablesComeFirst[subject.configuration.dialect];
    const attribute = level === "run" || fileComesFirst ? file.variables.get(name) : undefined;
    const declared = this.declared.get(name);
    const outer = (): Value | undefined =>
      this.declaredValue(name) ?? subject.inputs.get(name)?.value ?? declared?.default;
    // In `name = "${var.name}-a"`, the variable reads the value from outside.
    const own = (): Value | undefined =>
      attribute && !this.evaluating.has(attribute) ? this.evaluate(attribute, "file") : undefined;
    const value = fileComesFirst ? (own() ?? outer()) : (outer() ?? own());
    return value && (declared?.sensitive || declared?.ephemeral) ? withMarks(value, sensitiveMark) : value;
  }

  /** Of a `variable` block in the test file. */
  private declaredValue(name: string): Value | undefined {
    const { file, subject } = this.context;
    const declaration = file.declarations.get(name);
    const value = declaration && (subject.inputs.get(name)?.value ?? declaration.default);
    if (!declaration || !value) return undefined;
    const conversion = convertToConstraint(value, declaration.constraint ?? anyConstraint);
    if (conversion.ok)
      return declaration.sensitive || declaration.ephemeral
        ? withMarks(conversion.value, sensitiveMark)
        : conversion.value;
    const detail = `The value of "${name}" does not fit the variable's type: ${conversion.error.reason}.`;
    this.diagnostics.push(errorAt(declaration.range, "invalid_variable_value", "Invalid value for variable", detail));
    return dynamicValue;
  }
}

export function plainFunctions({
  workingDirectory,
  homeDirectory,
  readableDirectories,
}: TestEnvironment): ScopeFunctions {
  return {
    context: {
      workingDirectory,
      homeDirectory,
      readableDirectories,
      planTimestamp: undefined,
      impureIsUnknown: false,
      impure: (compute) => compute(),
    },
    providerFunction({ range }, diagnostics) {
      const detail = "A test's variables and mocks can call only built-in functions. Call this one in a helper module.";
      diagnostics.push(errorAt(range, "provider_function_not_allowed", "Provider function not allowed", detail));
      return undefined;
    },
  };
}

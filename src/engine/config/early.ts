import { evaluate } from "../../language/expressions/evaluate.js";
import { references } from "../../language/expressions/references.js";
import { type Resolution, type Scope, type ScopeFunctions, unresolved } from "../../language/expressions/scope.js";
import { anyConstraint, convertToConstraint } from "../../language/expressions/type-constraint.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { ephemeralMark, sensitiveMark, withMarks } from "../../language/values/marks.js";
import { dynamicValue, stringValue, type Value } from "../../language/values/value.js";
import { remember } from "../collections.js";
import { SyncDemands } from "../demand.js";
import type { ModuleNode, Variable } from "./configuration.js";
import type { InputValue } from "./inputs.js";

export interface EarlyEnvironment {
  readonly inputs: ReadonlyMap<string, InputValue>;
  /** Undefined if it cannot be told, which needs `laterIsUnknown`. */
  readonly workspace: string | undefined;
  readonly context: ScopeFunctions["context"];
  /** What only a plan can tell, such as a resource, is unknown and no error. So `try` does not pass it over. */
  readonly laterIsUnknown?: boolean;
}

/** A variable or a local of one module. */
interface Slot {
  /** Absent for a variable whose value comes from the inputs or from its default. */
  readonly definition?: { readonly expression: Expression; readonly node: ModuleNode } | undefined;
  readonly variable?: Variable;
  /** The root input, if there is one. */
  readonly input?: Value | undefined;
}

const TOO_EARLY =
  "This value is needed while modules are loaded, so it can use only variables, locals, path, " +
  "terraform.workspace and built-in functions.";

/** Evaluates what is needed before there is a module tree or a provider: module sources, for one. */
export class EarlyEvaluator {
  /** The variables that were needed and have no value. What depends on them is unknown. */
  readonly unset = new Set<Variable>();
  private readonly slots = new Map<ModuleNode, Map<string, Slot | undefined>>();
  private readonly results = new SyncDemands<Slot, { readonly value: Value; readonly failed: boolean }>();

  constructor(private readonly environment: EarlyEnvironment) {}

  /** `instance` has the values of `each` and `count`, for an expression in a repeated block. */
  evaluate(
    expression: Expression,
    node: ModuleNode,
    diagnostics: Diagnostic[],
    instance?: ReadonlyMap<string, Value>,
  ): Value {
    this.results.demandAll(
      this.slotsRead(expression, node),
      ({ definition }) => (definition ? this.slotsRead(definition.expression, definition.node) : []),
      (slot) => {
        const reported = diagnostics.length;
        const value = this.compute(slot, diagnostics);
        return { value, failed: hasErrors(diagnostics.slice(reported)) };
      },
    );
    return evaluate(expression, this.scope(node, instance), diagnostics);
  }

  private slotsRead(expression: Expression, node: ModuleNode): Slot[] {
    return references(expression).traversals.flatMap(({ traversal }) => this.slot(traversal, node) ?? []);
  }

  private slot({ root, steps: [step] }: Traversal, node: ModuleNode): Slot | undefined {
    if (step?.kind !== "attribute" || (root !== "var" && root !== "local")) return undefined;
    const slots = remember(this.slots, node, () => new Map<string, Slot | undefined>());
    return remember(slots, `${root}.${step.name}`, () => this.newSlot(root, step.name, node));
  }

  private newSlot(root: "var" | "local", name: string, node: ModuleNode): Slot | undefined {
    if (root === "local") {
      const local = node.module.locals.get(name);
      return local && { definition: { expression: local.expression, node } };
    }
    const variable = node.module.variables.get(name);
    if (!variable) return undefined;
    if (!node.parent) {
      return { variable, input: this.environment.inputs.get(name)?.value };
    }
    const argument = node.call?.arguments.get(name);
    return { variable, definition: argument && { expression: argument.expression, node: node.parent } };
  }

  private compute({ definition, variable, input }: Slot, diagnostics: Diagnostic[]): Value {
    const given = definition ? evaluate(definition.expression, this.scope(definition.node), diagnostics) : input;
    if (!variable) return given ?? dynamicValue;
    if (variable.const === false && !this.environment.laterIsUnknown) {
      const detail = `The value of "${variable.name}" is needed while modules are loaded, but it sets const = false.`;
      diagnostics.push(errorAt(variable.range, "invalid_const_variable", "Variable is not constant", detail));
      return dynamicValue;
    }
    const chosen = !given || (given.kind === "null" && !variable.nullable) ? variable.default : given;
    if (!chosen) {
      this.unset.add(variable);
      return dynamicValue;
    }
    const marked = withMarks(
      chosen,
      variable.sensitive ? sensitiveMark : variable.ephemeral ? ephemeralMark : chosen.marks,
    );
    const result = convertToConstraint(marked, variable.constraint ?? anyConstraint);
    if (result.ok) return result.value;
    const detail = `The value for "${variable.name}" does not fit its type: ${result.error.message}.`;
    diagnostics.push(
      errorAt(
        definition?.expression.range ?? variable.range,
        "invalid_variable_value",
        "Invalid value for input variable",
        detail,
      ),
    );
    return dynamicValue;
  }

  private scope(node: ModuleNode, instance?: ReadonlyMap<string, Value>): Scope {
    return {
      resolve: (traversal, diagnostics) => {
        const value = instance?.get(traversal.root);
        return value ? { value, stepsUsed: 0 } : this.resolve(traversal, node, diagnostics);
      },
      functions: {
        context: this.environment.context,
        providerFunction: ({ range }, diagnostics) => {
          if (this.environment.laterIsUnknown) return undefined;
          diagnostics.push(
            errorAt(range, "dynamic_value_too_early", "Provider function in a static context", TOO_EARLY),
          );
          return undefined;
        },
      },
    };
  }

  private resolve(traversal: Traversal, node: ModuleNode, diagnostics: Diagnostic[]): Resolution {
    const { root, steps, range } = traversal;
    const name = steps[0]?.kind === "attribute" ? steps[0].name : "";
    const slot = this.slot(traversal, node);
    const result = slot && this.results.resultOf(slot);
    const value = slot ? result?.value : this.contextValue(`${root}.${name}`, node);
    if (value && !result?.failed) return { value, stepsUsed: 1 };
    if (value)
      diagnostics.push(
        errorAt(range, "invalid_static_value", "Unable to compute static value", `${root}.${name} has an error.`),
      );
    else if (slot)
      diagnostics.push(errorAt(range, "cycle", "Circular reference", `${root}.${name} depends on itself.`));
    else if (root === "var" || root === "local") {
      const declared = root === "var" ? node.module.variables : node.module.locals;
      const detail = `This module declares no ${root}.${name}.${didYouMean(name, declared.keys())}`;
      diagnostics.push(errorAt(range, "undeclared_reference", "Reference to undeclared value", detail));
    } else if (!this.environment.laterIsUnknown) {
      diagnostics.push(errorAt(range, "dynamic_value_too_early", "Dynamic value in a static context", TOO_EARLY));
    }
    return unresolved;
  }

  private contextValue(name: string, node: ModuleNode): Value | undefined {
    switch (name) {
      case "path.module":
        return stringValue(node.directory);
      case "path.root":
        return node.parent ? this.contextValue(name, node.parent) : stringValue(node.directory);
      case "path.cwd":
        return stringValue(this.environment.context.workingDirectory);
      case "terraform.workspace":
      case "tofu.workspace":
        return this.environment.workspace === undefined ? undefined : stringValue(this.environment.workspace);
      default:
        return undefined;
    }
  }
}

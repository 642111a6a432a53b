import { decodeBody } from "../../language/expressions/decode.js";
import { evaluate } from "../../language/expressions/evaluate.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import { type Resolution, type Scope, type ScopeFunctions, unresolved } from "../../language/expressions/scope.js";
import type { Body, Expression, Traversal } from "../../language/syntax/ast.js";
import { appendDiagnostics, type Diagnostic } from "../../language/syntax/diagnostic.js";
import { ephemeralMark, withMarks } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import { boolValue, dynamicValue, stringValue, unknownValue, type Value } from "../../language/values/value.js";
import { type Member, type ModuleInstance, soleMember } from "./instances.js";
import { moduleValue } from "./module-value.js";
import type { ContextName } from "./nodes.js";
import type { Phase } from "./phase.js";
import type { Session } from "./session.js";

export interface ScopeHost {
  readonly session: Session;
  readonly phase: Phase;
}

/** What expressions see in one instance of one block. All that they refer to has been evaluated. */
export class InstanceScope implements Scope {
  /** The impure results of the evaluation at hand, in call order, so that a repeat gets the same ones. */
  private impureResults: Value[] = [];
  private impureCalls = 0;
  private ownFunctions: ScopeFunctions | undefined;

  constructor(
    private readonly host: ScopeHost,
    readonly module: ModuleInstance,
    readonly member: Member = soleMember,
    private readonly self: Value = dynamicValue,
  ) {}

  withSelf(self: Value): InstanceScope {
    return new InstanceScope(this.host, this.module, this.member, self);
  }

  evaluate(expression: Expression, diagnostics: Diagnostic[]): Promise<Value> {
    return this.settle((found) => evaluate(expression, this, found), diagnostics);
  }

  /** `fallbacks` holds values for arguments that the body leaves out. */
  decode(
    body: Body,
    schema: BlockSchema,
    diagnostics: Diagnostic[],
    fallbacks?: ReadonlyMap<string, Value>,
  ): Promise<Value> {
    return this.settle((found) => decodeBody(body, schema, this, found, { fallbacks }), diagnostics);
  }

  resolve(traversal: Traversal): Resolution {
    const binding = this.module.namespace.bindings.get(traversal);
    if (!binding) return unresolved;
    const stepsUsed = binding.steps;
    switch (binding.kind) {
      case "node":
        return { value: this.module.values.get(binding.node) ?? dynamicValue, stepsUsed };
      case "module":
        return { value: moduleValue(this.module, binding, this.host.phase.name === "validate"), stepsUsed };
      case "context":
        return { value: this.contextValue(binding.name), stepsUsed };
    }
  }

  get functions(): ScopeFunctions {
    const { session, phase } = this.host;
    const { workingDirectory, homeDirectory, readableDirectories } = session.environment;
    this.ownFunctions ??= {
      context: {
        workingDirectory,
        homeDirectory,
        readableDirectories,
        planTimestamp: phase.planTimestamp,
        impureIsUnknown: phase.name !== "apply",
        impure: (compute) => {
          const position = this.impureCalls++;
          this.impureResults[position] ??= compute();
          return this.impureResults[position];
        },
      },
      providerFunction: ({ provider, name }) => {
        const required = this.module.namespace.tree.module.requiredProviders.get(provider);
        return required && session.functions.find(required.source, name);
      },
    };
    return this.ownFunctions;
  }

  /** Evaluates again until no provider function's result is missing. Only the last round's diagnostics count. */
  private async settle(compute: (found: Diagnostic[]) => Value, diagnostics: Diagnostic[]): Promise<Value> {
    const impureResults: Value[] = [];
    for (;;) {
      this.impureResults = impureResults;
      this.impureCalls = 0;
      const found: Diagnostic[] = [];
      const value = compute(found);
      const pending = this.host.session.functions.takePending();
      if (!pending) {
        appendDiagnostics(diagnostics, found);
        return value;
      }
      await pending;
    }
  }

  private contextValue(name: ContextName): Value {
    const { session, phase } = this.host;
    switch (name) {
      case "count.index":
      case "each.key":
        return this.member.key;
      case "each.value":
        return this.member.value;
      case "self":
        return this.self;
      case "path.module":
        return stringValue(this.module.namespace.tree.directory);
      case "path.root":
        return stringValue(".");
      case "path.cwd":
        return stringValue(session.environment.workingDirectory);
      case "terraform.workspace":
        return stringValue(session.environment.workspace);
      case "terraform.applying":
        return withMarks(
          phase.name === "validate" ? unknownValue(types.bool) : boolValue(phase.name === "apply"),
          ephemeralMark,
        );
    }
  }
}

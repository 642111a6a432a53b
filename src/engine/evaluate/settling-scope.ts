import { decodeBody } from "../../language/expressions/decode.js";
import { evaluate } from "../../language/expressions/evaluate.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import type { Resolution, Scope, ScopeFunctions } from "../../language/expressions/scope.js";
import type { FunctionContext } from "../../language/functions/function.js";
import type { Body, Expression, Traversal } from "../../language/syntax/ast.js";
import { appendDiagnostics, type Diagnostic } from "../../language/syntax/diagnostic.js";
import type { Value } from "../../language/values/value.js";
import type { Module } from "../config/configuration.js";
import type { Environment } from "../environment.js";
import type { Pass } from "./pass.js";
import type { ProviderFunctions } from "./provider-functions.js";

export interface FunctionSurroundings {
  readonly session: {
    readonly environment: Pick<Environment, "workingDirectory" | "homeDirectory" | "readableDirectories">;
    readonly functions: ProviderFunctions;
    /** What only a module's session adds to the functions' context. A stack's own expressions go without. */
    readonly functionOptions?: Pick<
      FunctionContext,
      "refusesInfiniteResults" | "knowsSensitiveUnknowns" | "escapesAnyCharacter" | "chooseGzip"
    >;
  };
  readonly pass: Pick<Pass, "name" | "planTimestamp">;
}

/** A scope whose expressions may call providers' functions, and so are evaluated until those have answered. */
export abstract class SettlingScope implements Scope {
  /** The impure results of the evaluation at hand, in call order, so that a repeat gets the same ones. */
  private impureResults: Value[] = [];
  private impureCalls = 0;
  private ownFunctions: ScopeFunctions | undefined;

  constructor(
    private readonly surroundings: FunctionSurroundings,
    private readonly requiredProviders: Module["requiredProviders"],
  ) {}

  abstract resolve(traversal: Traversal): Resolution;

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

  get functions(): ScopeFunctions {
    const { session, pass } = this.surroundings;
    const { workingDirectory, homeDirectory, readableDirectories } = session.environment;
    this.ownFunctions ??= {
      context: {
        workingDirectory,
        homeDirectory,
        readableDirectories,
        planTimestamp: pass.planTimestamp,
        impureIsUnknown: pass.name !== "apply",
        refusesInfiniteResults: session.functionOptions?.refusesInfiniteResults,
        knowsSensitiveUnknowns: session.functionOptions?.knowsSensitiveUnknowns,
        escapesAnyCharacter: session.functionOptions?.escapesAnyCharacter,
        chooseGzip: session.functionOptions?.chooseGzip,
        impure: (compute) => {
          const position = this.impureCalls++;
          this.impureResults[position] ??= compute();
          return this.impureResults[position];
        },
      },
      providerFunction: ({ provider, name }) => {
        const required = this.requiredProviders.get(provider);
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
      const pending = this.surroundings.session.functions.takePending();
      if (!pending) {
        appendDiagnostics(diagnostics, found);
        return value;
      }
      await pending;
    }
  }
}

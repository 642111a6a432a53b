import { type Resolution, unresolved } from "../../language/expressions/scope.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { ephemeralMark, withMarks } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import {
  boolValue,
  dynamicValue,
  objectValue,
  stringValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { wakeMistakes } from "./dormant.js";
import { type Member, type ModuleInstance, soleMember } from "./instances.js";
import { moduleValue } from "./module-value.js";
import type { ContextName } from "./nodes.js";
import type { Pass } from "./pass.js";
import type { Session } from "./session.js";
import { SettlingScope } from "./settling-scope.js";

export interface ScopeOwner {
  readonly session: Session;
  readonly pass: Pass;
}

/** What expressions see in one instance of one block. All that they refer to has been evaluated. */
export class InstanceScope extends SettlingScope {
  constructor(
    private readonly owner: ScopeOwner,
    readonly module: ModuleInstance,
    readonly member: Member = soleMember,
    private readonly self: Value = dynamicValue,
  ) {
    super(owner, module.namespace.tree.module.requiredProviders);
  }

  /** The values of the root module's variables, as they were given. */
  get inputs(): Pass["inputs"] {
    return this.owner.pass.inputs;
  }

  withSelf(self: Value): InstanceScope {
    return new InstanceScope(this.owner, this.module, this.member, self);
  }

  checkNames(expression: Expression, diagnostics: Diagnostic[]): void {
    const isPlaceholder = this.owner.pass.name === "validate" && this.member.instanceKey === undefined;
    wakeMistakes(this.module.namespace, expression, isPlaceholder, diagnostics);
  }

  resolve(traversal: Traversal): Resolution {
    const resolution = this.lookUp(traversal);
    const { console } = this.owner.pass;
    return console && resolution !== unresolved ? { ...resolution, value: console.read(resolution.value) } : resolution;
  }

  private lookUp(traversal: Traversal): Resolution {
    const binding = this.module.namespace.bindings.get(traversal);
    if (!binding) return unresolved;
    const stepsUsed = binding.steps;
    switch (binding.kind) {
      case "node": {
        const { node, key } = binding;
        const instance = key === undefined ? undefined : this.module.instanceValues?.get(node)?.get(key);
        if (instance) return { value: instance, stepsUsed: stepsUsed + 1 };
        return { value: this.module.values.get(node) ?? dynamicValue, stepsUsed };
      }
      case "module":
        return { value: moduleValue(this.module, binding, this.owner.pass.name === "validate"), stepsUsed };
      case "context":
        return { value: this.contextValue(binding.name), stepsUsed };
    }
  }

  private contextValue(name: ContextName): Value {
    const { session, pass } = this.owner;
    switch (name) {
      case "count.index":
      case "each.key":
        return this.member.key;
      case "each.value":
        return this.member.value;
      case "self":
        return this.self;
      case "own instances": {
        // A plan refuses the name if there is a second instance.
        const key = this.member.instanceKey;
        if (key === undefined) return dynamicValue;
        return typeof key === "number" ? tupleValue([this.self]) : objectValue(new Map([[key, this.self]]));
      }
      case "path.module":
        return stringValue(this.module.namespace.tree.directory);
      case "path.root":
        return stringValue(session.environment.configuration.root.directory);
      case "path.cwd":
        return stringValue(session.environment.workingDirectory);
      case "terraform.workspace":
        return stringValue(session.environment.workspace);
      case "terraform.applying":
        return withMarks(
          pass.name === "validate" ? unknownValue(types.bool) : boolValue(pass.name === "apply"),
          ephemeralMark,
        );
    }
  }
}

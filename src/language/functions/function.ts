import type { Diagnostic } from "../syntax/diagnostic.js";
import type { SourceFile } from "../syntax/source.js";
import { deepMarks, isConfidential, type Marks, noMarks, unionMarks, unmarkDeep, withMarks } from "../values/marks.js";
import { ArithmeticError } from "../values/number.js";
import { ValueError } from "../values/path.js";
import { refine } from "../values/refinements.js";
import type { Type } from "../values/type.js";
import { boolValue, containsMarks, dynamicValue, stringValue, unknownValue, type Value } from "../values/value.js";
import { badArgument, FunctionError } from "./function-error.js";
import { type Accepts, convertArgument, type Param } from "./parameter.js";

/** What functions need from the run that calls them. */
export interface FunctionContext {
  /** Absolute. Relative paths start here. */
  readonly workingDirectory: string;
  /** What `~` means in a path. */
  readonly homeDirectory: string;
  /** File functions read only below these, after following symbolic links. */
  readonly readableDirectories: readonly string[];
  /** RFC 3339. Absent while validating, when `plantimestamp` is unknown. */
  readonly planTimestamp: string | undefined;
  /** True until the apply: `timestamp`, `uuid` and `bcrypt` are then unknown. */
  readonly impureIsUnknown: boolean;
  /** Whether `log` and `pow` fail where they would give an infinity. */
  readonly refusesInfiniteResults?: boolean | undefined;
  /** Whether `issensitive` is true, and not unknown, for a sensitive value that is unknown. */
  readonly knowsSensitiveUnknowns?: boolean | undefined;
  /** Whether `\.` is a dot anywhere in a pattern of `fileset`. */
  readonly escapesAnyCharacter?: boolean | undefined;
  /** Is given the result of `base64gzip`, and may answer with other bytes for the same text. */
  readonly chooseGzip?: ((own: string) => string) | undefined;
  /** Wraps each result that differs from call to call, so that a repeated evaluation can be given the same one. */
  impure(compute: () => Value): Value;
  /** Evaluates a template that sees only these variables, and the functions. */
  renderTemplate(
    source: SourceFile,
    variables: ReadonlyMap<string, Value>,
  ): { readonly value: Value; readonly diagnostics: readonly Diagnostic[] };
}

export interface Parameter extends Accepts {
  readonly name: string;
  readonly type: Type;
}

export interface Signature {
  readonly parameters: readonly Parameter[];
  readonly variadic: Parameter | undefined;
}

export interface FunctionDefinition extends Signature {
  /** Takes the arguments as the user wrote them. Throws `FunctionError` to refuse them. */
  call(args: readonly Value[], context: FunctionContext): Value;
}

export type FunctionTable = Readonly<Record<string, FunctionDefinition>>;

export interface Call {
  readonly context: FunctionContext;
  /** The result type, as `returns` gave it. */
  readonly type: Type;
}

/** Both callbacks get converted arguments, which have marks only where the parameter allows them. */
export interface PositionalSpec extends Signature {
  /** Also runs when arguments are unknown, so it is the place for checks that need only their types. */
  readonly returns: Type | ((args: readonly Value[]) => Type);
  /** Promises that the result is never null, which an unknown result then shows. */
  readonly neverNull?: boolean;
  readonly run: (args: readonly Value[], call: Call) => Value;
}

/** For a function whose parameters are known only at run time, such as a provider's. */
export function definePositionalFunction(spec: PositionalSpec): FunctionDefinition {
  return {
    parameters: spec.parameters,
    variadic: spec.variadic,
    call(args, context) {
      try {
        return invoke(spec, args, context);
      } catch (error) {
        const refusal = asRefusal(error);
        throw refusal === undefined ? error : explain(spec, args, refusal);
      }
    },
  };
}

function invoke(spec: PositionalSpec, given: readonly Value[], context: FunctionContext): Value {
  const count = spec.parameters.length;
  if (given.length < count || (given.length > count && spec.variadic === undefined)) throw wrongCount(spec, given);
  const args: Value[] = [];
  let marks: Marks = noMarks;
  let lateMarks: Marks = noMarks;
  let unknown = false;
  let untyped = false;
  for (const raw of given) {
    const position = args.length;
    const parameter = spec.parameters[position] ?? spec.variadic;
    if (parameter === undefined) break;
    let arg = convertArgument(raw, parameter.type, position);
    if (!parameter.allowMarks && containsMarks(arg)) {
      if (parameter.marksWaitUntilKnown) lateMarks = unionMarks(lateMarks, deepMarks(arg));
      else marks = unionMarks(marks, deepMarks(arg));
      arg = unmarkDeep(arg);
    }
    if (arg.kind === "null" && !parameter.allowNull && !untyped) throw badArgument(position, "it must not be null");
    untyped ||= arg.type.kind === "dynamic" && !parameter.allowUntyped;
    unknown ||= arg.kind === "unknown" && !parameter.allowUnknown;
    args.push(arg);
  }
  if (untyped) return withMarks(dynamicValue, marks);
  const type = typeof spec.returns === "function" ? spec.returns(args) : spec.returns;
  const result = unknown ? unknownValue(type) : withMarks(spec.run(args, { context, type }), lateMarks);
  const refinable = spec.neverNull && result.kind === "unknown" && result.type.kind !== "dynamic";
  return withMarks(refinable ? refine(result, { notNull: true }) : result, marks);
}

function wrongCount({ parameters, variadic }: Signature, given: readonly Value[]): FunctionError {
  const count = parameters.length;
  const wanted = `${variadic === undefined ? "" : "at least "}${count} argument${count === 1 ? "" : "s"}`;
  const missing = parameters[given.length];
  const reason = `the function takes ${wanted}, not ${given.length}`;
  return missing === undefined
    ? badArgument(count, reason)
    : new FunctionError(`${reason}; "${missing.name}" is missing`);
}

function asRefusal(error: unknown): FunctionError | undefined {
  if (error instanceof FunctionError) return error;
  if (error instanceof ValueError) return new FunctionError(error.reason);
  if (error instanceof ArithmeticError) return new FunctionError(error.message);
  // The engine's limit on the length of a string or an array, or on the depth of calls.
  if (!(error instanceof RangeError)) return undefined;
  return new FunctionError("the data is too large or too deeply nested", { code: "function_limit" });
}

function explain(signature: Signature, args: readonly Value[], error: FunctionError): FunctionError {
  const { argument, message, code } = error;
  const parameter = argument === undefined ? undefined : (signature.parameters[argument] ?? signature.variadic);
  const lead = parameter === undefined ? "The call is not valid" : `The "${parameter.name}" argument is not valid`;
  const particulars = args.some(isConfidential) ? undefined : error.particulars;
  return new FunctionError(`${lead}: ${message}.`, { argument, particulars, code });
}

type Params = Readonly<Record<string, Param<unknown>>>;
type Read<P> = P extends Param<infer T> ? T : never;
type Arguments<P, R> = { readonly [K in keyof P]: Read<P[K]> } & { readonly [K in keyof R]: readonly Read<R[K]>[] };
type Operands<P, R> = { readonly [K in keyof P]: Value } & { readonly [K in keyof R]: readonly Value[] };

export interface FunctionSpec<P extends Params, R extends Params> {
  readonly params?: P;
  /** One entry, which takes all further arguments. */
  readonly rest?: R;
  readonly returns: Type | ((operands: Operands<P, R>) => Type);
  /** Without this, an unknown result is still known not to be null. */
  readonly mayReturnNull?: true;
  readonly run: (args: Arguments<P, R>, call: Call) => Value | string | boolean;
}

/** A built-in function, whose body gets its arguments by name and in the form that each parameter reads. */
export function defineFunction<P extends Params = Record<never, never>, R extends Params = Record<never, never>>(
  spec: FunctionSpec<P, R>,
): FunctionDefinition {
  // Every parameter gets the same members in the same order, which keeps the code that reads them fast.
  const named = ([name, param]: [string, Param<unknown>]): Parameter & Param<unknown> => ({
    name,
    type: param.type,
    read: param.read,
    allowNull: param.allowNull ?? false,
    allowUnknown: param.allowUnknown ?? false,
    allowUntyped: param.allowUntyped ?? false,
    allowMarks: param.allowMarks ?? false,
    marksWaitUntilKnown: param.marksWaitUntilKnown ?? false,
  });
  const parameters = Object.entries<Param<unknown>>(spec.params ?? {}).map(named);
  const [variadic] = Object.entries<Param<unknown>>(spec.rest ?? {}).map(named);
  const byName = (args: readonly Value[], read: boolean): Record<string, unknown> => {
    const record: Record<string, unknown> = {};
    const rest: unknown[] = [];
    if (variadic !== undefined) record[variadic.name] = rest;
    let position = -1;
    for (const arg of args) {
      const parameter = parameters[++position];
      if (parameter !== undefined) record[parameter.name] = read ? parameter.read(arg, position) : arg;
      else rest.push(read ? variadic?.read(arg, position) : arg);
    }
    return record;
  };
  const { returns } = spec;
  return definePositionalFunction({
    parameters,
    variadic,
    neverNull: !spec.mayReturnNull,
    returns: typeof returns === "function" ? (args) => returns(byName(args, false) as Operands<P, R>) : returns,
    run(args, call) {
      const result = spec.run(byName(args, true) as Arguments<P, R>, call);
      if (typeof result === "string") return stringValue(result);
      return typeof result === "boolean" ? boolValue(result) : result;
    },
  });
}

import type { Diagnostic } from "./diagnostic.js";
import type { Range } from "./source.js";

/** The parser bounds the depth of every tree, so walking one recursively is safe. */
export type Expression =
  | Literal
  | Traversal
  | TemplateExpression
  | TemplateJoinExpression
  | WrapperExpression
  | JsonStringExpression
  | TupleExpression
  | ObjectExpression
  | BareKeyExpression
  | AccessExpression
  | IndexExpression
  | SplatExpression
  | SplatItemExpression
  | CallExpression
  | UnaryExpression
  | BinaryExpression
  | ConditionalExpression
  | ForExpression
  | InvalidExpression;

export type Literal = StringLiteral | NumberLiteral | BoolLiteral | NullLiteral;

/** Quoted text or a heredoc with no sequences, or the text between sequences. Unescaped, but not normalised. */
export interface StringLiteral {
  readonly kind: "string";
  readonly value: string;
  readonly range: Range;
}

export interface NumberLiteral {
  readonly kind: "number";
  /** Decimal digits with an optional fraction and exponent. Only JSON gives a leading minus. */
  readonly text: string;
  readonly range: Range;
}

export interface BoolLiteral {
  readonly kind: "bool";
  readonly value: boolean;
  readonly range: Range;
}

export interface NullLiteral {
  readonly kind: "null";
  readonly range: Range;
}

/** `.name`, or `[literal]` (also written `.0`). */
export type TraversalStep =
  | { readonly kind: "attribute"; readonly name: string; readonly range: Range }
  | { readonly kind: "index"; readonly key: Literal; readonly range: Range };

/** A name and every static step that follows it: `aws_instance.web[0].id`. */
export interface Traversal {
  readonly kind: "traversal";
  readonly root: string;
  readonly steps: readonly TraversalStep[];
  readonly range: Range;
}

/** Converts each part to a string and joins them. `%{ if }` is a conditional part whose branches are templates. */
export interface TemplateExpression {
  readonly kind: "template";
  readonly parts: readonly Expression[];
  readonly range: Range;
}

/** `%{ for }`: joins the strings of the tuple that `loop` gives. */
export interface TemplateJoinExpression {
  readonly kind: "template-join";
  readonly loop: ForExpression;
  readonly range: Range;
}

/** `(inner)`, or a template that is exactly `"${inner}"`. Both give the inner value unconverted. */
export interface WrapperExpression {
  readonly kind: "parentheses" | "interpolation";
  readonly inner: Expression;
  readonly range: Range;
}

/** Evaluates as `inner`, its text read as a template. Static readers parse `text` as an expression instead. */
export interface JsonStringExpression {
  readonly kind: "json-string";
  readonly text: string;
  readonly inner: Expression;
  readonly range: Range;
}

export interface TupleExpression {
  readonly kind: "tuple";
  readonly items: readonly Expression[];
  readonly range: Range;
}

export interface ObjectItem {
  readonly key: Expression;
  readonly value: Expression;
}

export interface ObjectExpression {
  readonly kind: "object";
  readonly items: readonly ObjectItem[];
  /** In JSON a repeated key is an error; in native syntax the last one wins. */
  readonly uniqueKeys: boolean;
  readonly range: Range;
}

/**
 * An object key without quotes or parentheses. With no steps it is the string `traversal.root` and refers to
 * nothing. With steps (`{ a.b = 1 }`) it is ambiguous: evaluating it is an error, but it can be read statically.
 */
export interface BareKeyExpression {
  readonly kind: "bare-key";
  readonly traversal: Traversal;
  readonly range: Range;
}

/** Static steps from something that is not a name: `f(x).a[0]`. */
export interface AccessExpression {
  readonly kind: "access";
  readonly source: Expression;
  readonly steps: readonly TraversalStep[];
  readonly range: Range;
}

/** `collection[key]` where the key is not a literal. */
export interface IndexExpression {
  readonly kind: "index";
  readonly collection: Expression;
  readonly key: Expression;
  /** From `[` to `]`. */
  readonly bracketRange: Range;
  readonly range: Range;
}

/** `source[*]…` and `source.*…`. `each` is the rest of the chain, which starts at a splat item. */
export interface SplatExpression {
  readonly kind: "splat";
  readonly source: Expression;
  readonly each: Expression;
  readonly range: Range;
}

/** The current element of the nearest splat whose `each` holds this node. */
export interface SplatItemExpression {
  readonly kind: "splat-item";
  readonly range: Range;
}

export interface CallExpression {
  readonly kind: "call";
  /** With its namespace, as in `provider::aws::arn_parse`. */
  readonly name: string;
  readonly nameRange: Range;
  readonly args: readonly Expression[];
  /** The last argument is followed by `...`. */
  readonly expandFinal: boolean;
  readonly range: Range;
}

export interface UnaryExpression {
  readonly kind: "unary";
  readonly operator: "-" | "!";
  readonly operand: Expression;
  readonly range: Range;
}

export type BinaryOperator = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";

export interface BinaryOperation {
  readonly operator: BinaryOperator;
  readonly operand: Expression;
}

/** Operators of one precedence, applied from left to right. It is flat so that a long chain is not a deep tree. */
export interface BinaryExpression {
  readonly kind: "binary";
  readonly first: Expression;
  /** Never empty. */
  readonly rest: readonly BinaryOperation[];
  readonly range: Range;
}

export interface ConditionalExpression {
  readonly kind: "conditional";
  readonly condition: Expression;
  readonly whenTrue: Expression;
  readonly whenFalse: Expression;
  readonly range: Range;
}

export interface ForExpression {
  readonly kind: "for";
  readonly keyName: string | undefined;
  readonly valueName: string;
  readonly collection: Expression;
  /** Present when the result is an object. */
  readonly key: Expression | undefined;
  readonly value: Expression;
  readonly condition: Expression | undefined;
  /** The value is followed by `...`. */
  readonly grouped: boolean;
  readonly range: Range;
}

/**
 * What could not be parsed. It evaluates to an unknown value and reports `diagnostics`, which are empty when the
 * parser has reported them already: only a JSON string waits to be evaluated before it counts as a bad template.
 */
export interface InvalidExpression {
  readonly kind: "invalid";
  readonly diagnostics: readonly Diagnostic[];
  readonly range: Range;
}

export interface Attribute {
  readonly name: string;
  readonly expression: Expression;
  readonly nameRange: Range;
  readonly range: Range;
}

export interface Block {
  readonly type: string;
  readonly labels: readonly string[];
  readonly body: Body;
  readonly typeRange: Range;
  readonly labelRanges: readonly Range[];
  /** The header: the type and the labels. In JSON, the opening brace. */
  readonly range: Range;
}

/** Read through `readBody`. Each `range` is where a missing argument is reported: the opening brace. */
export type Body = NativeBody | JsonBody | MergedBody;

export interface NativeBody {
  readonly kind: "native";
  readonly attributes: ReadonlyMap<string, Attribute>;
  readonly blocks: readonly Block[];
  readonly range: Range;
}

/** Only the reader's shape tells whether a property is an argument or holds blocks. */
export interface JsonBody {
  readonly kind: "json";
  readonly properties: readonly Attribute[];
  readonly range: Range;
}

/** A block's body with that of an override file's block on top. */
export interface MergedBody {
  readonly kind: "merged";
  readonly base: Body;
  readonly override: Body;
  /** `override` is from an override file. */
  readonly isOverride: boolean;
  readonly range: Range;
}

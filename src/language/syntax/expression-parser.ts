import type {
  BinaryOperation,
  BinaryOperator,
  Expression,
  ForExpression,
  Literal,
  NumberLiteral,
  ObjectItem,
  TraversalStep,
} from "./ast.js";
import type { Diagnostic } from "./diagnostic.js";
import { maxDepth, SyntaxFault, tooDeep } from "./fault.js";
import type { Scanner, Token } from "./scanner.js";
import { type Range, rangeBetween } from "./source.js";
import { parseHeredoc, parseQuoted } from "./template-parser.js";
import { unexpected } from "./unexpected.js";

const MAX_ERRORS = 100;
const NO_STEPS: readonly TraversalStep[] = [];
const NUMBER = /^\d+(\.\d*)?([eE][+-]?\d+)?$/;

/** Higher binds tighter; zero is not a binary operator. */
function precedence(token: Token): number {
  switch (token) {
    case "||":
      return 1;
    case "&&":
      return 2;
    case "==":
    case "!=":
      return 3;
    case "<":
    case "<=":
    case ">":
    case ">=":
      return 4;
    case "+":
    case "-":
      return 5;
    case "*":
    case "/":
    case "%":
      return 6;
    default:
      return 0;
  }
}

/** Throws a `SyntaxFault` at an error that it cannot continue from, and notes the others in `diagnostics`. */
export class ExpressionParser {
  readonly diagnostics: Diagnostic[] = [];
  /** The depth of the node being parsed. */
  depth = 0;
  /** The depth of the lowest node of the current operand. It grows when a suffix or an operator wraps the operand. */
  private deepest = 0;

  constructor(readonly scanner: Scanner) {}

  get exhausted(): boolean {
    return this.diagnostics.length >= MAX_ERRORS;
  }

  report(diagnostic: Diagnostic): void {
    if (!this.exhausted) this.diagnostics.push(diagnostic);
  }

  descend(): void {
    if (++this.depth > maxDepth) throw tooDeep(this.scanner.peekRange());
  }

  expect(token: Token, summary: string, expected: string): void {
    if (!this.scanner.accept(token)) throw unexpected(this.scanner, summary, expected);
  }

  name(summary: string, expected: string): string {
    const name = this.scanner.tokenText();
    this.expect("name", summary, expected);
    return name;
  }

  /** Expression = Binary ("?" Expression ":" Expression)? */
  expression(): Expression {
    const { scanner } = this;
    const { start } = scanner;
    this.descend();
    let result = this.binary(1);
    if (scanner.accept("?")) {
      const whenTrue = this.expression();
      this.expect(":", "Incomplete conditional", "a colon and the result for a false condition");
      const whenFalse = this.expression();
      result = { kind: "conditional", condition: result, whenTrue, whenFalse, range: scanner.rangeFrom(start) };
    }
    this.depth--;
    return result;
  }

  /** ForIntro = "for" Name ("," Name)? "in" Expression */
  forIntro(): Pick<ForExpression, "keyName" | "valueName" | "collection"> {
    const { scanner } = this;
    const summary = "Invalid for expression";
    scanner.advance();
    const first = this.name(summary, 'a variable name after "for"');
    const second = scanner.accept(",") ? this.name(summary, "a second variable name") : undefined;
    if (!scanner.isKeyword("in")) throw unexpected(scanner, summary, 'the keyword "in"');
    scanner.advance();
    const collection = this.expression();
    return { keyName: second === undefined ? undefined : first, valueName: second ?? first, collection };
  }

  /** Binary = Operand (Operator Operand)*, by precedence climbing. */
  private binary(lowest: number): Expression {
    const { scanner } = this;
    const { start } = scanner;
    const outerDeepest = this.deepest;
    this.deepest = this.depth;
    let result = this.suffixes(this.term(), start);
    for (let level = precedence(scanner.peek()); level >= lowest; level = precedence(scanner.peek())) {
      const rest: BinaryOperation[] = [];
      while (precedence(scanner.peek()) === level) {
        const operator = scanner.token as BinaryOperator;
        scanner.advance();
        this.descend();
        rest.push({ operator, operand: this.binary(level + 1) });
        this.depth--;
      }
      this.wrap();
      result = { kind: "binary", first: result, rest, range: scanner.rangeFrom(start) };
    }
    if (outerDeepest > this.deepest) this.deepest = outerDeepest;
    return result;
  }

  private wrap(): void {
    if (++this.deepest > maxDepth) throw tooDeep(this.scanner.peekRange());
  }

  /** Operand = Term ("." Name | "." Digits | "[" Expression "]" | ".*" … | "[*]" …)* */
  private suffixes(term: Expression, start: number): Expression {
    const { scanner } = this;
    let result = term;
    let steps: TraversalStep[] | undefined;
    for (let token = scanner.peek(); token === "." || token === "["; token = scanner.peek()) {
      const suffixStart = scanner.start;
      const suffix = token === "." ? this.dotSuffix() : this.bracketSuffix();
      if (suffix !== "splat" && suffix.kind !== "computed") {
        steps ??= [];
        steps.push(suffix);
        continue;
      }
      const source = withSteps(result, steps);
      const suffixRange = scanner.rangeFrom(suffixStart);
      steps = undefined;
      if (suffix === "splat") {
        const item: Expression = { kind: "splat-item", range: suffixRange };
        this.descend();
        const each = token === "." ? this.attributeSplat(item) : this.suffixes(item, suffixStart);
        this.depth--;
        result = { kind: "splat", source, each, range: scanner.rangeFrom(start) };
      } else {
        const range = scanner.rangeFrom(start);
        result = { kind: "index", collection: source, key: suffix.key, bracketRange: suffixRange, range };
      }
      this.wrap();
    }
    return withSteps(result, steps);
  }

  private dotSuffix(): TraversalStep | "splat" {
    const { scanner } = this;
    const { start } = scanner;
    scanner.advance();
    if (scanner.accept("*")) return "splat";
    if (scanner.peek() !== "number") {
      const name = this.name("Invalid attribute name", "an attribute name after the dot");
      return { kind: "attribute", name, range: scanner.rangeFrom(start) };
    }
    if (scanner.tokenText().includes(".")) {
      const detail = "Two indexes cannot follow each other after dots. Use brackets, as in [0][1].";
      throw new SyntaxFault(scanner.peekRange(), "Invalid index syntax", detail);
    }
    return { kind: "index", key: this.number(), range: scanner.rangeFrom(start) };
  }

  private bracketSuffix(): TraversalStep | "splat" | { readonly kind: "computed"; readonly key: Expression } {
    const { scanner } = this;
    const { start } = scanner;
    const outer = this.open(false);
    const key = scanner.accept("*") ? undefined : this.expression();
    this.close("]", outer, "Unclosed index", "a closing bracket");
    if (!key) return "splat";
    return isLiteral(key) ? { kind: "index", key, range: scanner.rangeFrom(start) } : { kind: "computed", key };
  }

  /** After `.*` only dotted steps apply to each element; a bracket applies to the whole result. */
  private attributeSplat(item: Expression): Expression {
    const { scanner } = this;
    const steps: TraversalStep[] = [];
    while (scanner.peek() === ".") {
      const { start } = scanner;
      const step = this.dotSuffix();
      if (step === "splat") {
        throw new SyntaxFault(scanner.rangeFrom(start), "Nested splat", "One .* cannot follow another. Use [*].");
      }
      steps.push(step);
    }
    return withSteps(item, steps);
  }

  private term(): Expression {
    const { scanner } = this;
    const { start } = scanner;
    const token = scanner.peek();
    switch (token) {
      case "name":
        return this.nameOrCall();
      case '"':
        return parseQuoted(this);
      case "number":
        return this.number();
      case "[":
        return this.tuple();
      case "{":
        return this.object();
      case "heredoc":
        return parseHeredoc(this);
      case "(": {
        const outer = this.open(false);
        const inner = this.expression();
        this.close(")", outer, "Unbalanced parentheses", "a closing parenthesis");
        return { kind: "parentheses", inner, range: scanner.rangeFrom(start) };
      }
      case "-":
      case "!": {
        scanner.advance();
        this.descend();
        const operand = this.binary(Number.POSITIVE_INFINITY);
        this.depth--;
        return { kind: "unary", operator: token, operand, range: scanner.rangeFrom(start) };
      }
      default:
        throw unexpected(scanner, "Invalid expression", "an expression");
    }
  }

  private number(): NumberLiteral {
    const { scanner } = this;
    const range = scanner.peekRange();
    const text = scanner.tokenText();
    if (text.length > 1 && !NUMBER.test(text)) {
      throw new SyntaxFault(range, "Invalid number", "This is not a decimal number. Text needs double quotes.");
    }
    scanner.advance();
    return { kind: "number", text: text.length > 3 ? text.replace(/\.(?!\d)/, "") : text, range };
  }

  private nameOrCall(): Expression {
    const { scanner } = this;
    const { start } = scanner;
    let name = scanner.tokenText();
    scanner.advance();
    const next = scanner.peek();
    if (next === "(" || next === "::") {
      while (scanner.accept("::")) name += `::${this.name("Missing function name", 'a name after "::"')}`;
      return this.call(name, scanner.rangeFrom(start));
    }
    const range = scanner.rangeFrom(start);
    if (name === "true" || name === "false") return { kind: "bool", value: name === "true", range };
    return name === "null" ? { kind: "null", range } : { kind: "traversal", root: name, steps: NO_STEPS, range };
  }

  /** Call = Name "(" (Expression ("," Expression)* ("," | "...")?)? ")" */
  private call(name: string, nameRange: Range): Expression {
    const { scanner } = this;
    if (scanner.peek() !== "(") throw unexpected(scanner, "Missing arguments", "an opening parenthesis");
    const outer = this.open(false);
    const args: Expression[] = [];
    let expandFinal = false;
    while (scanner.token !== ")") {
      this.requireMore(nameRange, "Unterminated function call", "parenthesis");
      args.push(this.expression());
      expandFinal = scanner.accept("...");
      if (expandFinal || !scanner.accept(",")) break;
    }
    this.requireMore(nameRange, "Unterminated function call", "parenthesis");
    const expected = expandFinal ? 'a closing parenthesis after "..."' : "a comma or a closing parenthesis";
    this.close(")", outer, "Missing argument separator", expected);
    return {
      kind: "call",
      name,
      nameRange,
      args,
      expandFinal,
      range: scanner.rangeFrom(nameRange.start - scanner.offset),
    };
  }

  /** Tuple = "[" (Expression ("," Expression)* ","?)? "]" */
  private tuple(): Expression {
    const { scanner } = this;
    const { start } = scanner;
    const outer = this.open(false);
    if (scanner.isKeyword("for")) return this.forExpression("]", start, outer);
    const items: Expression[] = [];
    while (scanner.token !== "]") {
      items.push(this.expression());
      if (!scanner.accept(",")) break;
    }
    if (scanner.token === "end") this.requireMore(scanner.range(start, start + 1), "Unterminated tuple", "bracket");
    this.close("]", outer, "Missing item separator", "a comma or a closing bracket");
    return { kind: "tuple", items, range: scanner.rangeFrom(start) };
  }

  /** Object = "{" (Expression ("=" | ":") Expression ("," | Newline))* "}" */
  private object(): Expression {
    const { scanner } = this;
    const { start } = scanner;
    const outer = this.open(true);
    scanner.newlineAt = -1;
    if (scanner.isKeyword("for")) return this.forExpression("}", start, outer);
    const items: ObjectItem[] = [];
    while (scanner.token !== "}" && scanner.token !== "end") {
      const key = asKey(this.expression());
      if (!scanner.accept(":")) this.expect("=", "Missing attribute value", "an equals sign after the key");
      items.push({ key, value: this.expression() });
      if (scanner.peek() !== "newline" && !scanner.accept(",")) break;
      scanner.newlineAt = -1;
    }
    if (scanner.token === "end") this.requireMore(scanner.range(start, start + 1), "Unterminated object", "brace");
    this.close("}", outer, "Missing attribute separator", "a comma, a line break or a closing brace");
    return { kind: "object", items, uniqueKeys: false, range: scanner.rangeFrom(start) };
  }

  /** For = ForIntro ":" (Expression "=>")? Expression "..."? ("if" Expression)? */
  private forExpression(closer: "]" | "}", start: number, outer: boolean): Expression {
    const { scanner } = this;
    const summary = "Invalid for expression";
    scanner.newlinesMatter = false;
    const { keyName, valueName, collection } = this.forIntro();
    this.expect(":", summary, "a colon after the collection");
    const first = this.expression();
    const keyed = scanner.accept("=>");
    const value = keyed ? this.expression() : first;
    const grouped = scanner.accept("...");
    let condition: Expression | undefined;
    if (scanner.isKeyword("if")) {
      scanner.advance();
      condition = this.expression();
    }
    this.close(closer, outer, summary, `"if" or "${closer}"`);
    if (closer === "}" && !keyed) {
      throw new SyntaxFault(first.range, summary, "In braces it builds an object, so it needs key => value.");
    }
    if (closer === "]" && (keyed || grouped)) {
      throw new SyntaxFault(first.range, summary, 'In brackets it builds a tuple, so it cannot use "=>" or "...".');
    }
    const key = keyed ? first : undefined;
    return {
      kind: "for",
      keyName,
      valueName,
      collection,
      key,
      value,
      condition,
      grouped,
      range: scanner.rangeFrom(start),
    };
  }

  /** Consumes an opening bracket, and returns the newline mode for `close` to restore. */
  private open(newlinesMatter: boolean): boolean {
    const outer = this.scanner.newlinesMatter;
    this.scanner.newlinesMatter = newlinesMatter;
    this.scanner.advance();
    return outer;
  }

  private close(closer: Token, outer: boolean, summary: string, expected: string): void {
    this.expect(closer, summary, expected);
    this.scanner.newlinesMatter = outer;
  }

  private requireMore(opening: Range, summary: string, closer: string): void {
    if (this.scanner.token !== "end") return;
    throw new SyntaxFault(opening, summary, `The text ends before the closing ${closer}.`);
  }
}

function isLiteral(expression: Expression): expression is Literal {
  const { kind } = expression;
  return kind === "string" || kind === "number" || kind === "bool" || kind === "null";
}

function withSteps(source: Expression, steps: readonly TraversalStep[] | undefined): Expression {
  const last = steps?.[steps.length - 1];
  if (!steps || !last) return source;
  const range = rangeBetween(source.range, last.range);
  if (source.kind === "traversal") return { kind: "traversal", root: source.root, steps, range };
  return { kind: "access", source, steps, range };
}

function asKey(key: Expression): Expression {
  const { range } = key;
  if (key.kind === "traversal") return { kind: "bare-key", traversal: key, range };
  if (key.kind !== "bool" && key.kind !== "null") return key;
  const root = key.kind === "bool" ? String(key.value) : "null";
  return { kind: "bare-key", traversal: { kind: "traversal", root, steps: NO_STEPS, range }, range };
}

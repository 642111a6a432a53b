import { builtinFunctions } from "../../../src/language/functions/table.js";
import { Random } from "../random.js";
import { anyShape, byShape, laterValues } from "./forms.js";
import { literals } from "./literals.js";

/** Words from the outside in, such as `list map string`. */
type Shape = string;

interface Variable {
  readonly name: string;
  readonly shape: Shape;
}

const FAMILIES: Readonly<Record<string, readonly string[]>> = {
  sequence: ["list", "set", "tuple", "tuple"],
  ordered: ["list", "tuple"],
  mapping: ["map", "object"],
};

// Random arguments would have these read any path of the machine, or fill its memory.
const callable = [...builtinFunctions].filter(([name]) => !/file|indent|plantimestamp/.test(name));

class Inventor {
  private loops = 0;

  constructor(
    private readonly random: Random,
    private readonly depth: number,
  ) {}

  shape(depth = 2): Shape {
    if (depth === 0 || this.random.chance(0.6))
      return this.random.pick(["string", "string", "number", "number", "bool"]);
    return `${this.random.pick(["list", "set", "tuple", "map", "object"])} ${this.shape(depth - 1)}`;
  }

  expression(wanted: Shape, depth: number, variables: readonly Variable[]): string {
    const { random } = this;
    if (random.chance(0.01)) return "null";
    const shape = this.settle(random.chance(0.015) ? "any" : wanted);
    const visible = variables.filter((variable) => variable.shape === shape || random.chance(0.1));
    if (visible.length > 0 && random.chance(0.5)) return random.pick(visible).name;
    if (depth <= 0 || (depth < this.depth && random.chance(0.2))) return this.leaf(shape, depth, variables);
    if (wanted === "any" && random.chance(0.3)) {
      return this.fill(
        random.chance(0.5) ? this.anyCall() : random.pick(byShape.any ?? []),
        this.shape(),
        depth,
        variables,
      );
    }
    const [head = "", ...rest] = shape.split(" ");
    const own = [...(byShape[head] ?? []), ...(head === shape ? [] : (byShape[shape] ?? []))];
    if (own.length > 0 && random.chance(0.75)) return this.fill(random.pick(own), rest.join(" "), depth, variables);
    if (own.length === 0 && random.chance(0.7)) return this.leaf(shape, depth, variables);
    return this.fill(random.pick(anyShape), shape, depth, variables);
  }

  private settle(shape: Shape): Shape {
    if (shape === "any") return this.shape();
    return shape.replace(/^\w+/, (head) => this.random.pick(FAMILIES[head] ?? [head]));
  }

  private leaf(shape: Shape, depth: number, variables: readonly Variable[]): string {
    const { random } = this;
    const later = laterValues[shape];
    if (later !== undefined && random.chance(0.12)) return later;
    const literal = literals[shape]?.(random) ?? this.collection(shape, depth, variables);
    return random.weighted([
      [88, literal],
      [6, `sensitive(${literal})`],
      [3, `(local.later.bool ? ${literal} : null)`],
      [1, `(false ? ${literal} : null)`],
      [1, `[${literal}][local.later.number - 7]`],
      [1, `sensitive(${later ?? "null"})`],
    ]);
  }

  private collection(shape: Shape, depth: number, variables: readonly Variable[]): string {
    const [head = "", ...rest] = shape.split(" ");
    const count = this.random.pick([0, 1, 1, 2, 2, 2, 3]);
    const items = Array.from({ length: count }, () => this.expression(rest.join(" "), depth - 1, variables));
    const keys = this.random.chance(0.8) ? ["a", "b", "c"] : this.random.shuffled(["a", "b", "10", "9", '"é"']);
    const keyed = head === "map" || head === "object";
    const text = keyed ? `{ ${items.map((item, i) => `${keys[i]} = ${item}`).join(", ")} }` : `[${items.join(", ")}]`;
    return head === "tuple" || head === "object" ? text : `to${head}(${text})`;
  }

  /** A call that heeds only the number of parameters, and not always that. */
  private anyCall(): string {
    const [name, { parameters, variadic }] = this.random.pick(callable);
    const count = parameters.length + (variadic || this.random.chance(0.05) ? this.random.integer(-1, 3) : 0);
    return `${name}(${new Array(Math.max(0, count)).fill("«any»").join(", ")})`;
  }

  private fill(form: string, shapeT: Shape, depth: number, variables: readonly Variable[]): string {
    const shapeU = this.shape();
    const loop = this.loops++;
    const bound = [{ name: `v${loop}`, shape: shapeU }];
    if (/\bK\b/.test(form)) bound.push({ name: `k${loop}`, shape: form.includes("«mapping U»") ? "string" : "number" });
    const named = form.replace(/\b[KV]\b/g, (letter) => `${letter.toLowerCase()}${loop}`);
    return named.replace(/«(!?)([\w ]+)(\+?)»/g, (_, fixed: string, words: string, inLoop: string) => {
      const shape = words.replace(/\b[TU]\b/, (letter) => (letter === "T" ? shapeT : shapeU));
      const literal = fixed ? literals[shape] : undefined;
      return literal?.(this.random) ?? this.expression(shape, depth - 1, inLoop ? [...variables, ...bound] : variables);
    });
  }
}

/** The same seed gives the same expression for as long as the grammar stays the same. */
export function inventExpression(seed: number): string {
  const random = new Random(seed);
  const depth = random.pick([1, 1, 2, 2, 2, 3, 3, 4]);
  const shape = random.weighted([
    [4, "any"],
    [1, "string"],
  ]);
  return new Inventor(random, depth).expression(shape, depth, []);
}

/** One step into a value. An element of a set is named by its position in the set's order. */
export type PathStep =
  | { readonly kind: "attribute"; readonly name: string }
  | { readonly kind: "key"; readonly key: string }
  | { readonly kind: "index"; readonly index: number };

/** The way from a value to one inside it. Plain data, which survives `JSON.stringify`. */
export type Path = readonly PathStep[];

export function attributeStep(name: string): PathStep {
  return { kind: "attribute", name };
}

export function keyStep(key: string): PathStep {
  return { kind: "key", key };
}

export function indexStep(index: number): PathStep {
  return { kind: "index", index };
}

/** What a step selects. `.a` and `["a"]` select the same, here as in the language. */
export function stepSelector(step: PathStep): string | number {
  switch (step.kind) {
    case "attribute":
      return step.name;
    case "key":
      return step.key;
    case "index":
      return step.index;
  }
}

export function pathStartsWith(path: Path, prefix: Path): boolean {
  return prefix.every((step, position) => {
    const own = path[position];
    return own !== undefined && stepSelector(own) === stepSelector(step);
  });
}

/** A key for Maps and Sets: the same for two paths exactly when they lead to the same place. */
export function pathKey(path: Path): string {
  return JSON.stringify(path.map(stepSelector));
}

/** Such as `rule[0].tags["Name"]`; with a root, such as `var.x.rule[0]`. */
export function formatPath(path: Path, root = ""): string {
  let text = root;
  for (const step of path) {
    if (step.kind !== "attribute") text += `[${JSON.stringify(stepSelector(step))}]`;
    else text += text === "" ? step.name : `.${step.name}`;
  }
  return text;
}

/** Data that does not fit, with the way to the part at fault. The message never quotes a value. */
export class ValueError extends Error {
  override readonly name = "ValueError";

  constructor(
    readonly path: Path,
    readonly reason: string,
  ) {
    super(path.length === 0 ? reason : `${formatPath(path)}: ${reason}`);
  }
}

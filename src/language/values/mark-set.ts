export type MarkKind = "sensitive" | "ephemeral" | "deprecated";

export interface Deprecation {
  readonly message: string;
  /** The address of what is deprecated, such as `module.network.old_id`. */
  readonly origin: string;
}

/** The marks on one value. There is one empty set, so `marks === noMarks` tests for none. */
export interface Marks {
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  readonly deprecations: readonly Deprecation[];
  /** The kinds that are present, as a union of `markBits`. */
  readonly bits: number;
}

export const markBits = { sensitive: 1, ephemeral: 2, deprecated: 4, any: 7 } as const;

function build(sensitive: boolean, ephemeral: boolean, deprecations: readonly Deprecation[]): Marks {
  const bits =
    (sensitive ? markBits.sensitive : 0) |
    (ephemeral ? markBits.ephemeral : 0) |
    (deprecations.length > 0 ? markBits.deprecated : 0);
  return { sensitive, ephemeral, deprecations, bits };
}

export const noMarks: Marks = build(false, false, []);
export const sensitiveMark: Marks = build(true, false, []);
export const ephemeralMark: Marks = build(false, true, []);
const sensitiveAndEphemeral = build(true, true, []);

function marksOf(sensitive: boolean, ephemeral: boolean, deprecations: readonly Deprecation[]): Marks {
  if (deprecations.length > 0) return build(sensitive, ephemeral, deprecations);
  if (sensitive) return ephemeral ? sensitiveAndEphemeral : sensitiveMark;
  return ephemeral ? ephemeralMark : noMarks;
}

export function deprecatedMark(deprecation: Deprecation): Marks {
  return build(false, false, [deprecation]);
}

export function isSecret(marks: Marks): boolean {
  return marks.sensitive || marks.ephemeral;
}

export function unionMarks(a: Marks, b: Marks): Marks {
  if (a === b || b === noMarks) return a;
  return a === noMarks ? b : unionAllMarks([a, b]);
}

export function unionAllMarks(all: Iterable<Marks>): Marks {
  let sensitive = false;
  let ephemeral = false;
  const deprecations = new Map<string, Deprecation>();
  for (const marks of all) {
    sensitive ||= marks.sensitive;
    ephemeral ||= marks.ephemeral;
    for (const one of marks.deprecations) deprecations.set(`${one.origin}\n${one.message}`, one);
  }
  return marksOf(sensitive, ephemeral, [...deprecations.values()]);
}

export function marksWithout(marks: Marks, kind: MarkKind): Marks {
  if ((marks.bits & markBits[kind]) === 0) return marks;
  return marksOf(
    marks.sensitive && kind !== "sensitive",
    marks.ephemeral && kind !== "ephemeral",
    kind === "deprecated" ? [] : marks.deprecations,
  );
}

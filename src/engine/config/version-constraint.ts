export interface Version {
  /** Major, minor and patch. */
  readonly numbers: readonly number[];
  /** Empty for a release. */
  readonly prerelease: string;
}

type Operator = "=" | "!=" | ">" | ">=" | "<" | "<=" | "~>";

interface Term {
  readonly operator: Operator;
  readonly version: Version;
  /** How many leading numbers `~>` keeps from rising. */
  readonly fixed: number;
}

/** A version must meet every term. */
export type VersionConstraint = readonly Term[];

const OPERATORS: readonly Operator[] = ["!=", ">=", "<=", "~>", "=", ">", "<"];
const VERSION = /^v?(\d+(?:\.\d+)*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$/;

export function parseVersion(text: string): Version | undefined {
  return parseTerm("=", text)?.version;
}

/**
 * Reads text such as `>= 1.2, < 2.0`. Gives `undefined` if it is malformed. `~> 5` keeps a provider below 6, but for
 * a module or the language it means only `>= 5`.
 */
export function parseVersionConstraint(
  text: string,
  subject: "provider" | "module" = "provider",
): VersionConstraint | undefined {
  const terms: Term[] = [];
  for (const part of text.split(",")) {
    const written = part.trim();
    const operator = OPERATORS.find((candidate) => written.startsWith(candidate));
    const term = parseTerm(operator ?? "=", written.slice(operator?.length ?? 0).trim());
    if (!term) return undefined;
    terms.push(subject === "provider" ? { ...term, fixed: Math.max(1, term.fixed) } : term);
  }
  return terms;
}

/** A prerelease meets a constraint only when a term asks for exactly that version. */
export function meetsConstraint(version: Version, constraint: VersionConstraint): boolean {
  if (version.prerelease !== "" && !constraint.some(({ operator }) => operator === "=")) return false;
  return constraint.every((term) => meetsTerm(version, term));
}

/** The newest of the versions that meets the constraint. Text that is no version is passed over. */
export function newestMeeting(versions: Iterable<string>, constraint: VersionConstraint): string | undefined {
  let newest: { text: string; version: Version } | undefined;
  for (const text of versions) {
    const version = parseVersion(text);
    if (!version || !meetsConstraint(version, constraint)) continue;
    if (!newest || compareVersions(version, newest.version) > 0) newest = { text, version };
  }
  return newest?.text;
}

/** Whether any version can meet the constraint. If one does, then so does zero, a term's version or the patch after it. */
export function isSatisfiable(constraint: VersionConstraint): boolean {
  const candidates = constraint.flatMap(({ version }): Version[] => {
    const [major = 0, minor = 0, patch = 0] = version.numbers;
    return [version, ...[patch, patch + 1].map((last) => ({ numbers: [major, minor, last], prerelease: "" }))];
  });
  return [{ numbers: [0, 0, 0], prerelease: "" }, ...candidates].some((version) =>
    meetsConstraint(version, constraint),
  );
}

function compareVersions(left: Version, right: Version): number {
  for (let index = 0; index < Math.max(left.numbers.length, right.numbers.length); index++) {
    const difference = (left.numbers[index] ?? 0) - (right.numbers[index] ?? 0);
    if (difference !== 0) return difference;
  }
  if (left.prerelease === "" || right.prerelease === "") return right.prerelease.length - left.prerelease.length;
  return comparePrereleases(left.prerelease.split("."), right.prerelease.split("."));
}

function comparePrereleases(left: readonly string[], right: readonly string[]): number {
  for (const [index, ours] of left.entries()) {
    const theirs = right[index];
    if (theirs === undefined) return 1;
    if (ours === theirs) continue;
    const oursNumeric = /^\d+$/.test(ours);
    const theirsNumeric = /^\d+$/.test(theirs);
    if (oursNumeric && theirsNumeric) return Number(ours) - Number(theirs);
    if (oursNumeric !== theirsNumeric) return oursNumeric ? -1 : 1;
    return ours < theirs ? -1 : 1;
  }
  return left.length - right.length;
}

function parseTerm(operator: Operator, text: string): Term | undefined {
  const [, digits, prerelease = ""] = VERSION.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const numbers = digits.split(".").map(Number);
  const fixed = numbers.length - 1;
  while (numbers.length < 3) numbers.push(0);
  return { operator, version: { numbers, prerelease }, fixed };
}

function meetsTerm(version: Version, term: Term): boolean {
  const order = compareVersions(version, term.version);
  switch (term.operator) {
    case "=":
      return order === 0;
    case "!=":
      return order !== 0;
    case ">":
      return order > 0;
    case ">=":
      return order >= 0;
    case "<":
      return order < 0;
    case "<=":
      return order <= 0;
    case "~>": {
      const fixed = term.version.numbers.slice(0, term.fixed);
      return order >= 0 && fixed.every((number, index) => version.numbers[index] === number);
    }
  }
}

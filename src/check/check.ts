import { existsSync, realpathSync } from "node:fs";
import { dirname, join, posix, sep } from "node:path";
import { remember } from "../engine/collections.js";
import { relativePath } from "../engine/config/files.js";
import { type Dialect, defaultDialect } from "../engine/dialect.js";
import { categoryOf, type DiagnosticCategory, type DiagnosticCode } from "../language/syntax/diagnostic-codes.js";
import { lineAt } from "../language/syntax/source.js";
import { compareText } from "../language/values/text.js";
import { packingProblem } from "../sources/bundles/pack.js";
import { type Discovery, discoverRoots } from "./discover.js";
import type { Finding, FindingKind } from "./findings.js";
import { inspectRoot } from "./inspect.js";
import { TERRAGRUNT_REFUSAL } from "./terragrunt.js";
import type { Root } from "./trees.js";

/** Its paths are relative to the directory that was checked. */
export interface CheckReport {
  readonly roots: readonly RootReport[];
  /** Directories that could not be listed, and so may hide roots. */
  readonly unreadable: readonly string[];
}

export interface RootReport {
  readonly directory: string;
  readonly kind: Root["kind"];
  readonly status: "ready" | "refused" | "invalid";
  /** The `--root` that it needs, or null if its own directory holds all that it uses. */
  readonly root: string | null;
  readonly findings: readonly FindingReport[];
}

export interface FindingReport {
  readonly kind: FindingKind;
  readonly code: DiagnosticCode;
  readonly category: DiagnosticCategory;
  readonly summary: string;
  readonly detail: string;
  readonly file: string | null;
  readonly line: number | null;
}

/** Judges every root module and stack below a directory. It only reads files. */
export async function checkDirectory(given: string, dialect: Dialect = defaultDialect): Promise<CheckReport> {
  const directory = realpathSync.native(given);
  const { roots, terragrunt, unreadable } = await discoverRoots(directory, dialect);
  const repository = ancestors(directory).find((each) => existsSync(join(each, ".git"))) ?? directory;
  const packingProblems = new Map<string, string | null>();
  const packing = (bundle: string): string | null =>
    remember(packingProblems, bundle, () => packingProblem(bundle) ?? null);

  const reports = terragrunt.map((file) => terragruntReport(relativePath(directory, file)));
  for (const root of roots) {
    const { bundle, findings } = await judge(root, repository, dialect, packing);
    const found = (kind: FindingKind): boolean => findings.some((finding) => finding.kind === kind);
    reports.push({
      directory: relativePath(directory, root.directory),
      kind: root.kind,
      status: found("refused") ? "refused" : found("invalid") ? "invalid" : "ready",
      root: bundle === root.directory ? null : relativePath(directory, bundle),
      findings: findings.map(({ kind, code, summary, detail, subject }) => ({
        kind,
        code,
        category: categoryOf(code),
        summary,
        detail,
        file: subject ? relativePath(directory, join(bundle, subject.file.name)) : null,
        line: subject ? lineAt(subject.file, subject.start).number : null,
      })),
    });
  }
  reports.sort((a, b) => compareText(a.directory, b.directory));
  return { roots: reports, unreadable: unreadable.map((each) => relativePath(directory, each)) };
}

function terragruntReport(file: string): RootReport {
  const code = "unsupported_feature";
  const finding = {
    code,
    category: categoryOf(code),
    summary: "Unsupported feature: Terragrunt",
    detail: TERRAGRUNT_REFUSAL,
  } as const;
  const findings = [{ kind: "refused", ...finding, file, line: 1 } as const];
  return { directory: posix.dirname(file), kind: "module", status: "refused", root: null, findings };
}

interface Verdict {
  readonly bundle: string;
  readonly findings: readonly Finding[];
}

/** Picks the smallest bundle with which the root fares as well as with the whole repository, and that can be packed. */
async function judge(
  root: Discovery["roots"][number],
  repository: string,
  dialect: Dialect,
  packing: (bundle: string) => string | null,
): Promise<Verdict> {
  const bundles = candidateBundles(root, repository);
  const widest = bundles.at(-1) ?? root.directory;
  const best = await inspectRoot(root, widest, dialect);
  let unpackable: Verdict | undefined;
  for (const bundle of bundles) {
    const findings = bundle === widest ? best : await inspectRoot(root, bundle, dialect);
    if (outline(findings) !== outline(best)) continue;
    const detail = packing(bundle);
    if (detail === null) return { bundle, findings };
    const refusal = { kind: "refused", code: "cannot_be_packed", summary: "It cannot be packed", detail } as const;
    unpackable ??= { bundle, findings: [refusal, ...findings] };
  }
  return unpackable ?? { bundle: widest, findings: best };
}

/** From the least that holds the local modules to the least that holds the repository too. */
function candidateBundles({ directory, needs }: Discovery["roots"][number], repository: string): string[] {
  const holds = (outer: string, inner: string): boolean => join(inner, sep).startsWith(join(outer, sep));
  // Nobody uploads the whole file system.
  const above = ancestors(directory).filter((each) => each !== dirname(each));
  const sufficient = above.filter((each) => needs.every((needed) => holds(each, needed)));
  const candidates = sufficient.length > 0 ? sufficient : above;
  return candidates.slice(
    0,
    Math.max(
      candidates.findIndex((each) => holds(each, repository)),
      0,
    ) + 1,
  );
}

/** Without file names, which depend on the bundle. */
function outline(findings: readonly Finding[]): string {
  return JSON.stringify(findings.map(({ kind, code, subject }) => [kind, code, subject?.start]));
}

/** The directory itself, then each one above it. */
function ancestors(directory: string): string[] {
  return directory === dirname(directory) ? [directory] : [directory, ...ancestors(dirname(directory))];
}

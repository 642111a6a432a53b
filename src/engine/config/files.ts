import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { describeLeftOutLink, leftOutLinkOn } from "../../base/left-out-link.js";
import { codeOf } from "../../base/thrown.js";
import { CodedError, diagnosticCodeOf } from "../../language/syntax/coded-error.js";
import { decodeSource } from "../../language/syntax/decode-source.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import type { DiagnosticCode } from "../../language/syntax/diagnostic-codes.js";
import type { SourceFile } from "../../language/syntax/source.js";
import { compareText } from "../../language/values/text.js";
import { conflicts, type Dialect } from "../dialect.js";

/** A path that cannot be used. The message is for the user, and shows no path of the machine. */
export class FileError extends CodedError {
  override readonly name = "FileError";

  constructor(message: string, { code = "unreadable_path", cause }: { code?: DiagnosticCode; cause?: unknown } = {}) {
    super(code, message, { cause });
  }
}

const CONFIGURATION = /^(.*)\.(tf|tofu)(\.json)?$/s;
const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "does not exist",
  ENOTDIR: "is not a directory",
  EISDIR: "is a directory",
  EACCES: "is not readable",
  ELOOP: "is a symbolic link that leads in a circle",
};

/** Reads the files of the bundle or of one module package, and nothing outside it. */
export class Package {
  /** Both are absolute and free of symbolic links. Files are named relative to `bundle`. */
  constructor(
    readonly directory: string,
    private readonly bundle: string,
  ) {}

  /** Follows symbolic links. */
  resolve(path: string): string {
    const real = this.holds(path) ? this.attempt(path, () => realpathSync.native(path)) : path;
    if (this.holds(real)) return real;
    const boundary =
      this.directory === this.bundle
        ? "the bundle. Upload a directory that holds it too, which the command does with --root DIR."
        : "the package of the module that names it.";
    throw new FileError(`"${this.nameOf(path)}" lies outside ${boundary}`);
  }

  /** The names of what is not a directory, sorted. */
  list(directory: string): string[] {
    return this.attempt(directory, () => readdirSync(directory, { withFileTypes: true }))
      .filter((entry) => !entry.isDirectory())
      .map(({ name }) => name)
      .sort(compareText);
  }

  read(path: string): SourceFile {
    const real = this.resolve(path);
    const name = this.nameOf(path);
    if (!this.attempt(path, () => statSync(real)).isFile()) throw new FileError(`"${name}" is not a regular file.`);
    return decodeFile(
      name,
      this.attempt(path, () => readFileSync(real)),
    );
  }

  nameOf(path: string): string {
    return relativePath(this.bundle, path);
  }

  private holds(path: string): boolean {
    const inner = relativePath(this.directory, path);
    return inner !== ".." && !inner.startsWith("../") && !isAbsolute(inner);
  }

  private attempt<T>(path: string, operation: () => T): T {
    try {
      return operation();
    } catch (cause) {
      const link = leftOutLinkOn(path);
      if (link) throw new FileError(describeLeftOutLink(this.nameOf(link)), { code: "link_left_out", cause });
      const code = String(codeOf(cause) ?? "unknown error");
      throw new FileError(`"${this.nameOf(path)}" ${REASONS[code] ?? `cannot be read (${code})`}.`, { cause });
    }
  }
}

/**
 * Reads a file that a person has saved. With CR line ends, the CLIs take all after the first `#` for one comment, and
 * plan without those resources or values. So a text that has no LF before its end has each CR read as one.
 */
export function decodeFile(name: string, bytes: Buffer): SourceFile {
  const file = decodeSource(name, bytes);
  return file.text.trimEnd().includes("\n") ? file : { ...file, text: file.text.replace(/\r(?!\n)/g, "\n") };
}

/** With forward slashes, and `.` for the directory itself. */
export function relativePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/") || ".";
}

export function fileErrorMessage(error: unknown): string {
  if (error instanceof FileError) return error.message;
  throw error;
}

/** Picks a directory's configuration files. A `.tofu` file that is read hides the `.tf` file of the same name and syntax. */
export function configurationFiles(
  directory: string,
  names: readonly string[],
  dialect: Dialect,
): { readonly ordinary: string[]; readonly overrides: string[] } {
  const present = new Set(names);
  const ordinary: string[] = [];
  const overrides: string[] = [];
  for (const name of names) {
    const [, stem, extension, syntax = ""] = CONFIGURATION.exec(name) ?? [];
    if (stem === undefined || name.startsWith(".")) continue;
    const isHidden = conflicts.readsTofuFiles[dialect]
      ? extension === "tf" && present.has(`${stem}.tofu${syntax}`)
      : extension === "tofu";
    if (isHidden) continue;
    (stem === "override" || stem.endsWith("_override") ? overrides : ordinary).push(join(directory, name));
  }
  return { ordinary, overrides };
}

/** For a message. */
export function extensionsOf(dialect: Dialect): string {
  return conflicts.readsTofuFiles[dialect] ? ".tf or .tofu" : ".tf";
}

/** The `.tofu` files that the dialect does not read, and that have no `.tf` file to stand in for them. */
export function unreadTofuFiles(names: readonly string[], dialect: Dialect): string[] {
  if (conflicts.readsTofuFiles[dialect]) return [];
  return names.filter((name) => {
    const [, stem, extension, syntax = ""] = CONFIGURATION.exec(name) ?? [];
    return extension === "tofu" && !name.startsWith(".") && !names.includes(`${stem}.tf${syntax}`);
  });
}

/** The error for a file that `Package.read` could not give. */
export function unreadableFile(summary: string, error: unknown): Diagnostic {
  return errorAt(undefined, diagnosticCodeOf(error, "unreadable_path"), summary, fileErrorMessage(error));
}

import { join } from "node:path";
import type { Body } from "../../language/syntax/ast.js";
import { appendDiagnostics, type Diagnostic, warningAt } from "../../language/syntax/diagnostic.js";
import { parseFile } from "../../language/syntax/parse.js";
import type { Dialect } from "../dialect.js";
import type { Module } from "./configuration.js";
import { configurationFiles, type Package, unreadableFile, unreadTofuFiles } from "./files.js";
import { decodeModule } from "./module.js";

export interface LoadedDirectory {
  readonly module: Module;
  readonly hasFiles: boolean;
  /** A file could not be read or parsed, so declarations may be missing. */
  readonly broken: boolean;
}

/** Throws `FileError` if the directory cannot be listed. */
export function loadDirectory(
  source: Package,
  directory: string,
  dialect: Dialect,
  diagnostics: Diagnostic[],
): LoadedDirectory {
  const names = source.list(directory);
  for (const name of unreadTofuFiles(names, dialect)) {
    const detail = `The dialect "${dialect}" reads no .tofu files, so "${source.nameOf(join(directory, name))}" has no effect.`;
    diagnostics.push(warningAt(undefined, "tofu_file_ignored", "File ignored", detail));
  }
  const syntaxErrors: Diagnostic[] = [];
  const parse = (path: string): Body | [] => {
    try {
      const parsed = parseFile(source.read(path));
      appendDiagnostics(syntaxErrors, parsed.diagnostics);
      return parsed.body;
    } catch (error) {
      syntaxErrors.push(unreadableFile("Unreadable configuration file", error));
      return [];
    }
  };
  const { ordinary, overrides } = configurationFiles(directory, names, dialect);
  const others: Diagnostic[] = [];
  const module = decodeModule(ordinary.flatMap(parse), overrides.flatMap(parse), dialect, others);
  appendDiagnostics(diagnostics, syntaxErrors);
  appendDiagnostics(
    diagnostics,
    others.filter((other) => !syntaxErrors.some((error) => followsFrom(other, error))),
  );
  return { module, hasFiles: ordinary.length + overrides.length > 0, broken: syntaxErrors.length > 0 };
}

/** What is said about an argument that did not parse is only noise. */
function followsFrom({ subject }: Diagnostic, { subject: cause }: Diagnostic): boolean {
  if (!subject || subject.file !== cause?.file) return false;
  return subject.start <= cause.end && cause.start <= subject.end + 1;
}

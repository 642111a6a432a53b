// Reads and checks the text of `plinth.yaml`. openapi/plinth-yaml.schema.json says the same for editors.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, posix, relative, sep } from "node:path";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { decodeFile } from "../../engine/config/files.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { isLeftover } from "../../sources/bundles/read.js";
import { CommandError } from "../command-error.js";
import type { Manifest, ManifestEntry } from "./manifest.js";

export const WORKSPACE_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,89}$/;
export const NAME_PATTERN = /^[A-Za-z0-9._*-]{1,90}$/;
export const ENTRY_KEYS = ["directory", "varFiles", "watch", "shareOutputsWith", "terraformWorkspace", "backendConfig"];

/** Every scalar is read as text, so that a workspace may be called `007` and a directory `1.10`. */
export function parseYaml(text: string, lineCounter?: LineCounter): Document {
  return parseDocument(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false, lineCounter });
}

/** Throws one CommandError that has a line for each mistake. */
export function parseManifest(path: string, bytes: Buffer): Manifest {
  const { text, malformed } = decodeFile(path, bytes);
  const reader = new ManifestReader(dirname(path), text);
  const workspaces = reader.read(malformed ?? false);
  if (reader.mistakes.length === 0) return { root: dirname(path), path, workspaces };
  const lines = reader.mistakes.sort((a, b) => a.line - b.line);
  throw new CommandError(lines.map(({ line, message }) => `${relative(".", path)}:${line}: ${message}`).join("\n"));
}

interface Text {
  readonly text: string;
  readonly line: number;
}

interface Field extends Text {
  readonly value: unknown;
}

class ManifestReader {
  readonly mistakes: { readonly line: number; readonly message: string }[] = [];
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    private readonly root: string,
    private readonly source: string,
  ) {
    this.document = parseYaml(source, this.lines);
  }

  read(malformed: boolean): ManifestEntry[] {
    // What follows a syntax error is mostly its echo.
    const [error] = [...this.document.errors, ...this.document.warnings];
    if (error) {
      const message = error.code === "MULTIPLE_DOCS" ? "The file has more than one document" : error.message;
      const { line } = this.lines.linePos(error.pos[0]);
      // Text that is copied from a web page brings these, and they cannot be seen.
      const hint = this.source.split("\n")[line - 1]?.includes("\u00A0") ? " The line has a no-break space." : "";
      return this.refuse(line, `This is not valid YAML. ${message}.${hint}`);
    }
    if (malformed) {
      return this.refuse(this.lines.linePos(this.source.indexOf("\uFFFD")).line, "This is not UTF-8. Save it as that.");
    }
    const top = this.fields({ text: "The file", line: 1, value: this.document.contents }, ["workspaces"]);
    const workspaces = top.get("workspaces");
    if (!workspaces) return [];
    return [...this.fields(workspaces).values()].flatMap((field) => this.entry(field));
  }

  private entry(field: Field): ManifestEntry[] {
    const { text: name, line } = field;
    if (!WORKSPACE_NAME.test(name)) {
      const rule = "up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit";
      this.refuse(line, `"${name}" is not a workspace's name, which has ${rule}.`);
    }
    const before = this.mistakes.length;
    const fields = this.fields(field, ENTRY_KEYS);
    if (!fields.has("directory") && this.mistakes.length === before) {
      this.refuse(line, `The workspace ${name} has no "directory".`);
    }
    const [directory] = this.scalar(fields.get("directory")).flatMap((item) => this.existing(item, ".", "directory"));
    if (directory === undefined) return [];
    const file = (item: Text): string[] => this.existing(item, directory, "file");
    return [
      {
        name,
        line,
        directory,
        varFiles: this.list(fields.get("varFiles")).flatMap(file),
        watch: this.list(fields.get("watch")).flatMap((item) => this.watched(item)),
        shareOutputsWith: this.list(fields.get("shareOutputsWith")).flatMap(({ text, line }) =>
          NAME_PATTERN.test(text) ? text : this.refuse(line, `"${text}" is not a workspace's name, or one with "*".`),
        ),
        terraformWorkspace: this.scalar(fields.get("terraformWorkspace")).flatMap(({ text, line }) =>
          text.length <= 200 ? text : this.refuse(line, '"terraformWorkspace" is longer than 200 characters.'),
        )[0],
        // Only a move reads these files, so they may be deleted after it.
        backendConfig: this.list(fields.get("backendConfig")).flatMap((item) =>
          item.text.includes("=") ? item.text : this.path(item, directory),
        ),
      },
    ];
  }

  /** A key without a value counts as an empty map or list. */
  private contentOf({ value }: Field): unknown {
    const node = isAlias(value) ? (value.resolve(this.document) ?? value) : value;
    return node === null || (isScalar(node) && !node.value) ? undefined : node;
  }

  private fields(parent: Field, known?: readonly string[]): Map<string, Field> {
    const fields = new Map<string, Field>();
    const node = this.contentOf(parent);
    const example = known ? `"${known[0]}: ..."` : "a workspace's name and a colon";
    const subject = parent.value === this.document.contents ? parent.text : `"${parent.text}"`;
    if (node !== undefined && !isMap(node)) {
      this.refuse(this.lineOf(node, parent), `${subject} must be a map, with lines such as ${example}.`);
    }
    for (const { key, value } of isMap(node) ? node.items : []) {
      const [text, line] = [String(key), this.lineOf(key, parent)];
      const first = fields.get(text);
      if (first) this.refuse(line, `"${text}" is already on line ${first.line}. Remove one.`);
      else if (!known || known.includes(text)) fields.set(text, { text, line, value });
      else this.refuse(line, `Unknown key "${text}".${didYouMean(text, known) || ` Expected: ${known.join(", ")}.`}`);
    }
    return fields;
  }

  private scalar(field: Field | undefined): Text[] {
    if (!field) return [];
    const node = this.contentOf(field);
    if (isScalar(node)) return [{ text: String(node.value), line: this.lineOf(field.value, field) }];
    if (isAlias(node)) return this.refuse(field.line, `There is no anchor for *${node.source}. Put a glob in quotes.`);
    return this.refuse(field.line, `"${field.text}" needs text here, not ${node ? "a list or a map" : "nothing"}.`);
  }

  private list(field: Field | undefined): Text[] {
    const node = field && this.contentOf(field);
    if (!field || node === undefined) return [];
    if (!isSeq(node)) return this.refuse(field.line, `"${field.text}" must be a list, such as [a, b].`);
    return node.items.flatMap((value) => this.scalar({ text: field.text, line: this.lineOf(value, field), value }));
  }

  /** The path in its normal form, still relative to `from`. */
  private path({ text, line }: Text, from: string): string[] {
    if (/[\\\p{Cc}]/u.test(text)) return this.refuse(line, `"${text}" must be one line, with forward slashes.`);
    if (/^(\/|[A-Za-z]:\/)/.test(text)) return this.refuse(line, `"${text}" must be a relative path.`);
    if (posix.join(from, text).split("/")[0] === "..") return this.refuse(line, `"${text}" is outside the repository.`);
    return [posix.normalize(text).replace(/\/$/, "")];
  }

  private watched(item: Text): string[] {
    if (!item.text.startsWith("!")) return this.path(item, ".");
    return this.refuse(item.line, `"${item.text}": "watch" only adds paths, and cannot leave any out.`);
  }

  private existing(item: Text, from: string, kind: "directory" | "file"): string[] {
    return this.path(item, from).flatMap((path) => {
      const shown = posix.join(from, path);
      let real: string;
      try {
        real = realpathSync(join(this.root, shown));
      } catch {
        const isFromTop = from !== "." && existsSync(join(this.root, path));
        const hint = isFromTop ? ` The path starts at the root module: write "${posix.relative(from, path)}".` : "";
        return this.refuse(item.line, `There is no ${kind} "${shown}".${hint}`);
      }
      if (relative(this.root, real).split(sep)[0] === "..") {
        return this.refuse(item.line, `"${shown}" leads outside the repository, through a link.`);
      }
      // A variable file is sent whatever else is left out, so a pull request could have `.git/config` and its token sent.
      const hidden = relative(this.root, real)
        .split(sep)
        .find((name) => isLeftover(name.toLowerCase()) || name.toLowerCase() === ".plinth");
      if (hidden !== undefined) return this.refuse(item.line, `"${shown}" is in ${hidden}, which is never sent.`);
      const fits = kind === "file" ? statSync(real).isFile() : statSync(real).isDirectory();
      return fits ? path : this.refuse(item.line, `"${shown}" is not a ${kind}.`);
    });
  }

  private lineOf(node: unknown, around: Text): number {
    return isNode(node) && node.range ? this.lines.linePos(node.range[0]).line : around.line;
  }

  private refuse(line: number, message: string): [] {
    this.mistakes.push({ line, message });
    return [];
  }
}

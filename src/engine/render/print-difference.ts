import { quoteText } from "../../language/values/text.js";
import type { Difference, Edit, MappingStyle, NestedDifference, Texts } from "./difference.js";
import { counted, type Line, textLine } from "./lines.js";

const EDIT_SYMBOLS: Readonly<Record<Edit, string>> = { same: "", create: "+", delete: "-", update: "~" };

/** Shown even when unchanged, because they tell a reader which object this is. */
const IDENTIFYING = new Set(["id", "name", "tags"]);

/** One very long key must not pad every other line to its length. */
const MAX_LABEL_WIDTH = 120;

const BARE_NAME = /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u;

type Of<Kind> = Extract<Difference, { kind: Kind }>;

interface Options {
  readonly depth: number;
  readonly showUnchanged: boolean;
}

/** Adds lines to a list. A value is written from the end of the last line, which its caller has begun. */
export class DifferencePrinter {
  constructor(private readonly lines: Line[]) {}

  begin(depth: number, symbol: string, text: string): void {
    this.lines.push({ depth, symbol, text });
  }

  private append(text: string): void {
    const last = this.lines.at(-1);
    if (last !== undefined) last.text += text;
  }

  private attach(texts: Texts | undefined): void {
    const last = this.lines.at(-1);
    if (last !== undefined && texts !== undefined) last.texts = texts;
  }

  /** `name = value`. With `toNull`, a removal ends in `-> null`. */
  assignment(label: string, difference: Difference, options: Options, toNull: boolean): void {
    this.notice(difference, options.depth);
    this.begin(options.depth, EDIT_SYMBOLS[difference.edit], `${label} = `);
    this.value(difference, options, toNull && difference.edit === "delete" ? " -> null" : "");
  }

  private notice(difference: Difference, depth: number): void {
    if (difference.kind === "sensitive" && difference.notice !== undefined) this.begin(depth, "#", difference.notice);
  }

  value(difference: Difference, options: Options, suffix = ""): void {
    const comment = difference.forcesReplacement ? " # forces replacement" : "";
    const inner = { ...options, depth: options.depth + 1 };
    const enclose = (open: string, close: string, isEmpty: boolean, body: () => void): void => {
      if (isEmpty) {
        this.append(open + close + suffix + comment);
        return;
      }
      this.append(open + comment);
      body();
      this.begin(options.depth, "", close + suffix);
    };
    switch (difference.kind) {
      case "text":
        this.append(difference.text + suffix + comment);
        break;
      case "unknown":
        this.append(`(known after apply)${suffix}${comment}`);
        break;
      case "sensitive":
        this.append(`(sensitive value)${suffix}${comment}`);
        break;
      case "transition":
        this.value(difference.from, options, " -> ");
        this.value(difference.to, options, suffix);
        this.append(comment);
        break;
      case "lines":
        this.attach(difference.texts);
        enclose(difference.remark ? `<<-EOT # ${difference.remark}` : "<<-EOT", "EOT", false, () => {
          for (const { edit, text } of difference.lines) this.begin(inner.depth, EDIT_SYMBOLS[edit], text);
        });
        break;
      case "json":
        this.attach(difference.texts);
        this.json(difference, options, suffix, comment);
        break;
      case "sequence":
        enclose("[", "]", difference.elements.length === 0, () => this.elements(difference, inner));
        break;
      case "mapping":
        enclose("{", "}", difference.entries.size === 0, () =>
          this.entries(difference.entries, difference.style, inner),
        );
        break;
      case "block":
        enclose("{", "}", difference.attributes.size + difference.blocks.length === 0, () => {
          this.entries(difference.attributes, "attributes", inner);
          this.blocks(difference, inner);
        });
        break;
    }
  }

  private json({ edit, inner }: Of<"json">, options: Options, suffix: string, comment: string): void {
    const layoutOnly = edit === "update" && inner.edit === "same";
    const remark = layoutOnly ? ` # whitespace changes${comment === "" ? "" : " force replacement"}` : comment;
    if (
      (inner.kind === "sequence" && inner.elements.length === 0) ||
      (inner.kind === "mapping" && inner.entries.size === 0)
    ) {
      this.append(`jsonencode(${inner.kind === "sequence" ? "[]" : "{}"})${suffix}${remark}`);
      return;
    }
    this.append(`jsonencode(${remark}`);
    this.begin(options.depth + 1, inner.edit === "update" ? "~" : "", "");
    this.value(inner, { depth: options.depth + 1, showUnchanged: options.showUnchanged || layoutOnly });
    this.begin(options.depth, "", `)${suffix}`);
  }

  private hidden(count: number, noun: string, depth: number): void {
    if (count === 0) return;
    this.lines.push({ depth, symbol: "", text: `# (${counted(count, `unchanged ${noun}`)} hidden)`, isRemark: true });
  }

  /** A list keeps one unchanged element on each side of a change; a set keeps none. */
  private elements({ elements, ordered }: Of<"sequence">, options: Options): void {
    const changes = (index: number): boolean => (elements[index]?.edit ?? "same") !== "same";
    let skipped = 0;
    for (const [index, element] of elements.entries()) {
      const isContext = ordered && (changes(index - 1) || changes(index + 1));
      if (!changes(index) && !isContext && !options.showUnchanged && !element.forcesReplacement) {
        skipped++;
        continue;
      }
      if (ordered) {
        this.hidden(skipped, "element", options.depth);
        skipped = 0;
      }
      this.notice(element, options.depth);
      this.begin(options.depth, EDIT_SYMBOLS[element.edit], "");
      this.value(element, { ...options, showUnchanged: options.showUnchanged || element.edit === "same" }, ",");
    }
    this.hidden(skipped, "element", options.depth);
  }

  private entries(entries: ReadonlyMap<string, Difference>, style: MappingStyle, options: Options): void {
    const labelOf = (key: string): string => (style !== "map" && BARE_NAME.test(key) ? key : quoteText(key));
    let width = 0;
    for (const key of entries.keys()) width = Math.max(width, labelOf(key).length);
    let skipped = 0;
    for (const [key, entry] of entries) {
      const showUnchanged = options.showUnchanged || (style !== "map" && IDENTIFYING.has(key));
      if (entry.edit === "same" && !showUnchanged && !entry.forcesReplacement) skipped++;
      else {
        this.assignment(
          labelOf(key).padEnd(Math.min(width, MAX_LABEL_WIDTH)),
          entry,
          { ...options, showUnchanged },
          style !== "object",
        );
      }
    }
    this.hidden(skipped, style === "map" ? "element" : "attribute", options.depth);
  }

  /** An empty line sets the blocks of each name apart from what comes before them. */
  private blocks({ attributes, blocks }: Of<"block">, options: Options): void {
    const shown = blocks.filter(({ difference }) => options.showUnchanged || difference.edit !== "same");
    for (const [index, block] of shown.entries()) {
      const startsGroup = index === 0 ? attributes.size > 0 : shown[index - 1]?.name !== block.name;
      if (startsGroup) this.lines.push(textLine(""));
      this.block(block, options);
    }
    if (shown.length === blocks.length) return;
    this.lines.push(textLine(""));
    this.hidden(blocks.length - shown.length, "block", options.depth);
  }

  private block({ name, label, difference }: NestedDifference, options: Options): void {
    this.notice(difference, options.depth);
    this.begin(
      options.depth,
      EDIT_SYMBOLS[difference.edit],
      label === undefined ? `${name} ` : `${name} ${quoteText(label)} `,
    );
    if (difference.kind !== "sensitive") {
      this.value(difference, options);
      return;
    }
    this.append(difference.forcesReplacement ? "{ # forces replacement" : "{");
    this.begin(options.depth + 1, "#", "Part of this block is or was sensitive, so none of it is shown.");
    this.begin(options.depth, "", "}");
  }
}

// Has OpenTofu evaluate many expressions at once, as arguments of resources. The answers come from its saved plan,
// which unlike any of its JSON keeps the types and refinements of unknown values.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { openPromise } from "yauzl";
import type { DiagnosticDocument } from "../../../src/language/syntax/diagnostic-document.js";
import { markPaths, sensitiveMark } from "../../../src/language/values/marks.js";
import { attributeStep, indexStep, keyStep, type PathStep } from "../../../src/language/values/path.js";
import { types } from "../../../src/language/values/type.js";
import { isMapping } from "../../../src/language/values/value.js";
import { valueAtPath } from "../../../src/language/values/walk.js";
import { decodeValue } from "../../../src/providers/plugin/decode-value.js";
import { Message } from "../../../src/providers/plugin/protobuf.js";
import { type Finished, run } from "../../../test/support/process.js";
import { writeFiles } from "../../../test/support/temporary.js";
import { referenceEnvironment, tool } from "../../../test/support/toolchain.js";
import { describe, FAILURES, type Outcome } from "./outcome.js";

/** OpenTofu parses a file again for each error in it, so files are kept short. */
const PER_FILE = 25;
const FIRST_LINE = 3;

const RESOURCE = types.object(
  Object.entries({ id: types.string, input: types.dynamic, output: types.dynamic, triggers_replace: types.dynamic }),
);

export class Reference {
  private constructor(private readonly directory: string) {}

  /** The directory must hold the fixture. */
  static async open(directory: string): Promise<Reference> {
    const reference = new Reference(directory);
    const { code, stderr } = await reference.tofu("apply", "-auto-approve", "-state=applied.tfstate");
    if (code !== 0) throw new Error(`The fixture could not be applied:\n${stderr}`);
    return reference;
  }

  async outcomes(expressions: readonly string[]): Promise<Outcome[]> {
    const planned = await this.evaluate([...new Set(expressions)], "empty.tfstate", new Map());
    const valid = [...planned].filter(([, result]) => !FAILURES.includes(result)).map(([text]) => text);
    const applied = await this.evaluate(
      valid.filter((text) => text.includes("local.later")),
      "applied.tfstate",
      new Map(valid.map((text) => [text, planned.get(text) ?? "crash"])),
    );
    return expressions.map((text) => ({ planned: planned.get(text) ?? "crash", applied: applied.get(text) }));
  }

  /** Sets aside the expressions that errors point at, or else halves the batch, until the rest can be planned. */
  private async evaluate(batch: string[], state: string, results: Map<string, string>): Promise<Map<string, string>> {
    if (batch.length === 0) return results;
    this.writeBatch(batch);
    const { code, stdout } = await this.tofu("plan", "-json", "-refresh=false", `-state=${state}`, "-out=saved");
    if (code === 0) {
      for (const [index, result] of await readPlan(join(this.directory, "saved")))
        results.set(batch[index] ?? "", result);
      return results;
    }
    const blamed = new Map(errorsIn(stdout).map(([index, failure]) => [batch[index] ?? "", failure]));
    for (const [text, failure] of blamed) results.set(text, failure);
    if (blamed.size > 0)
      return this.evaluate(
        batch.filter((text) => !blamed.has(text)),
        state,
        results,
      );
    if (batch.length === 1) return results.set(batch[0] ?? "", "crash");
    await this.evaluate(batch.slice(0, batch.length >> 1), state, results);
    return this.evaluate(batch.slice(batch.length >> 1), state, results);
  }

  private writeBatch(batch: readonly string[]): void {
    for (const name of readdirSync(this.directory)) if (/^from\d/.test(name)) rmSync(join(this.directory, name));
    for (let first = 0; first < batch.length; first += PER_FILE) {
      const items = batch.slice(first, first + PER_FILE).map((text, i) => `${first + i} = (${text})\n`);
      const resource = `resource "terraform_data" "from${first}" {\ntriggers_replace = {\n${items.join("")}}\n}\n`;
      writeFiles(this.directory, { [`from${first}.tf`]: resource });
    }
  }

  private tofu(...args: string[]): Promise<Finished> {
    const env = { ...process.env, ...referenceEnvironment(), HOME: this.directory };
    return run(tool("tofu"), args, { cwd: this.directory, env });
  }
}

// The second arises when a set with unknown elements is converted to a list and keeps its element type by mistake.
const OWN_FAULT = /panic in function implementation|required, but received/;

function errorsIn(stdout: string): [index: number, failure: string][] {
  return stdout.split("\n").flatMap((line): [number, string][] => {
    const diagnostic: DiagnosticDocument | undefined = line.startsWith("{") ? JSON.parse(line).diagnostic : undefined;
    const range = diagnostic?.severity === "error" ? diagnostic.range : undefined;
    const first = range?.filename.match(/^from(\d+)\.tf$/)?.[1];
    if (range === undefined || first === undefined || range.start.line < FIRST_LINE) return [];
    return [[Number(first) + range.start.line - FIRST_LINE, OWN_FAULT.test(line) ? "fault" : "error"]];
  });
}

const FIELD = { resourceChanges: 3, change: 9, values: 2, msgpack: 1, sensitiveAfter: 4, steps: 1, name: 1, key: 2 };

async function readPlan(path: string): Promise<[number, string][]> {
  const zip = await openPromise(path);
  let plan: Buffer = Buffer.alloc(0);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName === "tfplan") plan = await buffer(await zip.openReadStreamPromise(entry));
  }
  return new Message(plan).messages(FIELD.resourceChanges).flatMap((resource) => {
    const change = resource.message(FIELD.change);
    const secrets = change.messages(FIELD.sensitiveAfter).map((steps) => steps.messages(FIELD.steps).map(readStep));
    const after = markPaths(
      decodeValue(change.message(FIELD.values).bytes(FIELD.msgpack), RESOURCE),
      secrets,
      sensitiveMark,
    );
    const results = valueAtPath(after, [attributeStep("triggers_replace")]);
    if (results === undefined || !isMapping(results)) return [];
    return Array.from(results.entries, ([index, value]): [number, string] => [Number(index), describe(value)]);
  });
}

function readStep(step: Message): PathStep {
  if (!step.has(FIELD.key)) return attributeStep(step.string(FIELD.name));
  const bytes = step.message(FIELD.key).bytes(FIELD.msgpack);
  const marker = bytes.readUInt8();
  const isText = (marker >= 0xa0 && marker <= 0xbf) || marker >= 0xd9;
  const key = decodeValue(bytes, isText ? types.string : types.number);
  return key.kind === "string" ? keyStep(key.value) : indexStep(Number(key.kind === "number" && key.value));
}

// Compares the evaluator with OpenTofu on random expressions. See docs/testing.md.

import { readFileSync } from "node:fs";
import { setPriority } from "node:os";
import { parseArgs } from "node:util";
import { temporaryDirectory } from "../../../test/support/temporary.js";
import { isCorrected } from "./corrections.js";
import { fixtureFiles, LATER } from "./fixture.js";
import { inventExpression } from "./invent.js";
import { ourEvaluator } from "./ours.js";
import { FAILURES, type Outcome } from "./outcome.js";
import { Reference } from "./reference.js";
import { partsOf } from "./shrink.js";

const BATCH = 1000;
const RETRIES = 50;
const SHOWN_LENGTH = 400;

const { values: flags } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    count: { type: "string", default: "20000" },
    file: { type: "string" },
  },
});

setPriority(19);
const directory = temporaryDirectory(fixtureFiles());
const reference = await Reference.open(directory);
const ours = ourEvaluator(directory);
const tally = { passed: 0, failed: 0, excused: 0, errors: 0, unknown: 0, sensitive: 0 };

interface Comparison {
  readonly text: string;
  readonly wanted: Outcome;
  readonly got: Outcome;
  readonly verdict: "passed" | "failed" | "excused";
}

function judge(text: string, wanted: Outcome): Comparison {
  const got = ours(text);
  const differs = (phase: keyof Outcome): boolean => wanted[phase]?.replace(/^fault$/, "error") !== got[phase];
  const phase = (["planned", "applied"] as const).find(differs);
  if (phase === undefined) return { text, wanted, got, verdict: "passed" };
  const excused = (wanted[phase] === "fault" || wanted[phase] === "crash") && !got.planned.startsWith("crash");
  return { text, wanted, got, verdict: excused ? "excused" : "failed" };
}

/** OpenTofu cannot save a plan that holds an infinity, but it can write one as YAML. */
function savable(text: string): string {
  const { planned, applied } = ours(text);
  return /(?:^|[ [(])[+-]Inf\b/m.test(`${planned}\n${applied}`) ? `yamlencode(${text})` : text;
}

async function compare(given: readonly string[]): Promise<Comparison[]> {
  const texts = given.map(savable);
  return (await reference.outcomes(texts)).map((wanted, index) => judge(texts[index] ?? "", wanted));
}

/** Replaces each disagreement with its shortest part that disagrees. That may be a fault which `try` was hiding. */
async function shrunk(comparisons: readonly Comparison[]): Promise<Comparison[]> {
  const parts = comparisons.map(({ text, verdict }) => (verdict === "failed" ? partsOf(text) : []));
  const compared = await compare(parts.flat());
  const disagrees = ({ verdict }: Comparison): boolean => verdict !== "passed";
  return comparisons.map((whole, i) => compared.splice(0, parts[i]?.length).find(disagrees) ?? whole);
}

/** Excuses a disagreement that a later release has corrected, or that comes from one of two faults which show only in further runs. */
async function reconsidered(comparison: Comparison): Promise<Comparison> {
  const { text, wanted, verdict } = comparison;
  if (verdict !== "failed") return comparison;
  const excuse = (planned: string): Comparison => ({ ...comparison, wanted: { planned }, verdict: "excused" });

  if (isCorrected(text, wanted, ours)) return excuse("corrected since");

  // It compares the attributes of two objects in random order, and stops at an unknown one or a difference.
  const copies = await compare(Array.from({ length: RETRIES }, (_, spaces) => text + " ".repeat(spaces)));
  if (copies.some((copy) => copy.verdict === "passed")) return excuse("varies");

  // The mistyped set of reference.ts can also clash with its neighbours in a collection.
  if (wanted.planned !== "error" || !/^to(?:list|set|map)\(.*toset\(/.test(text)) return comparison;
  const [known] = await compare([text.replaceAll("local.later", LATER)]);
  const isValid = known?.verdict === "passed" && !FAILURES.includes(known.wanted.planned);
  return isValid ? excuse("refused only while unknown") : comparison;
}

function report({ text, wanted, got, verdict }: Comparison): void {
  const phase = wanted.planned === got.planned ? "applied" : "planned";
  const [theirs, own] = [wanted, got].map((outcome) => outcome[phase]?.slice(0, SHOWN_LENGTH));
  if (verdict === "excused") console.log(`LEFT OUT (${theirs}) ${text}`);
  else console.log(`FAIL ${text}\n  ${phase} by OpenTofu: ${theirs}\n  ${phase} by Plinth:   ${own}`);
}

const expressions =
  flags.file === undefined
    ? Array.from({ length: Number(flags.count) }, (_, index) => inventExpression(Number(flags.from) + index))
    : readFileSync(flags.file, "utf8").split("\n").filter(Boolean);

for (let start = 0; start < expressions.length; start += BATCH) {
  for (const first of await shrunk(await compare(expressions.slice(start, start + BATCH)))) {
    const comparison = await reconsidered(first);
    const { wanted, verdict } = comparison;
    tally[verdict]++;
    tally.errors += Number(FAILURES.includes(wanted.applied ?? wanted.planned));
    tally.unknown += Number(wanted.planned.includes("unknown("));
    tally.sensitive += Number(wanted.planned.includes("sensitive("));
    if (verdict !== "passed") report(comparison);
  }
}

console.log(`Of ${expressions.length} expressions, ${new Set(expressions).size} are distinct.`);
console.log(`${tally.errors} are errors, ${tally.unknown} have unknown parts and ${tally.sensitive} sensitive ones.`);
console.log(
  `${tally.excused} were left out because OpenTofu crashes, reports a bug of its own, answers at random, or has been corrected since.`,
);
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exit(tally.failed > 0 ? 1 : 0);

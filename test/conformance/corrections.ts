// A later release may correct what a recording shows. The recording stays as the reference gave it, and
// `NAME.corrected.json` beside it says what is right since which release. See docs/testing.md.
import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Digest } from "./digest.js";
import type { ExpressionResult } from "./expressions.js";

export interface Recording {
  readonly steps?: readonly Digest[];
  readonly expressions?: readonly (ExpressionResult & { readonly expression: string })[];
}

type Correction = ExpressionResult & { readonly expression: string; readonly since: string };

/** As the reference gave it. */
export function readRecorded(path: string): Recording {
  return JSON.parse(readFileSync(path, "utf8"));
}

/** What Plinth must give. Throws if a correction corrects nothing, as it will once a newer reference is recorded. */
export function readCorrected(path: string): Recording {
  const recording = readRecorded(path);
  const correctionsPath = path.replace(/json$/, "corrected.json");
  if (!existsSync(correctionsPath)) return recording;
  const corrections: readonly Correction[] = JSON.parse(readFileSync(correctionsPath, "utf8"));
  const expressions = [...(recording.expressions ?? [])];
  for (const { since, ...corrected } of corrections) {
    const index = expressions.findIndex(({ expression }) => expression === corrected.expression);
    if (!since || index < 0 || isDeepStrictEqual(expressions[index], corrected)) {
      throw new Error(`${correctionsPath}: ${corrected.expression} must name a release, and differ from its recording`);
    }
    expressions[index] = corrected;
  }
  return { ...recording, expressions };
}

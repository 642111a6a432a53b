// Builds an expectation from several recordings, and compares a result with it.
import { isDeepStrictEqual } from "node:util";
import type { Digest, ErrorPlace } from "./digest.js";

const DAY_MILLISECONDS = 86_400_000;

/** What the samples share. A value that differs between them becomes `{"$varies": its kind}`. */
export function common<T>(samples: readonly T[], ignore: readonly string[] = []): T {
  return merge(samples, ignore, "") as T;
}

export function differences(expected: unknown, actual: unknown, path = ""): string[] {
  const mismatch = (): string[] => [`${path}: expected ${show(expected)}, got ${show(actual)}`];
  if (!isContainer(expected)) return isDeepStrictEqual(expected, actual) ? [] : mismatch();
  if (expected.$varies) return kindOf(actual) === expected.$varies ? [] : mismatch();
  if (!isContainer(actual) || kindOf(expected) !== kindOf(actual)) return mismatch();
  if (Array.isArray(expected) && expected.length !== actual.length) return mismatch();
  const keys = new Set([...Object.keys(expected), ...Object.keys(actual)]);
  return [...keys].flatMap((key) => differences(expected[key], actual[key], `${path}.${key}`));
}

/** Every expected error needs an error on one of its lines. Wording is free, and more errors are welcome. */
export function stepDifferences(
  { errors: wanted = [], ...expected }: Digest,
  { errors: found = [], ...actual }: Digest,
): string[] {
  if (wanted.length === 0 && found.length > 0) return [`unexpected errors at ${show(found)}`];
  const missing = wanted.filter((place) => !found.some((error) => overlaps(place, error)));
  return [
    ...missing.map((place) => `no error at ${show(place)}, got ${show(found)}`),
    ...differences(expected, actual),
  ];
}

function overlaps({ file, line = 0, endLine = line }: ErrorPlace, error: ErrorPlace): boolean {
  return !file || (error.file === file && (error.line ?? 0) <= endLine && (error.endLine ?? 0) >= line);
}

function merge(samples: readonly unknown[], ignore: readonly string[], path: string): unknown {
  const [first] = samples;
  const varies = { $varies: kindOf(first) };
  if (ignore.some((pattern) => new RegExp(pattern).test(path))) return varies;
  if (!samples.every((sample) => isDeepStrictEqual(shapeOf(sample), shapeOf(first)))) {
    throw new Error(`The recordings differ in shape at ${path}: make the case deterministic.`);
  }
  if (!isContainer(first)) {
    return !isNow(first) && samples.every((sample) => isDeepStrictEqual(sample, first)) ? first : varies;
  }
  const containers = samples.filter(isContainer);
  const member = (key: string): unknown =>
    merge(
      containers.map((sample) => sample[key]),
      ignore,
      `${path}.${key}`,
    );
  const keys = Object.keys(first);
  return Array.isArray(first) ? keys.map(member) : Object.fromEntries(keys.map((key) => [key, member(key)]));
}

function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return typeof value === "object" && "$number" in value ? "number" : typeof value;
}

function shapeOf(value: unknown): string[] {
  return [kindOf(value), ...(isContainer(value) ? Object.keys(value) : [])];
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return kindOf(value) === "object" || kindOf(value) === "array";
}

/** Two recordings can fall in the same second, so a recent timestamp always varies. */
function isNow(value: unknown): boolean {
  if (typeof value !== "string" || !/^\d{4}-\d\d-\d\dT/.test(value)) return false;
  return Math.abs(Date.parse(value) - Date.now()) < DAY_MILLISECONDS;
}

function show(value: unknown): string {
  return value === undefined ? "nothing" : JSON.stringify(value).slice(0, 160);
}

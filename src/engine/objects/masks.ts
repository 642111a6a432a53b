/**
 * Carries the `masked` mark through a provider, which is sent values without marks and answers without any.
 *
 *     resource "aws_instance" "web" { tags = { Token = var.token } }
 *
 * If `var.token` is masked, so is `tags.Token` in the provider's answer, because the configuration has the mark there.
 * So is `tags_all.Token`, because it repeats the text. And both stay masked in later plans for as long as they keep
 * their value, even if the configuration no longer sets them.
 */
import { rawEqualsIgnoringMarks } from "../../language/values/equality.js";
import {
  containsMark,
  isConfidential,
  isMasked,
  markPaths,
  maskedMark,
  pathsWithMark,
  withMarks,
} from "../../language/values/marks.js";
import { attributeStep, type Path, stepSelector } from "../../language/values/path.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";
import { childAt, mapChildren, valueAtPath } from "../../language/values/walk.js";
import { maskCredentials, REMOTE_STATE_TYPE } from "../../providers/builtin/remote-state/credentials.js";
import { DATA_TYPE } from "../../providers/builtin/terraform-data.js";
import { copiedPaths, STORE_INPUT, STORE_OUTPUT, STORE_SENSITIVE_OUTPUT } from "../state/masking.js";
import { distinctiveTexts, secretFinder } from "../state/secret-texts.js";

/** Every string in the value. */
export function* stringsIn(value: Value): Generator<string> {
  if (value.kind === "string") yield value.value;
  else for (const child of childrenOf(value)) yield* stringsIn(child);
}

export function* maskedStrings(value: Value): Generator<string> {
  if (isMasked(value.marks)) yield* stringsIn(value);
  else if (containsMark(value, "masked")) for (const child of childrenOf(value)) yield* maskedStrings(child);
}

function* unmaskedStrings(value: Value): Generator<string> {
  if (isMasked(value.marks)) return;
  if (value.kind === "string") yield value.value;
  else for (const child of childrenOf(value)) yield* unmaskedStrings(child);
}

function childrenOf(value: Value): Iterable<Value> {
  if (isSequence(value)) return value.elements;
  return isMapping(value) ? value.entries.values() : [];
}

/** Masks each string that `isSecret` picks, and each map that has such a string as a key. */
export function maskStrings(value: Value, isSecret: (text: string) => boolean): Value {
  if (isMasked(value.marks)) return value;
  const secret =
    value.kind === "string" ? isSecret(value.value) : value.kind === "map" && [...value.entries.keys()].some(isSecret);
  return secret ? withMarks(value, maskedMark) : mapChildren(value, (child) => maskStrings(child, isSecret));
}

/** A provider may repeat a secret inside JSON or base64, as a policy document or `content_base64` does. */
function copyFinder(secrets: readonly string[]): (text: string) => boolean {
  return secretFinder([...secrets, ...distinctiveTexts(secrets)]);
}

/** Masks what a provider gave for `config`. `prior` is the object as it was before, with its marks. */
export function maskAnswer(type: string, answer: Value, config: Value, prior?: Value): Value {
  if (type === REMOTE_STATE_TYPE) return maskRemoteState(answer, config);
  const configured = pathsWithMark(config, "masked");
  const { kept, secrets } = prior ? inheritedMasks(answer, config, prior) : { kept: [], secrets: [] };
  if (type === DATA_TYPE) {
    // It copies `input` to `output` and drops the sensitive marks, so the copy of those is masked too.
    const own = configured.concat(kept.filter(([first]) => first && stepSelector(first) !== "output"));
    // A `store` block does the same, and its own input is null in the answer.
    if (storesSecret(answer, config, prior)) own.push(STORE_OUTPUT);
    return markPaths(
      answer,
      own.concat(copiedPaths({ type }, own.concat(pathsWithMark(answer, "sensitive")))),
      maskedMark,
    );
  }
  if (configured.length + kept.length + secrets.length === 0) return answer;
  const quotes = copyFinder([...maskedStrings(config), ...secrets]);
  const stated = new Set(unmaskedStrings(config));
  const masked = markPaths(answer, configured.concat(kept), maskedMark);
  return maskStrings(masked, (text) => !stated.has(text) && quotes(text));
}

/** Without `sensitive`, a `version` that stays moves the old copy to `output`, whatever the input is by then. */
function storesSecret(answer: Value, config: Value, prior: Value | undefined): boolean {
  const given = valueAtPath(config, STORE_INPUT);
  if (given && isConfidential(given)) return true;
  const old = prior && valueAtPath(prior, STORE_SENSITIVE_OUTPUT);
  if (!old || old.kind === "null") return false;
  return isSame(old, valueAtPath(answer, STORE_OUTPUT)) && !isSame(old, given);
}

function maskRemoteState(answer: Value, config: Value): Value {
  const credentials = pathsWithMark(maskCredentials(childAt(config, "config") ?? config), "masked");
  const configured = pathsWithMark(config, "masked");
  const paths = configured.concat(credentials.map((path) => [attributeStep("config"), ...path]));
  const defaults = childAt(config, "defaults");
  const outputs = childAt(answer, "outputs");
  if (defaults && outputs && isMapping(defaults) && containsMark(config, "masked")) {
    // An output that the state lacks is a copy of its default.
    for (const name of defaults.entries.keys()) {
      const given = valueAtPath(config, [attributeStep("defaults"), attributeStep(name)]);
      const used = given && containsMark(given, "masked") && isSame(given, childAt(outputs, name));
      if (used) paths.push([attributeStep("outputs"), attributeStep(name)]);
    }
  }
  return markPaths(answer, paths, maskedMark);
}

/**
 * The prior object's masks that still hold, and the texts that were masked. A value that the configuration now states
 * without a mask is no secret any more, and neither are the provider's copies of it.
 */
function inheritedMasks(answer: Value, config: Value, prior: Value): { kept: Path[]; secrets: string[] } {
  const masked = pathsWithMark(prior, "masked").flatMap((path) => {
    const was = valueAtPath(prior, path);
    if (was === undefined || was.kind === "null") return [];
    const stated = valueAtPath(config, path);
    return [{ path, was, released: stated !== undefined && !containsMark(stated, "masked") && isSame(was, stated) }];
  });
  if (masked.length === 0) return { kept: [], secrets: [] };
  const quotesReleased = copyFinder(masked.flatMap(({ was, released }) => (released ? [...stringsIn(was)] : [])));
  const held = masked.filter(({ was, released }) => !released && !(was.kind === "string" && quotesReleased(was.value)));
  return {
    kept: held.filter(({ path, was }) => isSame(was, valueAtPath(answer, path))).map(({ path }) => path),
    secrets: held.flatMap(({ was }) => [...stringsIn(was)]),
  };
}

function isSame(a: Value, b: Value | undefined): boolean {
  return b !== undefined && rawEqualsIgnoringMarks(a, b);
}

/** Masks an object that was read again: where it was masked before, and wherever those texts are now. */
export function maskLike(before: Value, now: Value): Value {
  if (!containsMark(before, "masked")) return now;
  const quotes = copyFinder([...maskedStrings(before)]);
  const known = new Set(unmaskedStrings(before));
  const masked = markPaths(now, pathsWithMark(before, "masked"), maskedMark);
  return maskStrings(masked, (text) => !known.has(text) && quotes(text));
}

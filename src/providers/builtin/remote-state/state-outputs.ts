import { isJsonObject, type Json, JsonNumber, JsonSyntaxError, parseJson } from "../../../language/values/json.js";
import { typeFromJson, valueFromJson } from "../../../language/values/json-value.js";
import { maskedMark, withMarks } from "../../../language/values/marks.js";
import { ValueError } from "../../../language/values/path.js";
import type { Value } from "../../../language/values/value.js";
import {
  asEncryptedState,
  DecryptionError,
  decryptState,
  type EncryptedState,
  type StateKeys,
} from "../../backends/encrypted-state.js";
import { type RemoteState, type StateHeader, unreadableState } from "./backend.js";

const LARGEST_STATE = 256 * 1024 * 1024;

/** Makes something of a download. Undefined stands for no state. */
export type StateReader<Result> = (file: AsyncIterable<Uint8Array>) => Promise<Result | undefined>;

/** Undefined if the file is empty. */
export async function readStateBytes(file: AsyncIterable<Uint8Array>): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of file) {
    size += chunk.length;
    if (size > LARGEST_STATE) throw unreadableState("The state is larger than 256 MiB.", "unsupported_remote_state");
    chunks.push(chunk);
  }
  return size === 0 ? undefined : Buffer.concat(chunks, size);
}

/**
 * The outputs in a state file, or undefined if the file is empty. The CLIs drop the mark of a sensitive one, and
 * configurations that pass it on in a plain output rely on that. So it is masked instead.
 */
export async function readStateOutputs(
  file: AsyncIterable<Uint8Array>,
): Promise<RemoteState | EncryptedState | undefined> {
  const bytes = await readStateBytes(file);
  return bytes && (asEncryptedState(bytes) ?? parseState(bytes));
}

export async function decryptOutputs(
  state: EncryptedState,
  keys: StateKeys = { passphrases: [] },
): Promise<RemoteState> {
  try {
    return parseState(await decryptState(state, keys));
  } catch (error) {
    if (!(error instanceof DecryptionError)) throw error;
    const remedy =
      error.reason === "no passphrase" ? ` Give it in an "encryption" block, or in the run's TF_ENCRYPTION.` : "";
    throw unreadableState(
      error.message + remedy,
      error.reason === "unsupported" ? "unsupported_remote_state" : undefined,
    );
  }
}

function parseState(bytes: Buffer): RemoteState {
  try {
    const state = parseJson(bytes.toString());
    return { outputs: outputsOf(state), header: headerOf(state) };
  } catch (error) {
    if (error instanceof JsonSyntaxError) throw unreadableState(`The state is not valid JSON: ${error.message}.`);
    if (error instanceof ValueError) throw unreadableState(`An output in the state is invalid: ${error.reason}.`);
    throw error;
  }
}

function headerOf(state: Json): StateHeader | undefined {
  const [lineage, serial] = isJsonObject(state) ? [state.get("lineage"), state.get("serial")] : [];
  const isWhole = typeof lineage === "string" && lineage !== "" && serial instanceof JsonNumber;
  return isWhole ? { lineage, serial: Number(serial.text) } : undefined;
}

function outputsOf(state: Json): Map<string, Value> {
  if (!isJsonObject(state)) throw unreadableState("The state is not a JSON object.");
  const version = state.get("version");
  if (!(version instanceof JsonNumber && version.text === "4")) {
    throw unreadableState("Only states of format version 4 are supported.", "unsupported_remote_state");
  }
  const outputs = state.get("outputs") ?? new Map<string, Json>();
  if (!isJsonObject(outputs)) throw unreadableState('The "outputs" of the state are not an object.');
  return new Map(
    Array.from(outputs, ([name, output]) => {
      if (!isJsonObject(output)) throw unreadableState(`The output "${name}" in the state is not an object.`);
      const value = valueFromJson(output.get("value") ?? null, typeFromJson(output.get("type") ?? null));
      return [name, output.get("sensitive") === true ? withMarks(value, maskedMark) : value];
    }),
  );
}

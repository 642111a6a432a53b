import type { BlockSchema } from "../../language/expressions/schema.js";
import type { Value } from "../../language/values/value.js";
import type { ActionEvent, FailurePolicy } from "../config/actions.js";
import {
  formatKey,
  formatModule,
  type InstanceAddress,
  type InstanceKey,
  type ModuleAddress,
  objectKey,
  type ProviderAddress,
  parseAddress,
} from "../state/address.js";

export interface ActionAddress {
  readonly module: ModuleAddress;
  readonly type: string;
  readonly name: string;
  readonly key?: InstanceKey;
}

/** The operation that an invocation comes before or after, and the place in its resource that says so. */
export interface Cause {
  readonly resource: InstanceAddress;
  readonly deposed?: string | undefined;
  readonly event: ActionEvent;
  /** Among the `action_trigger` blocks of the resource, and in that block's `actions`. */
  readonly block: number;
  readonly position: number;
  readonly onFailure?: FailurePolicy | undefined;
}

/** One planned run of one instance of an action. Apart from `schema` and `config` it is plain data. */
export interface Invocation {
  readonly address: ActionAddress;
  readonly provider: ProviderAddress;
  readonly schema: BlockSchema;
  /** With its marks. What is write-only is null. */
  readonly config: Value;
  /** The arguments that are partly unknown and have no secret part, each with its expression as it is written. */
  readonly sources: readonly (readonly [name: string, text: string])[];
  /** The arguments and blocks that are given a write-only value. */
  readonly writeOnly: readonly string[];
  /** Absent if the run's `invoke` asks for it. */
  readonly cause?: Cause | undefined;
  /** A preview: it may come with a deferred change, once a later plan makes that. Its `config` is unknown. */
  readonly deferred?: boolean | undefined;
  readonly file: string;
  readonly line: number;
}

/** As in `module.m[0].action.local_command.a["k"]`. */
export function formatAction({ module, type, name, key }: ActionAddress): string {
  return `${module.length === 0 ? "" : `${formatModule(module)}.`}action.${type}.${name}${formatKey(key)}`;
}

/** The address of the action's block: nothing in it has a key. */
export function actionBlockAddress({ module, type, name }: ActionAddress): string {
  return formatAction({ module: module.map((step) => ({ name: step.name })), type, name });
}

/** What its events begin with, as in `action.local_command.a (after_create of terraform_data.b)`. */
export function invocationSubject({ address, cause }: Invocation): string {
  const action = formatAction(address);
  return cause ? `${action} (${cause.event} of ${objectKey(cause.resource, cause.deposed)})` : action;
}

/** Nothing for any other text. */
export function parseAction(text: string): ActionAddress | undefined {
  // An action's address is that of a data source, but for one word.
  const asData = text.replace(/^((?:module\.[^.[]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*)action\./, "$1data.");
  const parsed = asData === text ? undefined : parseAddress(asData);
  if (parsed?.kind !== "resource") return undefined;
  const { module, type, name, key } = parsed.resource;
  return { module, type, name, key };
}

// The bounds on a run's events. The runner keeps to them so that little travels, and the service enforces them.
import { shorten } from "./sizes.js";

/** How much of its provisioners' output a run keeps, unless PLINTH_MAX_OUTPUT_MB says otherwise. */
export const defaultOutputBytes = 8 * 1024 * 1024;

/** Above the pieces in which a very long line of ordinary text is read, so that those stay whole. */
export const longestOutput = 256 * 1024;
const longestMessage = 8 * 1024;
const longestName = 4 * 1024;

interface Event {
  readonly type: string;
  readonly address: string;
  readonly action?: string | undefined;
  readonly message: string;
}

/** Stands wherever output is missing. */
export const outputOmitted = {
  type: "output_omitted",
  address: "",
  message:
    "(Output is left out here. A run keeps the start and the end of what its provisioners print, up to the limit that PLINTH_MAX_OUTPUT_MB sets.)",
} as const;

/** These tell what became of an operation or a test. Progress is counted from them, so none is ever left out. */
const progressType = /^((refresh|list|apply|provision|action|ephemeral_op)_(start|complete|errored|skipped)|test_run)$/;

export function isOutput({ type }: Pick<Event, "type">): boolean {
  return !progressType.test(type);
}

/** The event with only its known fields, each of a bounded size. */
export function boundEvent<Type extends string>(event: Event & { readonly type: Type }): Event & { type: Type } {
  const { type, address, action, message } = event;
  return {
    type: shorten(type, longestName) as Type,
    address: shorten(address, longestName),
    ...(action !== undefined && { action: shorten(action, longestName) }),
    message: shorten(message, isOutput(event) ? longestOutput : longestMessage),
  };
}

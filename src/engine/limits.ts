import { defaultNesting, limitNesting } from "../language/syntax/fault.js";

/** Far above real use, and low enough that a slip such as `count = 1e9` fails before memory does. */
export interface EngineLimits {
  /** Of blocks and expressions. */
  readonly nesting: number;
  readonly moduleDepth: number;
  readonly moduleCalls: number;
  /** Of resources, data sources and modules together. */
  readonly instances: number;
  /** Of all the `list` blocks of a query together. */
  readonly queryResults: number;
}

export const defaultLimits: EngineLimits = {
  nesting: defaultNesting,
  moduleDepth: 100,
  moduleCalls: 100_000,
  instances: 1_000_000,
  queryResults: 10_000,
};

let inForce = defaultLimits;

export function engineLimits(): EngineLimits {
  return inForce;
}

/** For the whole process, like the stack and the memory that they protect. A runner serves one run. */
export function setEngineLimits(limits: EngineLimits): void {
  inForce = limits;
  limitNesting(limits.nesting);
}

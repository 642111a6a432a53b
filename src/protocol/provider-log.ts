export const defaultProviderLogBytes = 16 * 1024 * 1024;

/** In UTF-16 units. At six bytes of JSON for each, a part still fits a message. */
export const longestLogPart = 160 * 1024;

/** Whole lines of the providers' log. `number` rises from 1 under each lease, and a part is stored once. */
export interface LogPart {
  readonly number: number;
  readonly text: string;
}

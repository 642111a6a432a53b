export interface Timestamp {
  /** Since the epoch. */
  readonly nanoseconds: bigint;
  /** Minutes east of UTC. */
  readonly offset: number;
}

const SECOND = 1_000_000_000n;

/** Builds a timestamp from the digits of its fields. Undefined when one is out of range. */
export function timestampOf(fields: Readonly<Record<string, string | undefined>>): Timestamp | undefined {
  const field = (name: string): number => Number(fields[name] ?? 0);
  const date = new Date(0);
  date.setUTCFullYear(field("year"), field("month") - 1, field("day"));
  if (date.getUTCMonth() !== field("month") - 1 || date.getUTCDate() !== field("day")) return undefined;
  if (field("hour") > 23 || field("minute") > 59 || field("second") > 59) return undefined;
  if (field("zoneHour") > 24 || field("zoneMinute") > 60) return undefined;
  const offset = (fields.sign === "-" ? -1 : 1) * (field("zoneHour") * 60 + field("zoneMinute"));
  const seconds = date.getTime() / 1000 + field("hour") * 3600 + (field("minute") - offset) * 60 + field("second");
  return { nanoseconds: BigInt(seconds) * SECOND + BigInt((fields.fraction ?? "").padEnd(9, "0").slice(0, 9)), offset };
}

const STRICT = /^.{11}\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;
const LENIENT =
  /^(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)T(?<hour>\d\d?):(?<minute>\d\d):(?<second>\d\d)(?:[.,](?<fraction>\d+))?(?:Z|(?<sign>[+-])(?<zoneHour>\d\d):(?<zoneMinute>\d\d))$/;

/** RFC 3339. */
export function parseTimestamp(text: string): Timestamp | undefined {
  return STRICT.test(text) ? parseTimestampLeniently(text) : undefined;
}

/** Also takes a one-digit hour, a decimal comma and an offset of a whole day. */
export function parseTimestampLeniently(text: string): Timestamp | undefined {
  const fields = LENIENT.exec(text)?.groups;
  return fields === undefined ? undefined : timestampOf(fields);
}

/** A date whose UTC fields show the clock in the timestamp's own zone. */
export function wallClock({ nanoseconds, offset }: Timestamp): Date {
  const seconds = nanoseconds / SECOND - (nanoseconds % SECOND < 0n ? 1n : 0n);
  return new Date((Number(seconds) + offset * 60) * 1000);
}

export function padded(number: number, digits = 2): string {
  return `${number < 0 ? "-" : ""}${String(Math.abs(number)).padStart(digits, "0")}`;
}

export function formatOffset(offset: number, separator: string): string {
  const minutes = Math.abs(offset);
  return `${offset < 0 ? "-" : "+"}${padded(Math.floor(minutes / 60))}${separator}${padded(minutes % 60)}`;
}

/** RFC 3339, to the second. */
export function formatTimestamp(timestamp: Timestamp): string {
  const clock = wallClock(timestamp);
  const afterYear = clock.toISOString().slice(-20, -5);
  const zone = timestamp.offset === 0 ? "Z" : formatOffset(timestamp.offset, ":");
  return `${padded(clock.getUTCFullYear(), 4)}${afterYear}${zone}`;
}

const UNITS: ReadonlyMap<string, bigint> = new Map([
  ["ns", 1n],
  ["us", 1000n],
  ["\u00b5s", 1000n],
  ["\u03bcs", 1000n],
  ["ms", 1_000_000n],
  ["s", SECOND],
  ["m", 60n * SECOND],
  ["h", 3600n * SECOND],
]);

/** Nanoseconds, from text such as `-1h30.5m`. They must fit in 64 bits. */
export function parseDuration(text: string): bigint | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0n;
  const term = /(\d*)(?:\.(\d*))?([^\d.]*)/y;
  let total = 0n;
  do {
    const [, whole = "", digits = "", unitName = ""] = term.exec(unsigned) ?? [];
    const unit = UNITS.get(unitName);
    if (unit === undefined || whole + digits === "") return undefined;
    const fraction = digits.slice(0, 18);
    total += BigInt(whole) * unit + BigInt(Math.trunc(Number(fraction) * (Number(unit) / 10 ** fraction.length)));
  } while (term.lastIndex < unsigned.length);
  const duration = text.startsWith("-") ? -total : total;
  return BigInt.asIntN(64, duration) === duration ? duration : undefined;
}

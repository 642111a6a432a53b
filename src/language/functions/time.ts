import { types } from "../values/type.js";
import { integerValue, unknownValue } from "../values/value.js";
import { impureString } from "./crypto.js";
import {
  formatOffset,
  formatTimestamp,
  padded,
  parseDuration,
  parseTimestamp,
  parseTimestampLeniently,
  type Timestamp,
  wallClock,
} from "./formats/timestamp.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { type Param, param, readString } from "./parameter.js";

function timestampParam(parse: (text: string) => Timestamp | undefined): Param<Timestamp> {
  return {
    type: types.string,
    read(value, position) {
      const text = readString(value, position);
      const timestamp = parse(text);
      if (timestamp !== undefined) return timestamp;
      throw badArgument(position, 'it is not an RFC 3339 timestamp, such as "2030-01-31T09:00:00Z"', text);
    },
  };
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

function dateFields(timestamp: Timestamp): ReadonlyMap<string, string> {
  const clock = wallClock(timestamp);
  const { offset } = timestamp;
  const hour = clock.getUTCHours();
  const month = MONTHS[clock.getUTCMonth()] ?? "";
  const day = DAYS[clock.getUTCDay()] ?? "";
  const fields = new Map([
    ["YYYY", padded(clock.getUTCFullYear(), 4)],
    ["YY", padded(clock.getUTCFullYear() % 100)],
    ["MMMM", month],
    ["MMM", month.slice(0, 3)],
    ["EEEE", day],
    ["EEE", day.slice(0, 3)],
    ["AA", hour < 12 ? "AM" : "PM"],
    ["aa", hour < 12 ? "am" : "pm"],
    ["ZZZZZ", formatOffset(offset, ":")],
    ["ZZZZ", formatOffset(offset, "")],
    ["ZZZ", offset === 0 ? "UTC" : formatOffset(offset, "")],
    ["Z", offset === 0 ? "Z" : formatOffset(offset, ":")],
  ]);
  const numbers = {
    M: clock.getUTCMonth() + 1,
    D: clock.getUTCDate(),
    h: hour,
    H: hour % 12 || 12,
    m: clock.getUTCMinutes(),
    s: clock.getUTCSeconds(),
  };
  for (const [letter, number] of Object.entries(numbers)) {
    fields.set(letter, String(number)).set(letter + letter, padded(number));
  }
  return fields;
}

const DATE_TOKEN = /''|'(?:[^']|'')*'?|([A-Za-z])\1*/g;

function formatDate(format: string, timestamp: Timestamp): string {
  const fields = dateFields(timestamp);
  return format.replace(DATE_TOKEN, (token) => {
    if (token === "''") return "'";
    if (token.startsWith("'")) {
      if (token.length === 1 || !token.endsWith("'")) throw badArgument(0, "it has a quotation that never closes");
      return token.slice(1, -1).replaceAll("''", "'");
    }
    const field = fields.get(token);
    if (field === undefined) {
      throw badArgument(0, "it has letters that are no date field; put literal text in ''", token);
    }
    return field;
  });
}

const strict = timestampParam(parseTimestamp);
const lenient = timestampParam(parseTimestampLeniently);

export const timeFunctions = {
  formatdate: defineFunction({
    params: { format: param.string, time: strict },
    returns: types.string,
    run: ({ format, time }) => formatDate(format, time),
  }),

  timeadd: defineFunction({
    params: { timestamp: strict, duration: param.string },
    returns: types.string,
    mayReturnNull: true,
    run({ timestamp, duration }) {
      const nanoseconds = parseDuration(duration);
      if (nanoseconds === undefined) throw badArgument(1, 'it is not a duration, such as "1h30m" or "-10s"', duration);
      return formatTimestamp({ ...timestamp, nanoseconds: timestamp.nanoseconds + nanoseconds });
    },
  }),

  timecmp: defineFunction({
    params: { timestamp_a: lenient, timestamp_b: lenient },
    returns: types.number,
    run: ({ timestamp_a, timestamp_b }) =>
      integerValue(Math.sign(Number(timestamp_a.nanoseconds - timestamp_b.nanoseconds))),
  }),

  timestamp: defineFunction({
    returns: types.string,
    run: (_, { context }) => impureString(context, () => new Date().toISOString().replace(/\.\d+/, "")),
  }),

  plantimestamp: defineFunction({
    returns: types.string,
    mayReturnNull: true,
    run: (_, { context }) => context.planTimestamp ?? unknownValue(types.string),
  }),
} satisfies FunctionTable;

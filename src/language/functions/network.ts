import { magnitudeOf } from "../values/big-float.js";
import { types } from "../values/type.js";
import {
  type Address,
  addressCount,
  formatAddress,
  formatPrefix,
  type Prefix,
  parseAddress,
  parsePrefix,
  unmapped,
} from "./formats/ip.js";
import { defineFunction, type FunctionTable } from "./function.js";
import { badArgument } from "./function-error.js";
import { type Param, param, readInt64, readString } from "./parameter.js";
import { stringList } from "./strings.js";

const cidr: Param<Prefix> = {
  type: types.string,
  read(value, position) {
    const text = readString(value, position);
    const prefix = parsePrefix(text);
    if (prefix === undefined) throw badArgument(position, 'it is not a CIDR prefix, such as "10.0.0.0/16"', text);
    return prefix;
  },
};

function extended(prefix: Prefix, newBits: bigint, position: number): Prefix {
  const length = Number(BigInt.asIntN(64, BigInt(prefix.length) + newBits));
  if (length > prefix.width) throw badArgument(position, "the prefix cannot be extended by so many bits");
  return { ...prefix, length: Math.max(length, -1) };
}

/** Negative and oversized numbers give nonsense, but the same nonsense as in the references, which accept them. */
function subnetOf(prefix: Prefix, newBits: bigint, number: bigint): string {
  const subnet = extended(prefix, newBits, 1);
  const value = magnitudeOf(prefix.value | (number * addressCount(subnet)));
  const overflows = newBits >= 0n && BigInt.asUintN(64, magnitudeOf(number)) >> newBits !== 0n;
  if (overflows || value >> BigInt(prefix.width) !== 0n) throw badArgument(2, "it does not fit in the new bits");
  return subnet.length < 0 ? "<nil>" : formatPrefix({ ...subnet, value });
}

function lastAddress(prefix: Prefix): Address {
  return { value: prefix.value + addressCount(prefix) - 1n, width: prefix.width };
}

function consecutiveSubnets(prefix: Prefix, newBits: readonly number[]): Prefix[] {
  let free = prefix.value;
  return newBits.map((bits, i) => {
    if (bits < 1) throw badArgument(i + 1, "it must be at least 1");
    if (prefix.value === 0n) throw badArgument(0, "it must not begin at the all-zero address");
    const shape = extended(prefix, BigInt(Math.min(bits, prefix.width + 1)), i + 1);
    const size = addressCount(shape);
    const value = ((free + size - 1n) / size) * size;
    free = value + size;
    if (value > lastAddress(prefix).value) throw badArgument(i + 1, "the prefix has no room left for this subnet");
    const subnet = { ...shape, value };
    if (unmapped(subnet).width !== prefix.width) throw badArgument(0, "its subnets must not be IPv4-mapped");
    return subnet;
  });
}

export const networkFunctions = {
  cidrhost: defineFunction({
    params: { prefix: cidr, hostnum: param.bigInteger },
    returns: types.string,
    run({ prefix, hostnum }) {
      const count = addressCount(prefix);
      const host = hostnum < 0n ? count + hostnum : hostnum;
      if (host < 0n || host >= count) throw badArgument(1, "the prefix has no host with this number");
      // In an IPv4-mapped prefix the references put the host number in the first four bytes.
      const shift = BigInt(prefix.width - unmapped(prefix).width);
      return formatAddress({ value: prefix.value | (host << shift), width: prefix.width });
    },
  }),

  cidrnetmask: defineFunction({
    params: { prefix: cidr },
    returns: types.string,
    run({ prefix }) {
      if (unmapped(prefix).width !== 32) throw badArgument(0, "only an IPv4 prefix has a netmask");
      return formatAddress({ value: BigInt.asUintN(prefix.width, -addressCount(prefix)), width: prefix.width });
    },
  }),

  cidrsubnet: defineFunction({
    params: { prefix: cidr, newbits: { type: types.number, read: readInt64 }, netnum: param.bigInteger },
    returns: types.string,
    run: ({ prefix, newbits, netnum }) => subnetOf(prefix, newbits, netnum),
  }),

  cidrsubnets: defineFunction({
    params: { prefix: cidr },
    rest: { newbits: param.integer },
    returns: types.list(types.string),
    run: ({ prefix, newbits }) => stringList(consecutiveSubnets(prefix, newbits).map(formatPrefix)),
  }),

  cidrcontains: defineFunction({
    params: { containing_prefix: cidr, contained_ip_or_prefix: param.string },
    returns: types.bool,
    mayReturnNull: true,
    run({ containing_prefix: outer, contained_ip_or_prefix: text }) {
      const address = parseAddress(text);
      const inner = address === undefined ? parsePrefix(text) : { ...address, length: address.width };
      if (inner === undefined) throw badArgument(1, "it is neither an IP address nor a CIDR prefix", text);
      if (unmapped(inner).width !== unmapped(outer).width) throw badArgument(1, "IPv4 and IPv6 cannot be compared");
      const { value, width } = unmapped(outer);
      return [inner, lastAddress(inner)]
        .map(unmapped)
        .every((end) => end.width === width && end.value >= value && end.value < value + addressCount(outer));
    },
  }),
} satisfies FunctionTable;

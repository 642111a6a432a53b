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
import { type Param, param, readString } from "./parameter.js";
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

function extended(prefix: Prefix, newBits: number, position: number): Prefix {
  const length = prefix.length + newBits;
  if (length < 0 || length > prefix.width) throw badArgument(position, "the prefix cannot be extended by so many bits");
  return { ...prefix, length };
}

function lastAddress(prefix: Prefix): Address {
  return { value: prefix.value + addressCount(prefix) - 1n, width: prefix.width };
}

function consecutiveSubnets(prefix: Prefix, newBits: readonly number[]): Prefix[] {
  let free = prefix.value;
  return newBits.map((bits, i) => {
    if (bits < 1 || bits > 32) throw badArgument(i + 1, "it must be between 1 and 32");
    if (prefix.value === 0n) throw badArgument(0, "it must not begin at the all-zero address");
    if (unmapped(prefix).width !== prefix.width) throw badArgument(0, "it must not be an IPv4-mapped prefix");
    const shape = extended(prefix, bits, i + 1);
    const size = addressCount(shape);
    const value = ((free + size - 1n) / size) * size;
    free = value + size;
    if (value > lastAddress(prefix).value) throw badArgument(i + 1, "the prefix has no room left for this subnet");
    return { ...shape, value };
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
      return formatAddress({ value: prefix.value + host, width: prefix.width });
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
    params: { prefix: cidr, newbits: param.integer, netnum: param.bigInteger },
    returns: types.string,
    run({ prefix, newbits, netnum }) {
      const subnet = extended(prefix, newbits, 1);
      if (netnum >= 1n << BigInt(Math.max(newbits, 0))) throw badArgument(2, "it does not fit in the new bits");
      // A negative number gives nonsense, but the same nonsense as in the references.
      const signed = prefix.value | (netnum * addressCount(subnet));
      const value = signed < 0n ? -signed : signed;
      if (value >> BigInt(prefix.width) !== 0n) throw badArgument(2, "it must not be negative");
      return formatPrefix({ ...subnet, value });
    },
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

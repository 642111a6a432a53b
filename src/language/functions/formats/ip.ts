export interface Address {
  readonly value: bigint;
  readonly width: 32 | 128;
}

/** `value` is the first address: the host bits are cleared. */
export interface Prefix extends Address {
  readonly length: number;
}

// Leading zeros are decimal here, although most libraries read them as octal or refuse them.
function parseIpv4(text: string): bigint | undefined {
  const octets = text.split(".");
  if (octets.length !== 4 || !octets.every((octet) => /^\d+$/.test(octet) && Number(octet) <= 255)) return undefined;
  return BigInt(octets.reduce((sum, octet) => sum * 256 + Number(octet), 0));
}

function parseGroups(text: string, mayEndInIpv4: boolean): bigint[] | undefined {
  const groups: bigint[] = [];
  const fields = text === "" ? [] : text.split(":");
  for (const [position, field] of fields.entries()) {
    const ipv4 = mayEndInIpv4 && position === fields.length - 1 ? parseIpv4(field) : undefined;
    if (ipv4 !== undefined) groups.push(ipv4 >> 16n, ipv4 & 0xffffn);
    else if (/^0*[0-9a-f]{1,4}$/i.test(field)) groups.push(BigInt(`0x${field}`));
    else return undefined;
  }
  return groups;
}

function parseIpv6(text: string): bigint | undefined {
  const [before = "", after, ...more] = text.split("::");
  const head = parseGroups(before, after === undefined);
  const tail = parseGroups(after ?? "", true);
  if (more.length > 0 || head === undefined || tail === undefined) return undefined;
  const omitted = 8 - head.length - tail.length;
  if (after === undefined ? omitted !== 0 : omitted < 1) return undefined;
  return [...head, ...new Array<bigint>(omitted).fill(0n), ...tail].reduce((sum, group) => (sum << 16n) | group);
}

export function parseAddress(text: string): Address | undefined {
  const width = text.includes(":") ? 128 : 32;
  const value = width === 128 ? parseIpv6(text) : parseIpv4(text);
  return value === undefined ? undefined : { value, width };
}

export function parsePrefix(text: string): Prefix | undefined {
  const [, addressText = "", lengthText] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  const address = parseAddress(addressText);
  const length = Number(lengthText);
  if (address === undefined || length > address.width) return undefined;
  const hostBits = BigInt(address.width - length);
  return { value: (address.value >> hostBits) << hostBits, width: address.width, length };
}

export function addressCount({ width, length }: Prefix): bigint {
  return 1n << BigInt(width - length);
}

/** `::ffff:a.b.c.d` counts as the IPv4 address that it holds. */
export function unmapped(address: Address): Address {
  return address.value >> 32n === 0xffffn ? { value: address.value & 0xffffffffn, width: 32 } : address;
}

export function formatAddress(address: Address): string {
  const { value, width } = unmapped(address);
  if (width === 32) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 0xffn).join(".");
  const text = Array.from({ length: 8 }, (_, i) => ((value >> BigInt(112 - 16 * i)) & 0xffffn).toString(16)).join(":");
  const zeroRuns = [...text.matchAll(/\b0(?::0)+\b/g)];
  const [longest] = zeroRuns.sort((a, b) => b[0].length - a[0].length);
  if (longest === undefined) return text;
  return `${text.slice(0, Math.max(0, longest.index - 1))}::${text.slice(longest.index + longest[0].length + 1)}`;
}

export function formatPrefix(prefix: Prefix): string {
  return `${formatAddress(prefix)}/${Math.max(0, prefix.length - (prefix.width - unmapped(prefix).width))}`;
}

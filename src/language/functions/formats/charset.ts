import { lazyModule } from "./lazy-module.js";

const iconv = lazyModule<typeof import("iconv-lite")>("iconv-lite");

/** Both directions give undefined where the other side has no such character. */
export interface Charset {
  encode(text: string): Buffer | undefined;
  decode(bytes: Buffer): string | undefined;
}

function tabled(codec: string, missing = /\ufffd/): Charset {
  const decode = (bytes: Buffer): string => iconv().decode(bytes, codec, { stripBOM: false });
  const isUnicode = codec.startsWith("utf") || codec === "gb18030";
  return {
    encode(text) {
      // The library writes `?` for a character that the charset lacks.
      const bytes = iconv().encode(text, codec);
      return isUnicode || (!missing.test(text) && decode(bytes) === text) ? bytes : undefined;
    },
    decode(bytes) {
      const text = decode(bytes);
      return missing.test(text) || (codec.startsWith("utf-16") && bytes.length % 2 === 1) ? undefined : text;
    },
  };
}

const bigEndian = tabled("utf-16be");
const littleEndian = tabled("utf-16le");

const withByteOrderMark: Charset = {
  encode: (text) => bigEndian.encode(`\ufeff${text}`),
  decode: (bytes) =>
    (bytes[0] === 0xff && bytes[1] === 0xfe ? littleEndian : bigEndian).decode(bytes)?.replace(/^\ufeff/, ""),
};

function isoPart(part: number, aliases: string): [Charset, string] {
  const hasControls = part === 1 || part === 9;
  return [tabled(`iso-8859-${part}`, hasControls ? undefined : /[\x80-\x9f\ufffd]/), `iso-8859-${part} ${aliases}`];
}

function codePage(page: number, aliases: string): [Charset, string] {
  return [tabled(`cp${page}`), `ibm${page} cp${page} ${page} ${aliases}`];
}

/** Each charset with its names in the IANA registry. */
const REGISTRY: readonly (readonly [Charset, string])[] = [
  [tabled("utf-8"), "utf-8 csutf8"],
  [withByteOrderMark, "utf-16 csutf16"],
  [bigEndian, "utf-16be csutf16be"],
  [littleEndian, "utf-16le csutf16le"],
  [
    tabled("ascii"),
    "us-ascii us csascii iso-ir-6 ansi_x3.4-1968 ansi_x3.4-1986 iso_646.irv:1991 iso646-us ibm367 cp367",
  ],
  isoPart(1, "iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1"),
  isoPart(2, "iso_8859-2 iso_8859-2:1987 iso-ir-101 latin2 l2 csisolatin2"),
  isoPart(3, "iso_8859-3 iso_8859-3:1988 iso-ir-109 latin3 l3 csisolatin3"),
  isoPart(4, "iso_8859-4 iso_8859-4:1988 iso-ir-110 latin4 l4 csisolatin4"),
  isoPart(5, "iso_8859-5 iso_8859-5:1988 iso-ir-144 cyrillic csisolatincyrillic"),
  isoPart(
    6,
    "iso_8859-6 iso_8859-6:1987 iso-ir-127 ecma-114 asmo-708 arabic csisolatinarabic iso-8859-6-e iso-8859-6-i",
  ),
  isoPart(7, "iso_8859-7 iso_8859-7:1987 iso-ir-126 elot_928 ecma-118 greek greek8 csisolatingreek"),
  isoPart(8, "iso_8859-8 iso_8859-8:1988 iso-ir-138 hebrew csisolatinhebrew iso-8859-8-e iso-8859-8-i"),
  isoPart(9, "iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5"),
  isoPart(10, "iso_8859-10:1992 iso-ir-157 latin6 l6 csisolatin6"),
  isoPart(13, "csiso885913"),
  isoPart(14, "iso_8859-14 iso_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic csiso885914"),
  isoPart(15, "iso_8859-15 latin-9 csiso885915"),
  isoPart(16, "iso_8859-16 iso_8859-16:2001 iso-ir-226 latin10 l10 csiso885916"),
  codePage(437, "cspc8codepage437"),
  codePage(850, "cspc850multilingual"),
  codePage(852, "cspcp852"),
  codePage(855, "csibm855"),
  codePage(860, "csibm860"),
  codePage(862, "cspc862latinhebrew"),
  codePage(863, "csibm863"),
  codePage(865, "csibm865"),
  codePage(866, "csibm866"),
  [tabled("cp858"), "ibm00858 cp00858 ccsid00858 pc-multilingual-850+euro csibm00858"],
  ...[874, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map(
    (page) => [tabled(`windows-${page}`), `windows-${page} cswindows${page}`] as const,
  ),
  [tabled("koi8-r"), "koi8-r cskoi8r"],
  [tabled("koi8-u"), "koi8-u cskoi8u"],
  [tabled("macintosh"), "macintosh mac csmacintosh"],
  [tabled("gbk"), "gbk cp936 ms936 windows-936 csgbk"],
  [tabled("gb18030"), "gb18030 csgb18030"],
  [tabled("big5"), "big5 csbig5"],
  [tabled("euc-jp"), "euc-jp cseucpkdfmtjapanese extended_unix_code_packed_format_for_japanese"],
  [tabled("euc-kr"), "euc-kr cseuckr"],
  [tabled("shift_jis"), "shift_jis ms_kanji csshiftjis"],
];

const charsets = new Map(REGISTRY.flatMap(([charset, names]) => names.split(" ").map((name) => [name, charset])));

export function findCharset(name: string): Charset | undefined {
  return charsets.get(name.trim().toLowerCase());
}

/** The IANA names of the charsets that the CLIs have and Plinth lacks: EBCDIC, and two that shift between states. */
const LACKING = new Set(
  `ibm037 cp037 ebcdic-cp-us ebcdic-cp-ca ebcdic-cp-wt ebcdic-cp-nl csibm037 ibm1047 ibm-1047 csibm1047
  ibm01140 ccsid01140 cp01140 ebcdic-us-37+euro csibm01140 iso-2022-jp csiso2022jp hz-gb-2312`.split(/\s+/),
);

export function isLackingCharset(name: string): boolean {
  return LACKING.has(name.trim().toLowerCase());
}

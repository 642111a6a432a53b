/**
 * Whether one line ends in CRLF and the others in LF, which is likely a mistake. Several of each are not: a cloud-init
 * document has headers that end in CRLF around scripts that end in LF.
 */
export function hasStrayReturn(text: string): boolean {
  return text.split("\r\n").length === 2 && /(?<!\r)\n/.test(text);
}

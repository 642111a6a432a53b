/** Standard alphabet with padding; line breaks are ignored. Undefined for anything else, which `Buffer` would accept. */
export function decodeBase64(text: string): Buffer | undefined {
  const compact = text.replace(/[\r\n]/g, "");
  const wellFormed = compact.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(compact);
  return wellFormed ? Buffer.from(compact, "base64") : undefined;
}

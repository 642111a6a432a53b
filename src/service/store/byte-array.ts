const byteaType = 17;
const headerLength = 20;

/** A `bytea[]` parameter in Postgres's binary form. The driver would spell it out in hexadecimal. */
export function byteArray(items: readonly (Buffer | null)[]): Buffer {
  const array = Buffer.allocUnsafe(items.reduce((length, item) => length + 4 + (item?.length ?? 0), headerLength));
  const header = [1, Number(items.includes(null)), byteaType, items.length, 1];
  let offset = 0;
  for (const field of header) offset = array.writeInt32BE(field, offset);
  for (const item of items) {
    offset = array.writeInt32BE(item === null ? -1 : item.length, offset);
    offset += item?.copy(array, offset) ?? 0;
  }
  return array;
}

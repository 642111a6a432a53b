/** The entry for `key`, which `create` makes on first use. */
export function remember<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}

export function appendTo<K, V>(map: Map<K, V[]>, key: K, item: V): void {
  remember(map, key, () => []).push(item);
}

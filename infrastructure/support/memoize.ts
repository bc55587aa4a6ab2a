/** Returns the value cached for the key, calling `make` if there is none. The value lives as long as the key. */
export const memoize = <Key extends object, Value>(cache: WeakMap<Key, Value>, key: Key, make: () => Value): Value => {
  let value = cache.get(key)
  if (value === undefined) cache.set(key, (value = make()))
  return value
}

/** What was made for that object before, or else what `make` gives. It is forgotten with the object. */
export const memoize = <Key extends object, Value>(memory: WeakMap<Key, Value>, key: Key, make: () => Value): Value => {
  let value = memory.get(key)
  if (value === undefined) memory.set(key, (value = make()))
  return value
}

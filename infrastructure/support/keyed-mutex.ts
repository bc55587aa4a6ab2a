/** Runs work with the same key one at a time, in the order it was asked for. */
export const createKeyedMutex = () => {
  const lastInLine = new Map<string, Promise<unknown>>()
  return <A>(key: string, work: () => Promise<A>): Promise<A> => {
    const result = lastInLine.get(key)?.then(work) ?? work()
    const leave = () => lastInLine.get(key) === done && lastInLine.delete(key)
    const done: Promise<unknown> = result.then(leave, leave)
    lastInLine.set(key, done)
    return result
  }
}

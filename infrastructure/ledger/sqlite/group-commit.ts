import { setImmediate as nextTurn } from 'node:timers/promises'

interface Waiting {
  readonly write: () => unknown
  readonly resolve: (result: unknown) => void
  readonly reject: (error: unknown) => void
}

/** Runs the writes in one transaction, and gives their results once it is durable. */
export type Commit = (writes: readonly (() => unknown)[]) => Promise<unknown[]>

/** Commits one group at a time. Writes that arrive meanwhile form the next, so a slower disk makes larger groups. */
export const createGroupCommit = (commit: Commit) => {
  let waiting: Waiting[] = []
  let draining: Promise<void> | undefined

  const drain = async () => {
    while (waiting.length > 0) {
      // Everything else that this turn of the event loop has to write can still join.
      await nextTurn()
      const group = waiting
      waiting = []
      try {
        const results = await commit(group.map(({ write }) => write))
        group.forEach(({ resolve }, index) => resolve(results[index]))
      } catch (error) {
        group.forEach(({ reject }) => reject(error))
      }
    }
    draining = undefined
  }

  return {
    submit: <A>(write: () => A) =>
      new Promise<unknown>((resolve, reject) => {
        waiting.push({ write, resolve, reject })
        draining ??= drain()
      }) as Promise<A>,

    drained: async () => draining,
  }
}

import { setImmediate } from 'node:timers'

interface Waiting {
  readonly write: () => unknown
  readonly resolve: (result: unknown) => void
  readonly reject: (error: unknown) => void
}

/** Runs the writes in one transaction before it returns, and gives their results once that is durable. */
export type Commit = (writes: readonly (() => unknown)[]) => Promise<unknown[]>

/**
 * Implements group commit. Each lane commits one group at a time, and writes that find no lane free form the next
 * group. So a slower disk makes larger groups.
 */
export const createGroupCommit = (lanes: readonly Commit[]) => {
  const free = [...lanes]
  let waiting: Waiting[] = []
  let isDue = false
  let isHeld = false
  let onDrained: (() => void) | undefined

  const commitWaiting = async () => {
    isDue = false
    const commit = isHeld ? undefined : free.pop()
    if (!commit) return
    const group = waiting
    waiting = []
    try {
      const results = await commit(group.map(({ write }) => write))
      group.forEach(({ resolve }, index) => resolve(results[index]))
    } catch (error) {
      group.forEach(({ reject }) => reject(error))
    }
    free.push(commit)
    carryOn()
  }

  const carryOn = () => {
    if (waiting.length === 0) return free.length === lanes.length ? onDrained?.() : undefined
    if (isDue) return
    isDue = true
    // Everything else that this turn of the event loop has to write can still join.
    setImmediate(() => void commitWaiting())
  }

  return {
    submit: <A>(write: () => A) =>
      new Promise<unknown>((resolve, reject) => {
        waiting.push({ write, resolve, reject })
        carryOn()
      }) as Promise<A>,

    /** Holds back new transactions until the work is done. Only one caller may use it at a time. */
    holding: async (work: () => Promise<void>): Promise<void> => {
      isHeld = true
      try {
        await work()
      } finally {
        isHeld = false
        carryOn()
      }
    },

    /** Resolves once every write is committed. Only the caller that closes the store may use it. */
    drained: () =>
      new Promise<void>((resolve) => {
        onDrained = resolve
        carryOn()
      }),
  }
}

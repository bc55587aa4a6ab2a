import { setImmediate as nextTurn } from 'node:timers/promises'
import type { AppendResult } from '../event-store.js'
import { weightOf } from '../page.js'
import type { Append } from './records.js'

/** A group is one message, which must reach the server well within the time allowed for an answer. */
const GROUP_BYTES = 2 * 1024 * 1024

interface Waiting extends Append {
  readonly resolve: (result: AppendResult) => void
  readonly reject: (error: unknown) => void
}

/** Commits appends a group at a time. Those that arrive meanwhile form the next group, or share its failure. */
export const createAppender = (commit: (group: readonly Append[]) => Promise<AppendResult[]>) => {
  const waiting: Waiting[] = []
  let draining: Promise<void> | undefined
  let committing: Promise<void> | undefined

  const takeGroup = () => {
    let count = 0
    for (let bytes = 0; count < waiting.length && bytes < GROUP_BYTES; count++)
      for (const record of waiting[count]!.records) bytes += weightOf(record)
    return waiting.splice(0, count)
  }

  const drain = async () => {
    while (waiting.length > 0) {
      // Everything else that this turn of the event loop has to write can still join.
      await nextTurn()
      const group = takeGroup()
      await (committing = commit(group).then(
        (results) => results.forEach((result, index) => group[index]!.resolve(result)),
        (error) => [...group, ...waiting.splice(0)].forEach(({ reject }) => reject(error)),
      ))
    }
    draining = undefined
  }

  return {
    append: (append: Append) =>
      new Promise<AppendResult>((resolve, reject) => {
        waiting.push({ ...append, resolve, reject })
        draining ??= drain()
      }),

    /** Resolves when the group in flight, if any, has its outcome. */
    committed: async () => committing,
    drained: async () => draining,
  }
}

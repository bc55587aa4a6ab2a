import type { EventStore } from './event-store.js'

/** Implements `follow` with `readAll`. A store calls `wake` after each append, or gives `pollMs` if it cannot. */
export const createFollowers = (readAll: EventStore['readAll'], pollMs?: number) => {
  const sleepers = new Set<() => void>()
  let wakeCount = 0
  let ended = false

  const sleep = () =>
    new Promise<void>((resolve) => {
      const wakeOne = () => {
        sleepers.delete(wakeOne)
        if (poll) clearTimeout(poll)
        resolve()
      }
      const poll = pollMs === undefined ? undefined : setTimeout(wakeOne, pollMs)
      sleepers.add(wakeOne)
    })

  const wake = () => {
    wakeCount++
    for (const wakeOne of sleepers) wakeOne()
  }

  const follow: EventStore['follow'] = async function* (afterPosition, signal) {
    const wanted = () => !ended && !signal.aborted
    const onAbort = () => wake()
    signal.addEventListener('abort', onAbort)
    try {
      while (wanted()) {
        const wakeCountBefore = wakeCount
        const page = await readAll(afterPosition)
        const last = page.at(-1)
        if (last) {
          afterPosition = last.position
          yield page
        } else if (wanted() && wakeCount === wakeCountBefore) {
          // If `wake` was called during the read, sleeping now would miss its records.
          await sleep()
        }
      }
    } finally {
      signal.removeEventListener('abort', onAbort)
    }
  }

  const end = () => {
    ended = true
    wake()
  }

  return { follow, wake, end }
}

import type { EventStore } from './event-store.js'

/** Makes `follow` out of `readAll`. A store that cannot know when to `wake` its followers has them poll. */
export const createFollowers = (readAll: EventStore['readAll'], pollMs?: number) => {
  const sleepers = new Set<() => void>()
  let wakings = 0
  let ended = false

  const sleep = () =>
    new Promise<void>((resolve) => {
      const rise = () => {
        sleepers.delete(rise)
        if (poll) clearTimeout(poll)
        resolve()
      }
      const poll = pollMs === undefined ? undefined : setTimeout(rise, pollMs)
      sleepers.add(rise)
    })

  const wake = () => {
    wakings++
    for (const rise of sleepers) rise()
  }

  const follow: EventStore['follow'] = async function* (afterPosition, signal) {
    const wanted = () => !ended && !signal.aborted
    const onAbort = () => wake()
    signal.addEventListener('abort', onAbort)
    try {
      while (wanted()) {
        const wakingsBefore = wakings
        const page = await readAll(afterPosition)
        const last = page.at(-1)
        if (last) {
          afterPosition = last.position
          yield page
        } else if (wanted() && wakings === wakingsBefore) {
          // Had a waking come during the read, sleeping now would miss its records.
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
